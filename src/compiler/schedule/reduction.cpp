#include "compiler/schedule/reduction.h"

#include "compiler/layout/quad_tiling.h"
#include "compiler/layout/tile_arrangement.h"
#include "compiler/schedule/split_k.h"

namespace texelrt::compiler {

using ir::Dims;
using ir::Expr;

namespace {

// Enough that each iteration reads whole texels.
std::vector<int> chooseReductionUnroll(const Kernel& kernel, std::span<const Operand> operands, const Target& target) {
  const Dims& extents = kernel.reductions[0].extents;
  if (!product(extents).isDynamic() && product(extents) <= target.rules.code.fullyUnrolledTerms)
    return {extents.begin(), extents.end()};
  std::vector<int> unroll(extents.size(), 1);
  unroll.back() = !extents.back().isDynamic() && extents.back() < target.rules.code.minLoopedExtent
                      ? static_cast<int>(extents.back())
                      : kComponentsPerTexel;
  for (const Expr& load : findLoads(kernel.reductions[0].term)) {
    const std::optional<texture::Layout>& layout = operands[load->slot].layout;
    for (size_t axis = 0; layout && axis < load->args.size(); ++axis) {
      const int reducedAxis = findUnitStrideAxis(load.arg(axis)) - kFirstReducedAxis;
      if (reducedAxis >= 0 && unroll[reducedAxis] == 1) unroll[reducedAxis] = layout->getTiling().components[axis];
    }
  }
  return unroll;
}

// Each lane of a quad takes a quarter of the reduction, and all end with its result.
Schedule shareAmongQuadLanes(Schedule schedule, const Kernel& kernel, int reducedAxis, const Target& target) {
  schedule.quadSlices = kLanesPerQuad;
  schedule.quadAxis = reducedAxis;
  schedule.unroll[reducedAxis] = kComponentsPerTexel;
  schedule.tiling.quadLanes.assign(kernel.shape.size(), 1);
  schedule.tiling.tile.assign(kernel.shape.size(), 1);
  arrangeTiles(schedule.tiling, kernel.shape, 0, false, target);
  return schedule;
}

// Unrolls further, since a fragment waits only once for all the fetches of an iteration.
Schedule batchFetches(Schedule schedule, const Dims& extents, const target::CodeLimits& limits) {
  std::vector<int>& unroll = schedule.unroll;
  for (size_t axis = extents.size(); axis-- > 0;) {
    const int otherTerms =
        std::ranges::fold_left(unroll, schedule.tiling.getLayerCount(), std::multiplies()) / unroll[axis];
    const int64_t extent = getSizeHint(extents[axis]) / schedule.getQuadSlices(axis);
    if (!extents[axis].isDynamic() && schedule.getQuadSlices(axis) == 1 &&
        extent * otherTerms <= limits.maxReductionTerms) {
      unroll[axis] = static_cast<int>(extent);
      continue;
    }
    const int64_t maxUnroll =
        std::min<int64_t>({limits.maxReductionTerms / otherTerms, extent, limits.maxReductionUnroll});
    while (2 * unroll[axis] <= maxUnroll) unroll[axis] *= 2;
    break;
  }
  return schedule;
}

// Without workgroup memory, the slices are combined in a second pass.
bool isWorthSecondPass(const Reduction& reduction, int64_t iterations, int64_t termsPerIteration,
                       const Target& target) {
  const int64_t operations = (reduction.combiner == ir::Combiner::Sum ? 1 : target.rules.splitK.extremumOperations) +
                             countArithmetic(reduction.term);
  const std::optional<target::LatencyCosts>& costs = target.rules.latencyCosts;
  if (!costs) return iterations * operations >= target.rules.splitK.minSerialOperations;
  const double clocks = static_cast<double>(iterations * termsPerIteration) *
                        (costs->reductionFetch + costs->reductionOperation * static_cast<double>(operations));
  return clocks * costs->multiplyAddsPerClock > costs->splitKPassFactor * getPassCost(target);
}

// Enough invocations to fill the device, each with enough iterations to be worth starting.
int64_t chooseSliceCount(const Kernel& kernel, const Schedule& schedule, const Target& target) {
  const target::SplitKRules& rules = target.rules.splitK;
  const texture::Tiling& tiling = schedule.tiling;
  int64_t invocations = estimateTileCount(kernel.shape, tiling) * tiling.getTileSide() * tiling.getTileSide();
  if (kernel.rowAxis >= 0)
    invocations /= divideUp(getSizeHint(kernel.shape[kernel.rowAxis]), tiling.getTileExtent(kernel.rowAxis));
  const Reduction& reduction = kernel.reductions[0];
  const int64_t terms = std::ranges::fold_left(schedule.unroll, 1, std::multiplies());
  const int64_t iterations = divideUp(getSizeHint(product(reduction.extents)), terms * schedule.quadSlices);
  if (!target.hasWorkgroups() && !isWorthSecondPass(reduction, iterations, terms * tiling.getLayerCount(), target))
    return 1;
  return std::min({divideUp(rules.saturatingInvocations, invocations), rules.maxInvocations / invocations,
                   iterations / rules.minIterationsPerSlice});
}

// Sharing along the quad lanes of the source is always best, since a quad then fetches adjacent texels. Along another
// axis it pays only if it saves the second pass.
Schedule hideFetchLatency(const Schedule& base, const Kernel& kernel, std::span<const Operand> operands,
                          bool mayUseQuads, const Target& target) {
  const Reduction& reduction = kernel.reductions[0];
  Schedule unshared = batchFetches(base, reduction.extents, target.rules.code);
  const Expr load = findMainLoad(kernel, operands);
  if (!mayUseQuads || !load.isDefined() || !isFloat(reduction.term.type()) || !prefersQuads(1, false, target))
    return unshared;
  const auto shareAlong = [&](ptrdiff_t axis) {
    return batchFetches(shareAmongQuadLanes(base, kernel, static_cast<int>(axis), target), reduction.extents,
                        target.rules.code);
  };
  if (const int axis = findQuadLaneAxis(load, operands); axis >= kFirstReducedAxis)
    return shareAlong(axis - kFirstReducedAxis);
  const auto longest = std::ranges::max_element(reduction.extents, {}, getSizeHint);
  if (getSizeHint(*longest) < target.rules.quads.minExtent || chooseSliceCount(kernel, unshared, target) <= 1)
    return unshared;
  Schedule shared = shareAlong(longest - reduction.extents.begin());
  return chooseSliceCount(kernel, shared, target) <= 1 ? shared : unshared;
}

}  // namespace

Schedule scheduleReduction(Schedule schedule, const Kernel& kernel, std::span<const Operand> operands,
                           bool mayChangeTiling, const Target& target) {
  schedule.unroll = chooseReductionUnroll(kernel, operands, target);
  if (target.rules.code.maxReductionTerms > 0)
    schedule = hideFetchLatency(schedule, kernel, operands, mayChangeTiling, target);
  int64_t sliceCount = chooseSliceCount(kernel, schedule, target);
  // Reductions that share a row cannot have a second pass.
  const bool staysInWorkgroup =
      sliceCount < target.rules.splitK.minSlicesForSecondPass || kernel.rowAxis >= 0 || kernel.reductions.size() > 1;
  if (target.hasWorkgroups() && staysInWorkgroup)
    sliceCount =
        std::min<int64_t>({sliceCount, target.capabilities.maxThreads, target.rules.workgroups.maxSplitKThreads});
  splitReduction(schedule, kernel.reductions[0].extents, sliceCount, target);
  return schedule;
}

}  // namespace texelrt::compiler
