#include "compiler/layout/constant_layout.h"

#include <bit>
#include <numeric>
#include <ranges>

#include "compiler/layout/tile_arrangement.h"

namespace texelrt::compiler {

using ir::Expr;
using texture::Tiling;

namespace {

// Below, `kernelAxes` has for each axis of the constant the kernel's axis that indexes it, or -1.

// The components follow the output's; where the constant is broadcast along those, they follow the loop.
std::vector<int> chooseConstantComponents(const std::vector<int>& kernelAxes, const ir::Dims& shape,
                                          const Schedule& schedule) {
  std::vector<int> components(shape.size(), 1);
  int remaining = 4;
  for (const bool isReduced : {false, true}) {
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (kernelAxes[axis] < 0 || (kernelAxes[axis] >= kFirstReducedAxis) != isReduced) continue;
      const int step = isReduced ? schedule.unroll[kernelAxes[axis] - kFirstReducedAxis]
                                 : schedule.tiling.components[kernelAxes[axis]];
      components[axis] = std::gcd(step, remaining);
      remaining /= components[axis];
    }
  }
  size_t fillAxis = std::ranges::max_element(components) - components.begin();
  if (remaining == 4) {
    fillAxis = shape.size() - 1;
    while (fillAxis > 0 && shape[fillAxis] < 4) --fillAxis;
  }
  components[fillAxis] *= remaining;
  return components;
}

// The weights of one loop iteration are one tile, so that their texels share an address.
void tileByIteration(Tiling& tiling, const std::vector<int>& kernelAxes, const Schedule& schedule, int maxLayers) {
  for (const bool isReduced : {false, true}) {
    for (size_t axis = kernelAxes.size(); axis-- > 0;) {
      if (kernelAxes[axis] < 0 || (kernelAxes[axis] >= kFirstReducedAxis) != isReduced) continue;
      const bool isDepth = kernelAxes[axis] - kFirstReducedAxis + 1 == std::ssize(schedule.unroll);
      const int step = !isReduced ? schedule.tiling.getTileExtent(kernelAxes[axis])
                       : isDepth  ? schedule.unroll.back()
                                  : 1;
      const int texels = std::max(step / tiling.components[axis], 1);
      const unsigned layersLeft = std::max(maxLayers / tiling.getLayerCount(), 1);
      tiling.tile[axis] = isReduced ? std::gcd(texels, std::bit_floor(layersLeft)) : texels;
    }
  }
}

// The lanes of a quad differ in their columns, their texels of the depth, or both.
void tileByQuadLane(Tiling& tiling, const std::vector<int>& kernelAxes, const Reduction& sum,
                    const Schedule& schedule) {
  const auto findLastAxis = [&](int kernelAxis) {
    return kernelAxes.rend() - std::ranges::find(kernelAxes.rbegin(), kernelAxes.rend(), kernelAxis) - 1;
  };
  const ptrdiff_t column = findLastAxis(sum.columnAxis);
  const ptrdiff_t depth = findLastAxis(sum.getDepthAxis());
  if (column < 0 || tiling.components[column] != 4 || (depth < 0 && schedule.quadSlices > 1)) return;
  tiling.tile.assign(kernelAxes.size(), 1);
  tiling.quadLanes = tiling.tile;
  tiling.quadLanes[column] = 4 / schedule.quadSlices;
  tiling.tile[column] = schedule.tiling.getTileExtent(sum.columnAxis) / 4 / tiling.quadLanes[column];
  if (depth < 0) return;
  tiling.quadLanes[depth] = schedule.quadSlices;
  tiling.tile[depth] = std::min(schedule.unroll.back(), 4);
}

// A word holds one component of several texels of a tile, so the tile grows until they fill whole words. It grows where
// that pads least, and preferably along a loop, whose later iterations then find the rest of the word in the cache.
void packIntoWords(Tiling& tiling, const std::vector<int>& kernelAxes, const Operand& constant) {
  const auto rankAxis = [&](size_t axis) {
    constexpr int64_t kPaddingSteps = 32;
    const int64_t extent = constant.shape[axis];
    const int64_t tileExtent = tiling.getTileExtent(axis);
    const int64_t paddingGrowth = kPaddingSteps * 2 * divideUp(extent, 2 * tileExtent) / divideUp(extent, tileExtent);
    return std::pair(paddingGrowth, -kernelAxes[axis]);
  };
  while (tiling.getLayerCount() * constant.elementBits % 32 != 0)
    tiling.tile[std::ranges::min(std::views::iota(size_t{0}, kernelAxes.size()), {}, rankAxis)] *= 2;
  tiling.elementBits = constant.elementBits;
}

// The right operand itself, or a constant that it is decoded from in the loop.
bool loadsWeights(const Expr& load, const Reduction& contraction) {
  const Expr& right = contraction.getRight();
  return right.equals(load) || (dependsOnReducedAxis(load) &&
                                std::ranges::any_of(findLoads(right), [&](const Expr& x) { return x.equals(load); }));
}

// With few positions, adjacent threads differ in their column, so the columns become the fastest axes.
void orderForCoalescing(Tiling& tiling, const Kernel& kernel, const Schedule& schedule, const Target& target) {
  const int columnAxis = schedule.tiling.getComponentAxis();
  const int64_t positionTiles =
      estimateTileCount(kernel.shape, schedule.tiling) /
      divideUp(getSizeHint(kernel.shape[columnAxis]), schedule.tiling.getTileExtent(columnAxis));
  if (positionTiles < target.rules.workgroups.minPositionsForRowMajorWeights)
    std::ranges::rotate(tiling.axisOrder, tiling.axisOrder.begin() + tiling.rowGroupAxes);
}

// One row per row group where that fits, so that the loop only steps x.
void chooseWeightTextureWidth(Tiling& tiling, const ir::Dims& shape, const Target& target) {
  int64_t groupCount = 1;
  for (const int axis : std::span(tiling.axisOrder).first(tiling.rowGroupAxes))
    groupCount *= divideUp(shape[axis], tiling.getTileExtent(axis));
  const int64_t tilesPerGroup = estimateTileCount(shape, tiling) / groupCount;
  const int64_t maxTiles = target.capabilities.maxTextureSide / tiling.getTileSide();
  if (groupCount > target.rules.tiling.maxWeightLayerGroups * maxTiles) {
    tiling.rowGroupAxes = 0;
  } else if (tilesPerGroup <= maxTiles) {
    tiling.width = tilesPerGroup * tiling.getTileSide();
  }
}

}  // namespace

