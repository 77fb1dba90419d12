// What a GPU does well, and what its driver does wrong. The compiler and the backends read these values, and never ask
// which GPU they belong to. The table of profiles is in gpu_profiles.cpp.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "target/constants.h"
#include "target/costs.h"

namespace texelrt::target {

/// Limits on the size of one shader.
struct CodeLimits {
  int maxTileTexels;             ///< Texels that one invocation computes.
  int maxTiledKernelSize;        ///< A Map or plain reduction with more loads and operations computes one texel.
  int maxTiledLibrarySize;       ///< The same for the operations inside library functions.
  int maxFusedSize;              ///< Subexpressions of a value that is fused into its consumer.
  int maxUnrolledTerms;          ///< Multiply-adds on texels in one iteration of a contraction.
  int minAccumulatorsForUnroll;  ///< A smaller tile is unrolled no further than one of this size.
  int maxQuadTermsPerIteration;  ///< The same as `maxUnrolledTerms`, for a contraction in quads without taps.
  int maxUnrolledTapAxes;        ///< Spatial axes of a filter that are unrolled.
  int matMulUnroll;              ///< Texels of the reduced axis in one iteration.
  int pointwiseConvUnroll;
  int narrowTileUnroll;        ///< The same for a narrow tile with uniform weights, which has registers to spare.
  int maxNarrowTileWidth;      ///< In positions.
  int maxQuadUnroll;           ///< Texels of the reduced axis in one iteration of a contraction in quads.
  int minLoopedExtent;         ///< A plain reduction unrolls a shorter last axis completely.
  int maxReductionTerms;       ///< If not zero, plain reductions are unrolled to batch this many fetches,
  int maxReductionUnroll;      ///< with at most this many along one axis.
  int fullyUnrolledTerms;      ///< A plain reduction with at most this many terms has no loop.
  int maxDriverUnrolledTerms;  ///< A longer loop takes its count from a uniform, so that the driver cannot unroll it.
  int64_t maxLoopIterations;   ///< A longer reduction is split.
  /// A loop over a dynamic extent may be this many times longer, since another number of slices is another program.
  int64_t dynamicLoopHeadroom;
  int maxSlices;  ///< Of a contraction's split-K.
  /// The 32-bit registers that a contraction's accumulators, operands and addresses may take without a spill.
  std::optional<int> maxTileRegisters;
  int registersPerAddress;     ///< For each input position of a tile that has an address of its own.
  int maxStationaryAddresses;  ///< A tile with more is not weight-stationary (see compiler::Schedule).
  /// A tile with more registers has room for one fetch in flight, whatever `maxFetchesPerBlock` allows.
  std::optional<int> maxPipelinedTileRegisters;
  /// A contraction repeats its epilogue for each component of its tile. One with more library operations is a pass.
  std::optional<int> maxEpilogueLibrarySize;
  /// For a compiler that issues all fetches of a basic block first, whatever registers that takes.
  std::optional<int> maxFetchesPerBlock;
  /// Drivers lower each fence to one more level of nesting, and some miscompile deep nesting with no error.
  int maxFenceCount;
  /// With float16 storage, multiplying in mediump takes fewer cycles, keeps denormals and overflows to infinity.
  bool hasFastHalfProducts;
  bool recomputesTapAddresses;  ///< In the innermost loop, which takes instructions but frees registers.
  bool parameterizesIndices;    ///< Extents are uniforms, so that layers of different sizes share a program.
  /// Smaller values stay literals: they come from the tile's shape and the filter's taps, which layers have in common.
  int64_t minIndexParameterValue;
  int maxIndexParameterCount;

  /// Of a tile that keeps `texelCount` texels and `addressCount` addresses live.
  constexpr int64_t countRegisters(int64_t texelCount, int64_t addressCount) const {
    return kComponentsPerTexel * texelCount + registersPerAddress * addressCount;
  }
};

/// The shapes of tiles, where no cost model chooses them.
struct TilingRules {
  /// The tile of most contractions, which fusion assumes before a schedule exists, and which TilePenalties favour.
  int defaultPositions;
  int defaultColumns;
  /// A shorter axis of positions is too short for a tile that follows its consumer's step. A contraction prefers an
  /// axis of this length to one that is shorter than `defaultPositions`.
  int64_t minLongAxisExtent;
  int maxSelectionPeriod;  ///< A tile spans the period of a selection by `index % period`, up to this length.
  int maxWeightLayers;     ///< Texels of weights that share an address.

