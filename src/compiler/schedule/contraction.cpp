#include "compiler/schedule/contraction.h"

#include "compiler/layout/quad_tiling.h"
#include "compiler/layout/tile_arrangement.h"
#include "compiler/schedule/candidate_selection.h"
#include "compiler/schedule/split_k.h"

namespace texelrt::compiler {
namespace {

/// Adds the ways to compute one tile shape: by weight source, quad sharing and split-K.
void addVariants(std::vector<TileCandidate>& candidates, TileCandidate tile, const ContractionInfo& contraction,
                 const Target& target) {
  const auto addSplitKVariants = [&](TileCandidate candidate) {
    const int64_t maxSlices = target.rules.code.maxSlices;
    for (; candidate.slices <= std::min(contraction.countIterations(candidate), maxSlices); candidate.slices *= 2) {
      if (contraction.fitsTarget(candidate)) candidates.push_back(candidate);
    }
  };
  const target::QuadRules& quads = target.rules.quads;
  // Each lane that shares a sum needs a texel of its own along the depth.
  const int maxQuadSlices = contraction.getDepth() >= quads.minExtent           ? kLanesPerQuad
                            : contraction.getDepth() >= 2 * kComponentsPerTexel ? 2
                                                                                : 1;
  if (!contraction.usesQuads) {
    addSplitKVariants(tile);
    if (quads.minPairedSumLength > 0 && contraction.mayUseQuads && (quads.pairsFilters || !contraction.hasTaps()) &&
        tile.columns == 1 && maxQuadSlices >= 2 &&
        getSizeHint(product(contraction.sum.extents)) >= quads.minPairedSumLength)
      addSplitKVariants({.height = tile.height, .width = tile.width, .quadSlices = 2});
    tile.uniformWeights = true;
    if (target.allowsUniformWeights()) addSplitKVariants(tile);
    return;
  }
  // The consumer's quad lanes expect adjacent texels of columns.
  if (tile.columns > 1) return;
  for (tile.quadSlices = 1; tile.quadSlices <= maxQuadSlices; tile.quadSlices *= 2) {
    if (tile.getAccumulatorCount() <= quads.maxAccumulators) addSplitKVariants(tile);
  }
  tile.quadSlices = kLanesPerQuad;
  tile.replicatesInQuad = true;
  const bool hasFewColumns = getSizeHint(contraction.shape[contraction.componentAxis]) < quads.minExtent;
  if (maxQuadSlices == kLanesPerQuad && (contraction.x.axis < 0 || hasFewColumns)) addSplitKVariants(tile);
}

std::vector<TileCandidate> enumerateCandidates(const ContractionInfo& contraction, const Target& target) {
  const int maxTexels = target.rules.code.maxTileTexels;
  std::vector<TileCandidate> candidates;
  for (int columns = 1; columns <= maxTexels; columns *= 2) {
    for (int height = 1; columns * height <= maxTexels && height <= contraction.y.extent; ++height) {
      for (int width = 1; columns * height * width <= maxTexels && width <= contraction.x.extent; ++width)
        addVariants(candidates, {columns, height, width}, contraction, target);
    }
  }
  return candidates;
}

Schedule makeSchedule(const ContractionInfo& contraction, const TileCandidate& candidate, const Target& target) {
  const Reduction& sum = contraction.sum;
  Schedule schedule{.tiling = contraction.makeTiling(candidate),
                    .unroll = contraction.chooseUnroll(candidate),
                    .quadSlices = std::max(candidate.quadSlices, 1),
                    .quadAxis = static_cast<int>(sum.extents.size()) - 1,
                    .uniformWeights = candidate.uniformWeights,
                    .prefetches = contraction.shouldPrefetch(candidate),
                    .isWeightStationary = contraction.isWeightStationary(candidate),
                    .hasSerialFetches = contraction.needsSerialFetches(candidate),
                    .hasPlainWeights = contraction.hasPlainWeights,
                    .loopWork = contraction.countLoopWork(candidate)};
  // A narrow tile has registers to spare for twice the loads in flight.
  const int longUnroll = kComponentsPerTexel * target.rules.code.narrowTileUnroll;
  if (candidate.uniformWeights && candidate.width <= target.rules.code.maxNarrowTileWidth &&
      2 * schedule.unroll.back() == longUnroll && !target.overrides.unroll &&
      sum.extents.back().isMultipleOf(int64_t{longUnroll} * candidate.slices))
    schedule.unroll.back() = longUnroll;
  arrangeTiles(schedule.tiling, contraction.shape, sum.getRight()->axes, candidate.uniformWeights, target);
  // The operand that is traversed repeatedly must be the smaller one, so that it stays in the cache.
  if (target.rules.textures.rasterizesInOrder && candidate.quadSlices > 0 && contraction.leftIsLarger)
    std::ranges::stable_partition(schedule.tiling.axisOrder,
                                  [&](int axis) { return axis != contraction.componentAxis; });
  splitReduction(schedule, sum.extents, candidate.slices, target);
  return schedule;
}

}  // namespace

Schedule scheduleContraction(const Kernel& kernel, std::span<const Operand> operands, int consumerStep,
                             const Target& target) {
  const ContractionInfo contraction(kernel, operands, consumerStep, target);
  CandidateSelection selection = selectCandidate(contraction, enumerateCandidates(contraction, target), target);
  Schedule schedule = makeSchedule(contraction, selection.selected, target);
  schedule.candidates = std::move(selection.report);
  return schedule;
}

bool usesBlockPacking(const Reduction& contraction, const Target& target) {
  return target.packing == Packing::Block2x2 && contraction.contraction == ir::Contraction::MatMul &&
         contraction.columnAxis >= 0 && !contraction.positionAxes.empty();
}

AxisSteps getOperandSteps(const Reduction& contraction, bool isRight, const Target& target) {
  const int depth = contraction.getDepthAxis();
  const int column = contraction.columnAxis;
  if (usesBlockPacking(contraction, target))
    return isRight ? AxisSteps{{depth, 2}, {column, 2}} : AxisSteps{{contraction.positionAxes.back(), 2}, {depth, 2}};
  if (contraction.contraction == ir::Contraction::Conv)
    return isRight ? AxisSteps{{column, 4}} : AxisSteps{{depth, 4}, {column, 4}};
  return isRight ? AxisSteps{{column, 4}, {depth, 4}} : AxisSteps{{depth, 4}};
}

}  // namespace texelrt::compiler