texture::Layout chooseConstantLayout(const Kernel& kernel, int slot, const Operand& constant, const Schedule& schedule,
                                     const Target& target) {
  const std::vector<Expr> loads = kernel.findLoads();
  const Expr& load = *std::ranges::find(loads, slot, [](const Expr& other) { return other->slot; });
  const ir::Dims& shape = constant.shape;
  std::vector<int> kernelAxes;
  for (const Expr& index : load->args) kernelAxes.push_back(findLoads(index).empty() ? findUnitStrideAxis(index) : -1);

  Tiling tiling = Tiling::makeRowMajor(0, shape.size());
  tiling.components = chooseConstantComponents(kernelAxes, shape, schedule);
  tiling.width = target.rules.textures.constantWidth;
  const Reduction* contraction = kernel.findContraction();
  const bool isWeights = contraction != nullptr && loadsWeights(load, *contraction);
  const bool isPacked = constant.elementBits < 32 && !isFloat(load.type());
  const bool isHalf =
      constant.elementBits == 16 ||
      (target.fp16 && product(shape) >= target.rules.tiling.minHalfConstantElements && (isWeights || shape.size() > 1));
  const texture::TexelFormat format = texture::chooseFormat(load.type(), isHalf, false, target.capabilities);
  const texture::StorageKind kind = texture::getWorkingStorageKind(target.capabilities);
  if (isWeights) {
    // A decoded operand's other indices, such as that of a block's scale, do not advance with the loop.
    std::vector<int> steppedAxes = kernelAxes;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (!contraction->getRight().equals(load) && load.arg(axis).op() != ir::Op::Index) steppedAxes[axis] = -1;
    }
    tileByIteration(tiling, steppedAxes, schedule,
                    target.rules.tiling.maxWeightLayers * (isPacked ? 32 / constant.elementBits : 1));
    if (schedule.tiling.getTileSide() > 1) tileByQuadLane(tiling, steppedAxes, *contraction, schedule);
  }
  if (isPacked) packIntoWords(tiling, kernelAxes, constant);
  if (!isWeights) return {shape, tiling, kind, format, target.capabilities};

  // Row groups are in the order of the output's, and the other axes in the order of the loops.
  const std::vector<int>& outputOrder = schedule.tiling.axisOrder;
  std::ranges::stable_sort(tiling.axisOrder, {}, [&](int axis) {
    return kernelAxes[axis] >= kFirstReducedAxis
               ? kernelAxes[axis]
               : std::ranges::find(outputOrder, kernelAxes[axis]) - outputOrder.begin();
  });
  tiling.rowGroupAxes =
      static_cast<int>(std::ranges::count_if(kernelAxes, [](int axis) { return axis < kFirstReducedAxis; }));
  if (schedule.uniformWeights) return {shape, tiling, texture::StorageKind::UniformBlock, format, target.capabilities};
  if (kind == texture::StorageKind::Buffer) {
    orderForCoalescing(tiling, kernel, schedule, target);
  } else {
    chooseWeightTextureWidth(tiling, shape, target);
  }
  return {shape, tiling, kind, format, target.capabilities};
}

}  // namespace texelrt::compiler