  /// Textures with equal numbers of layers share storage best, so tiles are padded to this many texels.
  int commonLayerCount;
  /// These bound that padding: the minimum extent of the positions, and the minimum texels of channels to pad to a
  /// pair, and to all layers.
  int64_t minPaddedPositions;
  int64_t minTexelsToPadToPair;
  int64_t minTexelsToPadToAllLayers;

  double maxHeightFraction;      ///< Of the maximum texture side. A taller tensor gets a wider texture.
  double maxRowGroupPadding;     ///< The fraction of padding up to which a row group counts as filling its rows.
  int64_t minRowGroupTiles;      ///< Smaller row groups are merged, in a texture of this width.
  int64_t maxWeightLayerGroups;  ///< Weights that need more, at one row per row group, have no row groups.

  /// With float16 storage, smaller tensors stay float32. They would save no memory, and may be statistics, masks or
  /// bounds beyond the range of float16.
  int64_t minHalfElements;
  int64_t minHalfConstantElements;
  int64_t minNarrowConstantElements;  ///< A smaller constant is widened to 32 bits, since padding would cost more.
};

/// How tiles are arranged in textures.
struct TextureRules {
  int minWidth;        ///< Narrow textures waste less memory on the padding of row groups.
  int preferredWidth;  ///< Of tall or dynamic tensors.
  int constantWidth;
  int screenTileSide;  ///< The rasterizer distributes a draw to processors in squares of this side.
  /// A row group with at most this many tiles is one row. Absent is the texture's width.
  std::optional<int> maxSingleRowTiles;
  bool fitsWidthToRowGroups;     ///< A texture is narrowed so that row groups fill their rows.
  bool padsAllLayers;            ///< Reductions and narrow maps are also tiled to the common number of layers.
  int64_t minTexelsToPadLayers;  ///< Smaller tensors keep their natural number of layers.
  /// A transfer of at least so many elements is spread over the common number of layers, to share storage. Each layer
  /// that is written costs a draw and a readback.
  int64_t minLayeredUpload;
  int64_t minLayeredDownload;
  bool mergesLayerGroups;  ///< One draw writes all layer groups of a transfer.
  bool usesAtlas;          ///< Working tensors share one texture, so that passes keep their framebuffer.
  bool hasUniformWeights;  ///< Weights may come from a uniform block, at one draw for each row group.
  bool samplesTextures;    ///< texture() is faster than texelFetch().
  bool rasterizesInOrder;  ///< Tiles run in order, so the order of axes decides what stays in the cache.
};

/// Sharing a reduction among the four lanes of a fragment quad, through derivatives.
struct QuadRules {
  int maxAccumulators;          ///< Texels. Zero turns quad sharing off.
  int maxPositions;             ///< A contraction with at most this many positions is laid out in quads,
  int stickyFactor;             ///< or this many times more if its input already is.
  int minPrefetchAccumulators;  ///< With so many, occupancy is too low to hide latency without prefetching.
  int minPrefetchDepth;         ///< Per slice.
  int maxPrefetchedTexels;
  /// If not zero, sums at least this long may be shared by pairs of lanes, which doubles the tile.
  int minPairedSumLength;
  bool pairsFilters;  ///< Also those of convolutions with several taps.
  int64_t minExtent;  ///< Of an axis that the four lanes divide among them.
  /// Uniform weights are faster than quads if the positions fill more than this percentage of their warps.
  int64_t minWarpFillPercent;
  int64_t maxGrowthFactor;  ///< A Map that enlarges a tensor in quads by at most this factor keeps that layout.
  /// For choosePositionTile: a tile's weights cost as much as this many full tiles of positions,
  int weightCostInTiles;
  double multipleRowsPenalty;  ///< and a tile of several rows has this factor, so that near ties go to one row.
};

/// How many slices a plain reduction gets.
struct SplitKRules {
  int64_t saturatingInvocations;  ///< Slices are added until there are at least this many invocations,
  int64_t maxInvocations;         ///< and at most this many.
  int minIterationsPerSlice;
  int extremumOperations;          ///< Per term of a minimum or maximum, which also tracks NaN. A sum takes 1.
  int64_t minSerialOperations;     ///< Without LatencyCosts: a shorter reduction is not worth a second pass.
  int64_t minSlicesForSecondPass;  ///< With workgroups: fewer slices are combined in workgroup memory alone.
};

struct ExpressionLimits {
  int maxLoads;
  int maxOperations;
};

/// What is worth recomputing within a consumer.
struct FusionRules {
  MaterializationCosts costs;
  ExpressionLimits cheapValue;        ///< Inlined into each of several consumers, or into a contraction's loop.
  ExpressionLimits recomputedValue;   ///< Inlined into a consumer that loads each element several times.
  ExpressionLimits exponentialValue;  ///< With `hasFastExponential`: the end of a Softmax, in a contraction's loop.
  int sharedValueSizeDivisor;         ///< Of `maxFusedSize`, for a value with several consumers.
  double libraryOperationSize;        ///< Towards `maxFusedSize`, of an operation inside a library function.
  int assumedStride;                  ///< Of a strided consumer, in the tile width that it requests of its producer.
  bool skipsUnselectedFetches;        ///< Only the selected input of a Concat is fetched,
  int maxSelectedInputs;              ///< if it has at most this many.
  bool hasFastExponential;
  /// A network's first convolution reads a planar image of at least this width without repacking it.
  std::optional<int64_t> minInPlaceImageWidth;
  int64_t maxInPlaceRowTerms;  ///< The filter's width times its channels, in such a convolution.
  /// A contraction's operand of at least this size is repacked if it is flat, or strided, and is read so often.
  int64_t minRepackedElements;
  int64_t minFlatReads;
  int64_t minStridedReads;
  size_t maxRowReductions;  ///< Reductions over one row that share a workgroup and a pass.
  int64_t maxRowLength;
};

/// The shape of a Winograd convolution, whether WinogradCosts or an override chose it.
struct WinogradRules {
  /// Transformed tensors with more elements than this, and than the weights, are computed in `stripCount` strips.
  int64_t maxUnsplitElements;
  int stripCount;
  int tilesPerInvocation;   ///< Without quads.
  int64_t maxTinyMapTiles;  ///< With so few tiles, the time goes into loading weights.
};

struct WorkgroupRules {
  int threads;
  int maxSplitKThreads;
  int combineFanIn;  ///< Partial results that one thread combines between two barriers.
  int transposeTileSide;
  int transposeThreads;
  int minPositionsForRowMajorWeights;  ///< With fewer, adjacent threads differ in their column.
};

/// Everything that the compiler knows about one shader stage of a GPU.
struct ScheduleRules {
  int simdWidth;
  int64_t smallMapPositions;  ///< Fewer positions leave part of a warp idle.
  /// The work between two flushes: a fraction of a second, since some GPUs reset after half a second.
  int64_t maxOperationsPerFlush;
  int64_t minOverlappedUploadBytes;  ///< A larger upload is worth overlapping with the passes before it.
  CodeLimits code;
  TilingRules tiling;
  TextureRules textures;
  QuadRules quads;
  SplitKRules splitK;
  FusionRules fusion;
  WinogradRules winograd;
  WorkgroupRules workgroups;

