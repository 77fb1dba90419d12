#include "compiler/layout/output_tiling.h"

#include "compiler/layout/quad_tiling.h"
#include "compiler/layout/tile_arrangement.h"
#include "shader/library.h"

namespace texelrt::compiler {

using ir::Dims;
using ir::Expr;
using texture::Tiling;

namespace {

bool isOutputAxis(int axis) { return axis >= 0 && axis < kFirstReducedAxis; }

// The last axis that fills a texel, or else half of one.
int chooseDefaultComponentAxis(const Dims& shape) {
  for (const int64_t minExtent : {4, 2}) {
    for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
      if (getSizeHint(shape[axis]) >= minExtent) return axis;
    }
  }
  return static_cast<int>(shape.size()) - 1;
}

std::vector<int> inheritComponents(const Dims& shape, const Expr& load, const Tiling& source) {
  std::vector<int> components(shape.size(), 1);
  int count = 1;
  for (size_t sourceAxis = 0; sourceAxis < source.components.size(); ++sourceAxis) {
    const int axis = findUnitStrideAxis(load.arg(sourceAxis));
    if (source.components[sourceAxis] == 1 || !isOutputAxis(axis)) continue;
    components[axis] *= source.components[sourceAxis];
    count *= source.components[sourceAxis];
  }
  return count == 4 ? components : Tiling::makeRowMajor(chooseDefaultComponentAxis(shape), shape.size()).components;
}

/// Whether each of the load's first `rank` indices depends on no output axis but its own.
bool preservesAxes(const Expr& load, size_t rank) {
  if (load->args.size() < rank) return false;
  for (int axis = 0; axis < static_cast<int>(rank); ++axis) {
    if ((load.arg(axis)->axes & (getAxisBit(kFirstReducedAxis) - 1) & ~getAxisBit(axis)) != 0) return false;
  }
  return true;
}

struct SelectionPeriod {
  int axis = -1;
  int length = 0;
};

// Finds a reduction term that selects by an index modulo a small period, as Winograd's transforms do. In a tile that
// spans the period, each texel's selection is known statically, and the texels share their loads.
SelectionPeriod findSelectionPeriod(const Kernel& kernel, int maxLength) {
  SelectionPeriod period;
  if (kernel.reductions.size() != 1) return period;
  forEachSubexpression(kernel.reductions[0].term, [&](const Expr& expr) {
    if (expr.op() != ir::Op::Equal || expr.arg(1).asInteger() != 0) return;
    const bool isRemainder = expr.arg(0).op() == ir::Op::FloorMod;
    const Expr& index = isRemainder ? expr.arg(0).arg(0) : expr.arg(0);
    if (index.op() != ir::Op::Index || !isOutputAxis(index->slot) || (!isRemainder && index->dim.isDynamic())) return;
    const int64_t length = isRemainder ? expr.arg(0).arg(1).asInteger().value_or(0) : index->dim.value();
    if (length > 1 && length <= maxLength) period = {index->slot, static_cast<int>(length)};
  });
  return period;
}

// The result of a tensor in quads stays in quads, unless it grows too large.
int inheritQuadLaneAxis(const Dims& shape, const Tiling& tiling, const Expr& load, std::span<const Operand> operands,
                        const Target& target) {
  const int axis = tiling.getComponentAxis();
  if (!load.isDefined() || findQuadLaneAxis(load, operands) != axis || tiling.components[axis] != 4) return -1;
  const int64_t size = getSizeHint(product(shape));
  const bool grows = size > target.rules.quads.maxGrowthFactor * getSizeHint(product(operands[load->slot].shape));
  return !grows || prefersQuads(size / getSizeHint(shape[axis]), false, target) ? axis : -1;
}

/// The innermost axis that does not hold the components, skipping one that is shorter than a texel. May be -1.
int findPositionAxis(const Dims& shape, const Tiling& tiling) {
  const int last = static_cast<int>(shape.size()) - 1;
  const int axis = tiling.components[last] == 1 ? last : last - 1;
  return axis > 0 && getSizeHint(shape[axis]) < 4 && tiling.components[axis - 1] == 1 ? axis - 1 : axis;
}

// Grows the tile to the number of layers that most tensors have: along the positions and then to a pair of texels of
// channels, or else along the channels alone.
void padToCommonLayerCount(Tiling& tiling, const Dims& shape, const Target& target) {
  const int positionAxis = findPositionAxis(shape, tiling);
  const int componentAxis = tiling.getComponentAxis();
  const target::TilingRules& rules = target.rules.tiling;
  const int positionCount = rules.commonLayerCount / 2;
  const int64_t texels = divideUp(getSizeHint(shape[componentAxis]), kComponentsPerTexel);
  if (tiling.getLayerCount() == 1 && positionAxis >= 0 && getSizeHint(shape[positionAxis]) >= rules.minPaddedPositions)
    tiling.tile[positionAxis] = positionCount;
  if (tiling.getLayerCount() == positionCount && tiling.tile[componentAxis] == 1 &&
      (texels % 2 == 0 || texels >= rules.minTexelsToPadToPair))
    tiling.tile[componentAxis] = 2;
  if (tiling.getLayerCount() == 1 && target.rules.textures.padsAllLayers && positionAxis >= 0 &&
      texels >= rules.minTexelsToPadToAllLayers)
    tiling.tile[componentAxis] = rules.commonLayerCount;
}

}  // namespace

