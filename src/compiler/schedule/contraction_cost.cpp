// The cost model of MatMul and Conv.
//
// A larger tile loads fewer texels per multiply-add, but leaves fewer invocations to fill the device. Split-K adds
// invocations, at the price of combining their results. Each model below weighs these, from the counts in TileWork and
// the costs in the GPU's profile (target/costs.h):
//
//   throughput  fragments, when there are enough of them to hide latency: the busiest unit sets the time
//   latency     fragments in quads, when there are not: follows the warps of one scheduler, clock by clock
//   workgroup   compute shaders: instructions over parallel threads, plus the latency of the last wave
#include "compiler/schedule/contraction_cost.h"

#include <cmath>

#include "compiler/layout/quad_tiling.h"

namespace texelrt::compiler {
namespace {

using target::ThroughputCosts;

/// The time of three units that run concurrently to the extent of `costs.overlap`.
double overlapTimes(const ThroughputCosts& costs, double first, double second, double third = 0) {
  return costs.overlap * std::max({first, second, third}) + (1 - costs.overlap) * (first + second + third);
}

double estimateSecondPassCost(const TileCandidate& candidate, double texels, const Target& target) {
  if (candidate.slices == 1) return 0;
  const ThroughputCosts& costs = *target.rules.throughputCosts;
  // Each output texel reads one partial result per slice.
  return std::min(costs.pass, getPassCost(target)) +
         texels * (costs.write + costs.partialRead * (candidate.slices + costs.combineOverhead));
}

// Fetches are fastest when the lanes of a quad read adjacent texels of one layer. They do if this tile advances along
// `axis` by exactly one tile of the source.
double getFetchLocalityFactor(const PositionAxis& axis, int outputCount, const ThroughputCosts& costs) {
  const int64_t advance = outputCount * axis.stride;
  if (outputCount >= axis.extent || advance == axis.sourceTile) return 1;
  return advance % axis.sourceTile == 0 ? costs.stridedFetchFactor : costs.scatteredFetchFactor;
}

double estimateThroughputCost(const ContractionInfo& contraction, const TileCandidate& candidate, const TileWork& work,
                              const Target& target) {
  const ThroughputCosts& costs = *target.rules.throughputCosts;

  // One iteration occupies the arithmetic unit, the texture unit and the constant cache.
  const double uniformLoads = candidate.uniformWeights ? work.rightLoads : 0;
  const double firstTouchFactor =
      candidate.uniformWeights ? costs.firstTouchFactorWithUniforms : costs.firstTouchFactor;
  const double leftFetches = (costs.leftFetchFactor * work.leftLoads + firstTouchFactor * work.firstTouchLoads) *
                             getFetchLocalityFactor(contraction.x, candidate.width, costs) *
                             getFetchLocalityFactor(contraction.y, candidate.height, costs);
  const double iteration =
      overlapTimes(costs,
                   work.multiplyAdds + work.decodeOperations + costs.loadIssue * (work.leftLoads + work.rightLoads) +
                       costs.loopIteration,
                   costs.fetch * (leftFetches + work.rightLoads - uniformLoads), costs.uniformLoad * uniformLoads);
  const double exchange = candidate.quadSlices > 1 ? costs.quadExchange * work.accumulators : 0;
  const double invocation = work.iterations * iteration + exchange + costs.store * work.outputTexels + costs.invocation;

  // The whole pass occupies the shader cores, the memory interface and the command processor.
  const double invocationsPerSlice = work.tiles * (candidate.quadSlices > 0 ? kLanesPerQuad : 1);
  const double texels = invocationsPerSlice * work.outputTexels;
  const double writes = texels * costs.write * candidate.slices;
  const double otherPasses = estimateSecondPassCost(candidate, texels, target) -
                             (contraction.matchesConsumerStride(candidate.width) ? texels * costs.stridedRead : 0);
  if (!candidate.uniformWeights) {
    // With few positions, each weight comes from memory and is hardly reused.
    const bool isSmallMap = contraction.getPositionCount() < target.rules.smallMapPositions && contraction.x.axis >= 0;
    const double shading = std::max(invocationsPerSlice * candidate.slices, costs.minInvocations) * invocation *
                           (isSmallMap ? costs.textureWeightsFactorOnSmallMaps : costs.textureWeightsFactor);
    const double shapeFactor = contraction.isWeightStationary(candidate) ? 1 + costs.weightStationaryPenalty : 1;
    return overlapTimes(costs, shading * shapeFactor, writes) + otherPasses;
  }
  // Each row group is a draw of whole warps, and each processor that shades a part of it loads its uniform block.
  const double draws = work.rowGroups * candidate.slices;
  const double warpsPerDraw = std::ceil(work.tiles / work.rowGroups / target.rules.simdWidth);
  const double blockBytes = work.iterations * uniformLoads * kBytesPerTexel;
  const double cacheMisses = draws * blockBytes * costs.uniformMissByte *
                             (costs.uniformMissBase + std::min(warpsPerDraw, costs.uniformMissWarps));
  const double shading =
      std::max(draws * warpsPerDraw * target.rules.simdWidth, costs.minInvocationsWithUniforms) * invocation;
  return overlapTimes(costs, std::max(shading, cacheMisses), writes, draws * costs.draw) + otherPasses;
}

// A consumer pays for any tile but the profile's default, which is one row, with scattered fetches. This factor makes
// layers of one size agree on their tile.
double computeTilePenalty(const ContractionInfo& contraction, const TileCandidate& candidate, const Target& target) {
  const PositionAxis& x = contraction.x;
  if (!target.rules.tilePenalties || x.axis < 0) return 1;
  const target::TilePenalties& penalties = *target.rules.tilePenalties;
  const int defaultWidth = target.rules.tiling.defaultPositions;
  const int defaultColumns = target.rules.tiling.defaultColumns;
  // In elements. With 2×2 packing, a texel holds two positions of two columns.
  const int positionsPerTexel = contraction.isBlockPacked ? 2 : 1;
  const int width = candidate.width * positionsPerTexel;
  const int columns = candidate.columns * kComponentsPerTexel / positionsPerTexel;
  if (x.taps > 1 && x.stride == 1 && x.extent % width == 0 && width > defaultWidth &&
      contraction.columnsSharingLeft > 1) {
    if (x.extent < penalties.shortRowLength) return 1;
    if (x.extent >= penalties.longRowLength && contraction.getDepth() >= penalties.minChannelsForWideTile)
      return penalties.wideOnLongRows;
  }
  if (contraction.matchesConsumerStride(width)) return 1;
  const bool isSmallMap = contraction.getPositionCount() < target.rules.smallMapPositions || x.extent < defaultWidth;
  double factor = width == defaultWidth || (isSmallMap && width == std::min<int64_t>(x.extent, penalties.smallMapWidth))
                      ? 1
                      : penalties.otherWidth;
  if (candidate.height > 1 && x.extent >= defaultWidth) factor *= penalties.multipleRows;
  if (columns != defaultColumns) factor *= columns < defaultColumns ? penalties.fewerColumns : penalties.moreColumns;
  return factor;
}

// The 2×2 blocks of texels that one fetch of a quad touches. The lanes differ in their columns and their depth, and
// stay in one block only along the axis that the source's own quad lanes follow.
double countBlocksPerFetch(const ContractionInfo& contraction, const TileCandidate& candidate, int sourceQuadLaneAxis,
                           bool dependsOnColumn, const target::LatencyCosts& costs) {
  const int columns =
      dependsOnColumn && sourceQuadLaneAxis != contraction.componentAxis ? kLanesPerQuad / candidate.quadSlices : 1;
  return std::min<double>(columns * (sourceQuadLaneAxis != contraction.sum.getDepthAxis() ? candidate.quadSlices : 1),
                          costs.maxBlocksPerFetch);
}

double estimateLatencyCost(const ContractionInfo& contraction, const TileCandidate& candidate, const TileWork& work,
                           const Target& target) {
  const target::LatencyCosts& costs = *target.rules.latencyCosts;
  const ThroughputCosts& throughput = *target.rules.throughputCosts;

  // The clocks that one warp needs of the texture unit and of its scheduler, in one iteration.
  constexpr int kColumnsInQuad = kLanesPerQuad * kComponentsPerTexel;
  const double loads = work.leftLoads + work.rightLoads;
  const double leftBlocks =
      work.leftLoads * countBlocksPerFetch(contraction, candidate, contraction.leftQuadLaneAxis,
                                           contraction.columnsSharingLeft < kColumnsInQuad, costs);
  const double rightBlocks =
      work.rightLoads * (contraction.rightIsConstant
                             ? 1
                             : countBlocksPerFetch(contraction, candidate, contraction.rightQuadLaneAxis, true, costs));
  const double fetching = std::max(throughput.fetch * (leftBlocks + rightBlocks),
                                   costs.uncachedWeightFetch * work.rightLoads * work.rowGroups / work.tiles);
  const double issuing = work.multiplyAdds + work.decodeOperations + costs.loadIssue * loads + costs.loopIteration;

  // Occupancy: a scheduler runs its warps in waves of as many as its registers hold.
  const auto warps = static_cast<double>(
      distributeWarps(static_cast<int64_t>(work.tiles) * candidate.slices, false, target).warpsPerScheduler);
  const double registers = std::min(
      kComponentsPerTexel * (work.accumulators + std::min(loads, costs.maxFetchesInFlight)) + costs.baseRegisters,
      costs.maxRegisters);
  const double waves = std::ceil(warps / std::floor(costs.registersPerScheduler / registers));
  const double residentWarps = warps / waves;

  // An iteration of a wave is bound by instruction issue, by the texture unit, or by the latency of its fetches.
  const double weightTexels = kLanesPerQuad * work.tiles * candidate.slices * work.iterations * work.rightLoads;
  const bool missesCache = contraction.x.axis < 0 && weightTexels > costs.cachedWeightTexels;
  const double fetchBatches = work.accumulators > costs.smallTileAccumulators
                                  ? 1
                                  : std::ceil(loads / costs.fetchBatch) * (missesCache ? costs.cacheMissFactor : 1);
  const bool prefetches = contraction.shouldPrefetch(candidate) && residentWarps > 1;
  const double iteration = std::max(costs.issueFactor * residentWarps * issuing,
                                    std::max(residentWarps * fetching, costs.fetchLatency * fetchBatches) +
                                        (prefetches ? costs.exposedIssueWithPrefetch : costs.exposedIssue) * issuing);
  // Each round of the reduce-scatter exchanges all remaining accumulators and keeps half: 1 + 1/2 for four lanes.
  const double exchanges = 2 - 2.0 / candidate.quadSlices;
  const double clocks = waves * (work.iterations * iteration + costs.fetchLatency) +
                        warps * (costs.quadExchange * work.accumulators * exchanges + costs.warpStart);

  // Effects that the counts do not show: the driver's stalls, and the consumer's cost for an unusual tile.
  const bool hasLowOccupancy = work.accumulators >= target.rules.quads.minPrefetchAccumulators;
  const double stallFactor = hasLowOccupancy && contraction.leftIsComputed ? costs.concatenationStall
                             : candidate.quadSlices == 1 && contraction.columnsSharingLeft > 1 ? costs.unsplitQuadStall
                                                                                               : 1;
  const PositionTile usual =
      choosePositionTile(contraction.y.extent, contraction.x.extent, target.rules.code.maxTileTexels, target);
  const bool isUsualTile = candidate.width == usual.width && candidate.height == usual.height;
  const double tilePenalty = isUsualTile || !target.rules.tilePenalties ? 1 : target.rules.tilePenalties->otherQuadTile;
  const double texels = kLanesPerQuad * work.tiles * work.outputTexels;
  return overlapTimes(throughput, clocks * costs.multiplyAddsPerClock * stallFactor * tilePenalty,
                      texels * throughput.write * candidate.slices) +
         estimateSecondPassCost(candidate, texels, target);
}

double estimateWorkgroupCost(const TileCandidate& candidate, const TileWork& work, const Target& target) {
  const target::WorkgroupCosts& costs = *target.rules.workgroupCosts;
  const bool isSplit = candidate.slices > 1;
  // One thread runs its loop, combines the slices of split-K in workgroup memory, and stores its tile.
  const double combineSetup =
      work.outputTexels > costs.largeTileTexels ? costs.combineSetupOfLargeTile : costs.combineSetup;
  const double instructions =
      work.iterations * (work.multiplyAdds + work.decodeOperations + costs.load * (work.leftLoads + work.rightLoads)) +
      costs.store * work.outputTexels + (isSplit ? costs.combineTexel * work.outputTexels + combineSetup : 0) +
      costs.invocation;
  // Threads run in waves, which hide each other's latency. Nothing hides that of the last wave.
  const double waves = std::max(work.tiles * candidate.slices, costs.minInvocations) / costs.parallelThreads;
  const bool needsSecondPass =
      candidate.slices * work.outputTexels * kBytesPerTexel > static_cast<double>(target.capabilities.maxSharedBytes);
  return (waves + costs.tailFraction) * instructions * (isSplit ? costs.splitKFactor : 1) +
         work.iterations * costs.loadLatency + (needsSecondPass ? costs.secondPass : 0);
}

}  // namespace

double estimateCost(const ContractionInfo& contraction, const TileCandidate& candidate, const Target& target) {
  const TileWork work = contraction.countWork(candidate);
  if (target.rules.workgroupCosts) return estimateWorkgroupCost(candidate, work, target);
  if (target.rules.latencyCosts && candidate.quadSlices > 0)
    return estimateLatencyCost(contraction, candidate, work, target);
  return estimateThroughputCost(contraction, candidate, work, target) *
         computeTilePenalty(contraction, candidate, target);
}

}  // namespace texelrt::compiler
