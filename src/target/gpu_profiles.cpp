// The table of GPUs: the only file with a vendor's name or a fitted constant. To add a GPU, add a row to kProfiles.
#include <array>

#include "target/gpu_profile.h"

namespace texelrt::target {
namespace {

constexpr int64_t kUnlimited = int64_t{1} << 60;

/// A copy of `base` with some values changed.
template <class Values, class Change>
constexpr Values modify(Values base, const Change& change) {
  change(base);
  return base;
}

// Desktop GPUs. The costs were fitted to the per-pass times of the benchmark models under forced tiles, on an NVIDIA
// H100.

constexpr ScheduleRules kDesktopFragment{
    .simdWidth = 32,
    .smallMapPositions = 128,
    .maxOperationsPerFlush = 2'000'000'000,
    .minOverlappedUploadBytes = 1 << 20,
    .code = {.maxTileTexels = 8,
             .maxTiledKernelSize = 48,
             .maxTiledLibrarySize = 128,
             .maxFusedSize = 256,
             .maxUnrolledTerms = 392,
             .minAccumulatorsForUnroll = 8,
             .maxQuadTermsPerIteration = 64,
             .maxUnrolledTapAxes = 2,
             .matMulUnroll = 2,
             .pointwiseConvUnroll = 2,
             .narrowTileUnroll = 4,
             .maxNarrowTileWidth = 2,
             .maxQuadUnroll = 4,
             .minLoopedExtent = 8,
             .maxReductionTerms = 32,
             .maxReductionUnroll = 16,
             .fullyUnrolledTerms = 16,
             .maxDriverUnrolledTerms = 256,
             // llvmpipe silently leaves a shader's loops after 65,535 iterations in all. On every device, a long sum
             // in one float also drifts.
             .maxLoopIterations = 2048,
             .dynamicLoopHeadroom = 6,
             .maxSlices = 256},
    .tiling = {.defaultPositions = 4,
               .defaultColumns = 8,
               .minLongAxisExtent = 16,
               .maxSelectionPeriod = 8,
               .maxWeightLayers = 16,
               .commonLayerCount = 8,
               .minPaddedPositions = 12,
               .minTexelsToPadToPair = 7,
               .minTexelsToPadToAllLayers = 56,
               .maxHeightFraction = 0.75,
               .maxRowGroupPadding = 1.0 / 32,
               .minRowGroupTiles = 4,
               .maxWeightLayerGroups = 4,
               .minHalfElements = 1024,
               .minHalfConstantElements = 4096,
               .minNarrowConstantElements = 1024},
    .textures = {.minWidth = 16,
                 .preferredWidth = 128,
                 .constantWidth = 256,
                 .screenTileSide = 16,
                 .maxSingleRowTiles = 23,
                 .fitsWidthToRowGroups = true,
                 .minTexelsToPadLayers = 8192,
                 .minLayeredUpload = 16384,
                 .minLayeredDownload = 65536,
                 .mergesLayerGroups = true,
                 .usesAtlas = true,
                 .hasUniformWeights = true},
    .quads = {.maxAccumulators = 32,
              .maxPositions = 400,
              .stickyFactor = 3,
              .minPrefetchAccumulators = 17,
              .minPrefetchDepth = 128,
              .maxPrefetchedTexels = 20,
              .minExtent = 12,
              .minWarpFillPercent = 80,
              .maxGrowthFactor = 2,
              .weightCostInTiles = 2,
              .multipleRowsPenalty = 1.125},
    .splitK = {.saturatingInvocations = kUnlimited,
               .maxInvocations = 4096,
               .minIterationsPerSlice = 1,
               .extremumOperations = 3},
    .fusion = {.costs = {.fetch = 32,
                         .operation = 4,
                         .transcendental = 16,
                         .concatenatedInput = 8,
                         .write = 310,
                         .pass = 11e6,
                         .passInAtlas = 5e6,
                         .passWeight = 2},
               .cheapValue = {.maxLoads = 2, .maxOperations = 3},
               .recomputedValue = {.maxLoads = 1, .maxOperations = 3},
               .exponentialValue = {.maxLoads = 3, .maxOperations = 4},
               .sharedValueSizeDivisor = 2,
               .libraryOperationSize = 0.5,
               .assumedStride = 2,
               .skipsUnselectedFetches = true,
               .maxSelectedInputs = 4,
               .hasFastExponential = true,
               .minInPlaceImageWidth = 64,
               .maxInPlaceRowTerms = 9,
               .minRepackedElements = 16384,
               .minFlatReads = 64,
               .minStridedReads = 256},
    .winograd = {.maxUnsplitElements = 2 << 20, .stripCount = 4, .tilesPerInvocation = 4, .maxTinyMapTiles = 4},
    .throughputCosts = ThroughputCosts{.overlap = 0.85,
                                       .fetch = 32,
                                       .uniformLoad = 15,
                                       .loadIssue = 4,
                                       .loopIteration = 8,
                                       .store = 32,
                                       .invocation = 100,
                                       .write = 310,
                                       .draw = 0.5e6,
                                       .pass = 11e6,
                                       .stridedRead = 100,
                                       .uniformMissByte = 45,
                                       .uniformMissBase = 1.3,
                                       .uniformMissWarps = 4,
                                       .leftFetchFactor = 1,
                                       .firstTouchFactor = 0.6,
                                       .firstTouchFactorWithUniforms = 0.2,
                                       .stridedFetchFactor = 1.3,
                                       .scatteredFetchFactor = 1.6,
                                       .textureWeightsFactor = 1.2,
                                       .textureWeightsFactorOnSmallMaps = 1.35,
                                       .minInvocations = 1700,
                                       .minInvocationsWithUniforms = 3400},
    .latencyCosts = LatencyCosts{.multiplyAddsPerClock = 512,
                                 .laneCount = 512,
                                 .fetchLatency = 700,
                                 .uncachedWeightFetch = 75,
                                 .maxBlocksPerFetch = 3,
                                 .loadIssue = 3,
                                 .loopIteration = 10,
                                 .quadExchange = 40,
                                 .warpStart = 200,
                                 .issueFactor = 1.1,
                                 .exposedIssue = 0.8,
                                 .exposedIssueWithPrefetch = 0.4,
                                 .registersPerScheduler = 512,
                                 .maxRegisters = 255,
                                 .baseRegisters = 30,
                                 .maxFetchesInFlight = 24,
                                 .smallTileAccumulators = 8,
                                 .fetchBatch = 7,
                                 .cachedWeightTexels = 65536,
                                 .cacheMissFactor = 2,
                                 .concatenationStall = 1.7,
                                 .unsplitQuadStall = 1.3,
                                 .reductionFetch = 90,
                                 .reductionOperation = 4,
                                 .splitKPassFactor = 1.5,
                                 .maxHalfFilledWarps = 3},
    .tilePenalties = TilePenalties{.otherWidth = 2,
                                   .multipleRows = 2,
                                   .fewerColumns = 1.1,
                                   .moreColumns = 2,
                                   .otherQuadTile = 2,
                                   .wideOnLongRows = 0.8,
                                   .shortRowLength = 16,
                                   .longRowLength = 100,
                                   .minChannelsForWideTile = 16,
                                   .smallMapWidth = 2},
    .winogradCosts = WinogradCosts{.largePositions = 2000,
                                   .directOnLargeMap = 1.65,
                                   .directInQuads = 2.4,
                                   .mediumPositions = 500,
                                   .directOnMediumMap = 2.1,
                                   .directOnSmallMap = 3.1,
                                   .largeTiles = 700,
                                   .productOnLargeMap = 2,
                                   .productOnSmallMap = 4.3,
                                   .productInQuads = 2.4,
                                   .productInQuadsSetup = 64,
                                   .productOnTinyMap = 3.6,
                                   .transformFetchesInQuads = 3,
                                   .extraPasses = 1.5,
                                   .maxWeights = int64_t{10} << 20}};

/// The rules that a compute stage shares with the fragment stage of the same GPU.
constexpr ScheduleRules deriveComputeRules(const ScheduleRules& fragment) {
  ScheduleRules rules{.simdWidth = fragment.simdWidth,
                      .smallMapPositions = fragment.smallMapPositions,
                      .maxOperationsPerFlush = fragment.maxOperationsPerFlush,
                      .minOverlappedUploadBytes = fragment.minOverlappedUploadBytes,
                      .code = fragment.code,
                      .tiling = fragment.tiling,
                      .textures = fragment.textures,
                      .splitK = {.saturatingInvocations = 131072,
                                 .maxInvocations = kUnlimited,
                                 .minIterationsPerSlice = 1,
                                 .minSlicesForSecondPass = 4096},
                      .fusion = fragment.fusion,
                      .winograd = fragment.winograd,
                      .workgroups = {.threads = 128,
                                     .maxSplitKThreads = 256,
                                     .combineFanIn = 8,
                                     .transposeTileSide = 16,
                                     .transposeThreads = 64,
                                     .minPositionsForRowMajorWeights = 16},
                      .workgroupCosts = WorkgroupCosts{.parallelThreads = 16384,
                                                       .load = 10,
                                                       .store = 30,
                                                       .invocation = 40,
                                                       .loadLatency = 500,
                                                       .tailFraction = 1,
                                                       .combineTexel = 40,
                                                       .combineSetup = 100,
                                                       .combineSetupOfLargeTile = 4000,
                                                       .largeTileTexels = 4,
                                                       .splitKFactor = 1,
                                                       .secondPass = 8000}};
  rules.code.maxTileTexels = 8;
  rules.code.maxTiledKernelSize = 0;
  rules.code.maxReductionTerms = 0;
  rules.fusion.skipsUnselectedFetches = rules.fusion.hasFastExponential = false;
  rules.fusion.minInPlaceImageWidth.reset();
  rules.fusion.maxRowReductions = 4;
  rules.fusion.maxRowLength = 16384;
  return rules;
}

constexpr ScheduleRules kDesktopCompute =
    modify(deriveComputeRules(kDesktopFragment), [](auto& rules) { rules.maxOperationsPerFlush = 8'000'000'000; });

/// A desktop GPU with half the registers.
constexpr ScheduleRules kIntegratedFragment =
    modify(kDesktopFragment, [](auto& rules) { rules.quads.maxAccumulators = 16; });

// Software renderers, fitted in the same way on llvmpipe. A CPU overlaps nothing, and compiles slowly.

constexpr ScheduleRules kLlvmpipeFragment = modify(kDesktopFragment, [](ScheduleRules& rules) {
  rules.simdWidth = 1;
  rules.maxOperationsPerFlush = kUnlimited;
  rules.code.maxTiledKernelSize = 24;
  rules.code.maxUnrolledTapAxes = 1;  // Three rows of taps take three times as long to compile, and run hardly faster.
  rules.code.pointwiseConvUnroll = 1;
  rules.code.maxReductionTerms = 0;
  // Each thread shades whole 64×64 tiles, so a narrow texture would leave all but one idle.
  rules.textures = {.minWidth = 128,
                    .preferredWidth = 128,
                    .constantWidth = 256,
                    .screenTileSide = 16,
                    .padsAllLayers = true,
                    .minTexelsToPadLayers = 8192,
                    .minLayeredUpload = 16384,
                    .minLayeredDownload = 65536,
                    .hasUniformWeights = true,
                    .samplesTextures = true,
                    .rasterizesInOrder = true};
  rules.quads.maxPositions = 0;
  rules.quads.minPairedSumLength = 128;
  rules.quads.pairsFilters = true;
  rules.splitK = {.saturatingInvocations = kUnlimited,
                  .maxInvocations = 512,
                  .minIterationsPerSlice = 4,
                  .extremumOperations = 3,
                  .minSerialOperations = 512};
  rules.fusion.skipsUnselectedFetches = rules.fusion.hasFastExponential = false;
  rules.fusion.minInPlaceImageWidth.reset();
  rules.throughputCosts = std::optional(ThroughputCosts{.fetch = 32,
                                                        .uniformLoad = 128,
                                                        .store = 96,
                                                        .invocation = 40,
                                                        .quadExchange = 16,
                                                        .pass = 4e6,
                                                        .partialRead = 32,
                                                        .combineOverhead = 2,
                                                        .leftFetchFactor = 1.1,
                                                        .stridedFetchFactor = 1,
                                                        .scatteredFetchFactor = 1,
                                                        .textureWeightsFactor = 1,
                                                        .textureWeightsFactorOnSmallMaps = 1,
                                                        .minInvocations = 256,
                                                        .minInvocationsWithUniforms = 256});
  rules.latencyCosts.reset();
  rules.tilePenalties.reset();
  rules.winogradCosts.reset();
});

constexpr ScheduleRules kSoftwareFragment =
    modify(kLlvmpipeFragment, [](auto& rules) { rules.quads.maxAccumulators = 0; });

constexpr ScheduleRules kSoftwareCompute = modify(deriveComputeRules(kLlvmpipeFragment), [](ScheduleRules& rules) {
  rules.splitK.saturatingInvocations = kUnlimited;
  rules.splitK.maxInvocations = 64;
  rules.splitK.minIterationsPerSlice = 4;
  WorkgroupCosts& costs = *rules.workgroupCosts;
  costs.parallelThreads = 1;
  costs.minInvocations = 512;
  costs.load = 32;
  costs.loadLatency = costs.tailFraction = costs.secondPass = 0;
  costs.splitKFactor = 2;
});

// Tile-based GPUs. The limits come from the statistics of Mesa's compilers (bench/shader_statistics.py). No run time
// was measured, so the costs only count instructions and fetches.

/// For an unknown GPU: four render targets, which OpenGL ES 3.0 guarantees, and a tile of 4×4 sums with rolled taps.
constexpr ScheduleRules kGenericFragment = modify(kDesktopFragment, [](ScheduleRules& rules) {
  rules.simdWidth = 16;
  rules.maxOperationsPerFlush = 200'000'000;
  rules.code = {.maxTileTexels = 4,
                .maxTiledKernelSize = 8,
                .maxTiledLibrarySize = 16,
                .maxFusedSize = 64,
                .maxUnrolledTerms = 48,
                .minAccumulatorsForUnroll = 4,
                .matMulUnroll = 1,
                .pointwiseConvUnroll = 1,
                .minLoopedExtent = kDesktopFragment.code.minLoopedExtent,
                .fullyUnrolledTerms = 4,
                .maxLoopIterations = kDesktopFragment.code.maxLoopIterations,
                .dynamicLoopHeadroom = kDesktopFragment.code.dynamicLoopHeadroom,
                .maxSlices = kDesktopFragment.code.maxSlices,
                .maxTileRegisters = 52,
                .registersPerAddress = 2,
                .maxStationaryAddresses = 2,
                .maxPipelinedTileRegisters = 45,
                .maxEpilogueLibrarySize = 32,
                .maxFetchesPerBlock = 2,
                .maxFenceCount = 32,
                .recomputesTapAddresses = true,
                .parameterizesIndices = true,
                .minIndexParameterValue = 5,
                // ES 3.0 guarantees 224 uniform vectors, and an array element may take a whole one.
                .maxIndexParameterCount = 64};
  rules.textures = {.minWidth = 128,
                    .preferredWidth = 128,
                    .constantWidth = 128,
                    .screenTileSide = 16,
                    .minTexelsToPadLayers = kUnlimited,
                    .minLayeredUpload = kUnlimited,
                    .minLayeredDownload = kUnlimited};
  rules.quads = {};
  rules.splitK = kLlvmpipeFragment.splitK;
  rules.fusion.skipsUnselectedFetches = rules.fusion.hasFastExponential = false;
  rules.fusion.minInPlaceImageWidth.reset();
  rules.throughputCosts = std::optional(ThroughputCosts{.fetch = 16,
                                                        .loopIteration = 8,
                                                        .store = 32,
                                                        .invocation = 40,
                                                        .quadExchange = 16,
                                                        .pass = 4e6,
                                                        .partialRead = 32,
                                                        .combineOverhead = 2,
                                                        .leftFetchFactor = 1,
                                                        .stridedFetchFactor = 1,
                                                        .scatteredFetchFactor = 1,
                                                        .textureWeightsFactor = 1,
                                                        .textureWeightsFactorOnSmallMaps = 1,
                                                        .weightStationaryPenalty = 0.1,
                                                        .minInvocations = 128});
  rules.latencyCosts.reset();
  rules.tilePenalties.reset();
  rules.winogradCosts.reset();
});

constexpr ScheduleRules kGenericCompute = modify(deriveComputeRules(kGenericFragment), [](ScheduleRules& rules) {
  // A thread also keeps its slice, its index in the workgroup and the buffers' bounds in registers.
  rules.code.maxTileRegisters = 46;
  rules.code.maxPipelinedTileRegisters = 36;
  rules.code.maxStationaryAddresses = 0;
  rules.workgroups.threads = rules.workgroups.maxSplitKThreads = 64;
  rules.splitK.saturatingInvocations = 1024;
  rules.workgroupCosts->parallelThreads = 256;
});

/// VideoCore VI has four render targets and 64 registers at two threads. Its five accumulator registers make room to
/// unroll the taps along x, which saves a quarter of the fetches, and for the 4×8 sums of a pair of quad lanes. Without
/// pairs, four targets limit a pointwise product to 8 multiply-adds per fetch.
constexpr ScheduleRules kPi4Fragment = modify(kGenericFragment, [](ScheduleRules& rules) {
  rules.code.maxUnrolledTapAxes = 1;
  rules.code.maxTileRegisters = 58;
  rules.quads = kLlvmpipeFragment.quads;
  rules.quads.maxAccumulators = 8;
  rules.quads.minPairedSumLength = 16;
  rules.quads.pairsFilters = false;
});

/// Eight render targets and 64 registers: VideoCore VII, Bifrost and Valhall, and Midgard's 16 vectors.
constexpr ScheduleRules kEightTargetFragment =
    modify(kGenericFragment, [](auto& rules) { rules.code.maxTileTexels = 8; });

/// Mali multiplies two halves in one lane. V3D has no half arithmetic, and Adreno's saturates instead of overflowing
/// (SP_FLOAT_CNTL_F16_NO_INF in Mesa's fd6_emit.cc), which would hide a wrong result.
constexpr ScheduleRules kMaliFragment =
    modify(kEightTargetFragment, [](auto& rules) { rules.code.hasFastHalfProducts = true; });

/// 48 vector registers.
constexpr ScheduleRules kAdreno6Fragment = modify(kEightTargetFragment, [](ScheduleRules& rules) {
  rules.code.maxUnrolledTapAxes = 1;
  rules.code.maxTileRegisters = 96;
  rules.code.maxStationaryAddresses = 0;
  rules.code.maxUnrolledTerms = 96;
  rules.code.maxFetchesPerBlock.reset();
});

// Drivers.

/// NVIDIA's compiler turns the constant in a coordinate into a texel offset, and gets `4 - y` wrong. The clamp that
/// prevents this is cheap, so it is on unless a driver is known not to need it.
constexpr DriverWorkarounds kDefaultDriver{.clampsSubtractedCoordinates = true};

constexpr DriverWorkarounds kDesktopDriver = modify(kDefaultDriver, [](auto& d) { d.hasAccurateTimerQueries = true; });

/// Mesa compiles dFdx as dFdxCoarse on Intel and AMD, and ignores GL_FRAGMENT_SHADER_DERIVATIVE_HINT.
constexpr DriverWorkarounds kMesaDesktopDriver = modify(kDesktopDriver, [](auto& d) { d.hasCoarseDerivatives = true; });

/// Without a uniform in it, a shader whose result the compiler finds to be constant may crash the draw.
constexpr DriverWorkarounds kNvidiaDriver = modify(kDesktopDriver, [](auto& d) { d.maxTargetsNeedingDiscard = 8; });

/// llvmpipe 22.3 decides whether glReadPixels must wait from the first queued scene that references the texture
/// (lp_setup_is_resource_referenced). If that scene only samples it, a later scene's write is not awaited.
/// The key of its shader variants also says which sides of each texture are powers of two.
constexpr DriverWorkarounds kSoftwareDriver = modify(kDefaultDriver, [](auto& d) {
  d.finishesBeforeReadback = true;
  d.specializesOnPowerOfTwoSides = true;
});

/// llvmpipe compiles a shader with one target and no discard twice, for whole and for partial blocks. It also compiles
/// each program's vertex shader anew.
constexpr DriverWorkarounds kLlvmpipeDriver = modify(kSoftwareDriver, [](auto& d) {
  d.maxTargetsNeedingDiscard = 1;
  d.sharesVertexStage = true;
});

/// Mesa's V3D and Adreno drivers compile at the first draw, and return from it if that fails (v3d_draw_vbo,
/// fd6_draw.cc).
constexpr DriverWorkarounds kTileBasedDriver = modify(kDefaultDriver, [](auto& d) {
  d.reloadsTargets = true;
  d.dropsDrawsSilently = true;
});

// clang-format off
/// The first matching row wins.
constexpr GpuProfile kProfiles[] = {
    // name            renderers                       software  fragment             compute           workarounds
    {"llvmpipe",       "^llvmpipe",                    true,     kLlvmpipeFragment,   kSoftwareCompute, kLlvmpipeDriver},
    {"angle-llvmpipe", "llvmpipe",                     true,     kLlvmpipeFragment,   kSoftwareCompute, kSoftwareDriver},
    {"software",       "softpipe|SwiftShader|Software Rasterizer|Basic Render",
                                                       true,     kSoftwareFragment,   kSoftwareCompute, kSoftwareDriver},
    {"desktop",        "NVIDIA|GeForce|Quadro|Tesla",  false,    kDesktopFragment,    kDesktopCompute,  kNvidiaDriver},
    {"amd",            "AMD|Radeon",                   false,    kDesktopFragment,    kDesktopCompute,  kMesaDesktopDriver},
    {"intel",          "Intel",                        false,    kIntegratedFragment, kDesktopCompute,  kMesaDesktopDriver},
    {"pi4",            "V3D 4",                        false,    kPi4Fragment,        kGenericCompute,  kTileBasedDriver},
    {"pi5",            "V3D",                          false,    kEightTargetFragment, kGenericCompute, kTileBasedDriver},
    {"mali-t860",      "Mali-T",                       false,    kMaliFragment,       kGenericCompute,  kTileBasedDriver},
    {"mali-g610",      "Mali-G610|Mali-G57",           false,    kMaliFragment,       kGenericCompute,  kTileBasedDriver},
    {"mali-g52",       "Mali-G",                       false,    kMaliFragment,       kGenericCompute,  kTileBasedDriver},
    {"adreno-306",     "^FD3|Adreno (TM) 3",           false,    kGenericFragment,    kGenericCompute,  kTileBasedDriver},
    {"adreno-630",     "^FD6|Adreno (TM) 6",           false,    kAdreno6Fragment,    kGenericCompute,  kTileBasedDriver},
    {"generic",        "",                             false,    kGenericFragment,    kGenericCompute,  kTileBasedDriver},
};
// clang-format on

}  // namespace

std::span<const GpuProfile> getProfiles() { return kProfiles; }

}  // namespace texelrt::target