  // A stage has either throughput costs or workgroup costs.
  std::optional<ThroughputCosts> throughputCosts;
  std::optional<WorkgroupCosts> workgroupCosts;
  std::optional<LatencyCosts> latencyCosts;
  std::optional<TilePenalties> tilePenalties;
  std::optional<WinogradCosts> winogradCosts;  ///< Absent where Winograd convolution is never chosen.
};

/// Faults and quirks of a driver. gpu_profiles.cpp says which driver has each, and why.
struct DriverWorkarounds {
  // Applied by shader/workarounds.cpp.
  bool clampsSubtractedCoordinates;
  int maxTargetsNeedingDiscard;  ///< A fragment shader with at most this many targets ends in an unreachable discard.
  bool hasCoarseDerivatives;     ///< dFdx is per quad. dFdxFine is per row, but only desktop OpenGL has it.

  // Applied by the gl backend.
  bool dropsDrawsSilently;      ///< A shader that fails to compile at its first draw or dispatch causes no GL error.
  bool sharesVertexStage;       ///< All programs use one separable vertex program.
  bool finishesBeforeReadback;  ///< glReadPixels does not reliably wait for earlier draws.
  bool reloadsTargets;          ///< Render targets are loaded into on-chip memory unless they are cleared first.
  bool hasAccurateTimerQueries;
  /// The driver compiles a program again if a texture's side is a power of two where it was not before, or vice versa.
  bool specializesOnPowerOfTwoSides;
};

struct GpuProfile {
  std::string_view name;
  /// Substrings of renderer names, separated by `|`. One that starts with `^` must start the name.
  std::string_view renderers;
  bool isSoftware;
  ScheduleRules fragment;
  ScheduleRules compute;
  DriverWorkarounds workarounds;
};

std::span<const GpuProfile> getProfiles();

/// The first profile that matches a driver's renderer name, or a conservative one. `isSoftware` is what the driver
/// itself reports, if anything.
const GpuProfile& matchProfile(std::string_view renderer, bool isSoftware = false);

/// Throws if no profile has that name.
const GpuProfile& findProfile(std::string_view name);

}  // namespace texelrt::target
