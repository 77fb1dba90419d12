// The parameters of the compiler's cost models. Their values are in gpu_profiles.cpp.
#pragma once

#include <cstdint>

namespace texelrt::target {

/// For a contraction in a fragment shader, when enough fragments run to hide latency. The unit is the time of one
/// multiply-add.
struct ThroughputCosts {
  /// The fraction of arithmetic, fetches and writes that run concurrently: 0 adds their times, 1 takes the maximum.
  double overlap;
  double fetch;             ///< One texel from a texture.
  double uniformLoad;       ///< One texel from a uniform block.
  double loadIssue;         ///< The address arithmetic of either.
  double loopIteration;     ///< The counter and the branch.
  double store;             ///< One output texel, within the shader.
  double invocation;        ///< Starting a fragment and decoding its position.
  double quadExchange;      ///< One accumulator, summed over quad lanes.
  double write;             ///< One output texel, to memory.
  double draw;              ///< One draw call within a pass.
  double pass;              ///< The second pass of split-K, unless MaterializationCosts has a lower cost.
  double partialRead;       ///< One texel of split-K partial results, in the second pass.
  double combineOverhead;   ///< Addressing and storing a texel in that pass, as a number of `partialRead`s.
  double stridedRead;       ///< What a strided consumer saves per texel if the tile's width equals its stride.
  double uniformMissByte;   ///< One byte of a uniform block that misses the constant cache.
  double uniformMissBase;   ///< Each draw misses its block this many times, and once more per warp,
  double uniformMissWarps;  ///< for at most this many warps.

  // Factors on the fetches of the left operand.
  double leftFetchFactor;
  double firstTouchFactor;              ///< Added for a texel that no neighbouring tile fetches too.
  double firstTouchFactorWithUniforms;  ///< The same when the weights do not share the texture cache.
  double stridedFetchFactor;            ///< Quad lanes fetch from one layer, but not adjacent texels.
  double scatteredFetchFactor;          ///< Quad lanes fetch from different layers.

  // Factors on the whole shader when the weights come from a texture.
  double textureWeightsFactor;
  double textureWeightsFactorOnSmallMaps;

  /// The fraction added for a weight-stationary tile, whose unusual shape tends to cost one more program to compile.
  double weightStationaryPenalty;

  double minInvocations;  ///< Fewer fragments leave the device idle, and take as long as this many.
  double minInvocationsWithUniforms;
};

/// For passes with too few fragments to hide the latency of a fetch. The unit is one clock of a warp scheduler.
struct LatencyCosts {
  double multiplyAddsPerClock;  ///< Of the whole device: converts clocks to the unit of ThroughputCosts.
  int64_t laneCount;            ///< Of all warp schedulers together: this many fragments give each scheduler one warp.
  double fetchLatency;
  double uncachedWeightFetch;  ///< One texel of weights from memory.
  double maxBlocksPerFetch;    ///< A fetch that touches more 2×2 blocks of texels takes no longer.
  double loadIssue;
  double loopIteration;
  double quadExchange;  ///< One accumulator, summed over one pair of lanes.
  double warpStart;
  double issueFactor;  ///< On instruction issue when it is the bottleneck.
  /// The fraction of instruction issue that does not overlap the fetches, without and with prefetching.
  double exposedIssue;
  double exposedIssueWithPrefetch;

  // Occupancy.
  double registersPerScheduler;  ///< For each lane of a warp.
  double maxRegisters;
  double baseRegisters;       ///< Of a shader without accumulators and fetches.
  double maxFetchesInFlight;  ///< That get registers of their own.
  /// With at most this many accumulators, the driver saves registers and issues only `fetchBatch` fetches at once.
  double smallTileAccumulators;
  double fetchBatch;
  double cachedWeightTexels;  ///< A larger matrix that multiplies one row comes from memory,
  double cacheMissFactor;     ///< which multiplies the latency of its fetches by this.

  // Factors for code in which the driver waits for its fetches several times per iteration.
  double concatenationStall;
  double unsplitQuadStall;

  // Reductions other than contractions.
  double reductionFetch;      ///< One term's fetch.
  double reductionOperation;  ///< One operation on a texel.
  double splitKPassFactor;    ///< Split-K must save this many times the cost of a pass.

  int maxHalfFilledWarps;  ///< Up to this many warps per scheduler, screen tiles are half filled to use more
                           ///< processors.
};

/// For a contraction in a compute shader. The unit is the time of one instruction in one thread.
struct WorkgroupCosts {
  double parallelThreads;  ///< That execute at once.
  double minInvocations;
  double load;
  double store;
  double invocation;
  double loadLatency;   ///< Per loop iteration, in the last wave of threads, which nothing overlaps.
  double tailFraction;  ///< Of the last wave's instructions that nothing overlaps.

  // Split-K through workgroup memory.
  double combineTexel;
  double combineSetup;
  double combineSetupOfLargeTile;  ///< WebGPU clears workgroup memory first, which is slow for a large array.
  double largeTileTexels;
  double splitKFactor;
  double secondPass;
};

/// Factors on tiles other than the default. A consumer whose tile shape differs from its producer's computes one
/// address per position, which the cost of a single pass does not show.
struct TilePenalties {
  double otherWidth;
  double multipleRows;
  double fewerColumns;
  double moreColumns;
  double otherQuadTile;
  /// A wide tile of a convolution halves the loads of weights. On long rows of many channels that is a net gain.
  double wideOnLongRows;
  int64_t shortRowLength;
  int64_t longRowLength;
  int64_t minChannelsForWideTile;
  int smallMapWidth;  ///< On a small map, a tile of this width has no penalty either.
};

/// For the choice between recomputing a value in a contraction's loop and materializing it. Per texel, in the unit of
/// ThroughputCosts.
struct MaterializationCosts {
  double fetch;
  double operation;
  double transcendental;
  double concatenatedInput;  ///< Choosing one input of a Concat.
  double write;
  double pass;
  double passInAtlas;  ///< A pass that keeps the framebuffer.
  double passWeight;   ///< Passes per element, in this comparison.
};

/// The cost of a multiply-add in a direct 3×3 convolution and in Winograd's batched product, by size.
struct WinogradCosts {
  int64_t largePositions;
  double directOnLargeMap;
  double directInQuads;
  int64_t mediumPositions;
  double directOnMediumMap;
  double directOnSmallMap;

  int64_t largeTiles;
  double productOnLargeMap;
  double productOnSmallMap;
  double productInQuads;
  double productInQuadsSetup;  ///< Divided by the number of input channels.
  double productOnTinyMap;     ///< See WinogradRules::maxTinyMapTiles.

  double transformFetchesInQuads;  ///< Per transformed texel.
  double extraPasses;
  int64_t maxWeights;  ///< Transformed weights take four times the memory.
};

}  // namespace texelrt::target