int getMaxTileTexels(const Kernel& kernel, const Target& target) {
  const target::CodeLimits& limits = target.rules.code;
  if (limits.maxTiledKernelSize == 0) return 1;
  int64_t size = 1 + countArithmetic(kernel.body) + std::ssize(kernel.findLoads());
  for (const Reduction& reduction : kernel.reductions) size += getSizeHint(product(reduction.extents));
  const bool isSmall =
      size <= limits.maxTiledKernelSize && shader::countLibraryOperations(kernel.body) <= limits.maxTiledLibrarySize;
  if (!isSmall) return 1;
  if (!limits.maxTileRegisters || kernel.reductions.empty()) return limits.maxTileTexels;
  // All terms of an unrolled reduction may be live at once.
  return std::clamp(*limits.maxTileRegisters / (kComponentsPerTexel * static_cast<int>(size)), 1, limits.maxTileTexels);
}

Tiling chooseOutputTiling(const Kernel& kernel, std::span<const Operand> operands, const LayoutPreference& preference,
                          const Target& target) {
  const Dims& shape = kernel.shape;
  Tiling tiling = Tiling::makeRowMajor(chooseDefaultComponentAxis(shape), shape.size());
  const Expr load = findMainLoad(kernel, operands);
  const texture::Layout* source = load.isDefined() ? &*operands[load->slot].layout : nullptr;
  if (source != nullptr) tiling.components = inheritComponents(shape, load, source->getTiling());
  if (!preference.components.empty()) tiling.components = preference.components;
  if (kernel.combinesComponents)
    tiling.components = Tiling::makeRowMajor(static_cast<int>(shape.size()) - 1, shape.size()).components;

  const int targetTexels = target.rules.code.maxTileTexels;
  const SelectionPeriod period = findSelectionPeriod(kernel, target.rules.tiling.maxSelectionPeriod);
  const bool spansPeriod =
      period.axis >= 0 && tiling.components[period.axis] == 1 && period.length <= targetTexels && kernel.rowAxis < 0;
  if (spansPeriod) tiling.tile[period.axis] = period.length;
  const int maxTexels = spansPeriod ? period.length : getMaxTileTexels(kernel, target);
  const int quadLaneAxis = preference.quadLaneAxis.value_or(inheritQuadLaneAxis(shape, tiling, load, operands, target));
  const bool usesQuads = quadLaneAxis >= 0 && addQuadLanes(tiling, shape, quadLaneAxis, maxTexels, target);
  if (usesQuads || spansPeriod) {
    if (!usesQuads && 2 * period.length <= targetTexels && getSizeHint(shape[tiling.getComponentAxis()]) > 4)
      tiling.tile[tiling.getComponentAxis()] = 2;
    arrangeTiles(tiling, shape, 0, false, target);
    return tiling;
  }

  const bool matchesSource =
      source != nullptr && preservesAxes(load, shape.size()) &&
      std::ranges::equal(std::span(source->getTiling().components).first(shape.size()), tiling.components);
  if (matchesSource && source->getTiling().quadLanes.empty() && source->getTiling().getLayerCount() <= maxTexels) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t texels = divideUp(getSizeHint(shape[axis]), tiling.components[axis]);
      tiling.tile[axis] = static_cast<int>(std::min<int64_t>(source->getTiling().tile[axis], texels));
    }
  } else if (source != nullptr && maxTexels >= 4) {
    // A source whose components lie along another axis is read in 4×4 blocks, which wastes none of them.
    const int axis = findUnitStrideAxis(load.arg(source->getTiling().getComponentAxis()));
    if (isOutputAxis(axis) && tiling.components[axis] == 1 && readsWholeTexels(load, *source, {{axis, 4}}))
      tiling.tile[axis] = 4;
  }
  const int positionAxis = findPositionAxis(shape, tiling);
  if (preference.positionStep > 1 && positionAxis >= 0 &&
      getSizeHint(shape[positionAxis]) >= target.rules.tiling.minLongAxisExtent &&
      tiling.getLayerCount() == tiling.tile[positionAxis])
    tiling.tile[positionAxis] = std::clamp(preference.positionStep / tiling.components[positionAxis], 1, maxTexels);
  const target::TextureRules& rules = target.rules.textures;
  if (maxTexels == target.rules.tiling.commonLayerCount && (kernel.reductions.empty() || rules.padsAllLayers) &&
      estimateTileCount(shape, tiling) * tiling.getLayerCount() >= rules.minTexelsToPadLayers)
    padToCommonLayerCount(tiling, shape, target);

  if (matchesSource || !preference.components.empty() || tiling.components.back() == 1) {
    arrangeTiles(tiling, shape, 0, false, target);
  } else {
    tiling.width = chooseTextureWidth(estimateTileCount(shape, tiling), product(shape).isDynamic(), target);
  }
  return tiling;
}

}  // namespace texelrt::compiler
