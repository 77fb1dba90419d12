// A MatMul or Conv as the scheduler sees it: which axes share loads, and how much work a given tile does.
//
// The output has *columns* (output channels), which select the weights, and *positions* (rows, or pixels), which share
// them. The sum runs over the filter's *taps* and the *depth* (K, or input channels).
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

/// One way to compute a contraction.
struct TileCandidate {
  int columns = 1;  ///< In texels, like the next two.
  int height = 1;
  int width = 1;
  int slices = 1;  ///< Split-K.
  bool uniformWeights = false;
  int quadSlices = 0;  ///< Lanes of a quad that share each sum. Zero if the layout has no quads.
  /// All four lanes end with the same texels. That quadruples the fragments of an output with few columns.
  bool replicatesInQuad = false;

  /// Texels of sums that one invocation keeps.
  int getAccumulatorCount() const {
    return columns * height * width * (replicatesInQuad ? 1 : std::max(quadSlices, 1));
  }
};

/// The counts from which a candidate's cost is estimated.
struct TileWork {
  // In one loop iteration of one invocation.
  double leftLoads;
  double firstTouchLoads;  ///< Those of the left operand that no neighbouring tile also makes.
  double rightLoads;
  double multiplyAdds;
  double decodeOperations;  ///< On narrow weights.

  double iterations;    ///< Of one slice.
  double outputTexels;  ///< Of one invocation.
  double accumulators;
  double tiles;      ///< In the whole output.
  double rowGroups;  ///< Sets of tiles that share their weights.
};

/// One of the last two position axes.
struct PositionAxis {
  int axis = -1;
  int64_t extent = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t taps = 1;
  int tapAxis = -1;    ///< Among the reduced axes.
  int sourceTile = 1;  ///< Of the left operand's layout along this axis.
};

/// Extents here are size hints.
struct ContractionInfo {
  ContractionInfo(const Kernel& kernel, std::span<const Operand> operands, int consumerStep, const Target& target);

  /// For each reduced axis, the elements in one loop iteration.
  std::vector<int> chooseUnroll(const TileCandidate& candidate) const;
  int64_t countIterations(const TileCandidate& candidate) const;  ///< Of all slices together.
  bool shouldPrefetch(const TileCandidate& candidate) const;
  /// See Schedule::isWeightStationary.
  bool isWeightStationary(const TileCandidate& candidate) const;
  bool needsSerialFetches(const TileCandidate& candidate) const;
  texture::Tiling makeTiling(const TileCandidate& candidate) const;
  TileWork countWork(const TileCandidate& candidate) const;
  plan::LoopWork countLoopWork(const TileCandidate& candidate) const;
  /// Whether the candidate is within the limits of the device and its profile. A tile of one texel always is.
  bool fitsTarget(const TileCandidate& candidate) const;
  /// Whether the quad lanes of a strided consumer would fetch adjacent texels of a tile this wide.
  bool matchesConsumerStride(int width) const {
    return consumerStep > target_.rules.tiling.defaultPositions && width == consumerStep && x.taps == 1 &&
           x.extent % width == 0;
  }
  int64_t getPositionCount() const { return x.extent * y.extent; }
  int64_t getDepth() const { return getSizeHint(sum.extents.back()); }
  bool hasTaps() const { return x.taps * y.taps > 1; }

  const ir::Dims& shape;
  const Reduction& sum;
  int consumerStep;
  int componentAxis = 0;
  PositionAxis x;
  PositionAxis y;
  bool isBlockPacked = false;  ///< 2×2 packing.
  /// The columns that read the same left operand: many in a dense product, a group's in a grouped convolution, and
  /// one in a depthwise convolution.
  int columnsSharingLeft = 1;
  bool hasPlainWeights = false;  ///< A constant, all of which is read in place, and nowhere else in the kernel.
  int leftQuadLaneAxis = -1;
  int rightQuadLaneAxis = -1;
  bool rightIsConstant = false;
  bool leftIsLarger = false;
  bool leftIsComputed = false;  ///< From several loads, as for a Concat.
  bool mayUseQuads = false;
  bool usesQuads = false;  ///< Whatever that costs, so that it shares a layout with the neighbouring layers.

 private:
  void describeNarrowWeights(std::span<const Operand> operands);
  int chooseDepthUnroll() const;
  int64_t countRegisters(const TileCandidate& candidate, int unrolledXTaps) const;
  bool fitsRegisters(const TileCandidate& candidate, int unrolledXTaps) const;
  int64_t countLeftAddresses(const TileCandidate& candidate, int unrolledXTaps) const;
  bool fitsUniformBlock(const TileCandidate& candidate) const;

  const Target& target_;
  int depthUnroll_ = 1;
  int64_t extraLeftTexelCount_ = 0;  ///< The other loads of a computed left operand.
  int weightsPerWord_ = 1;
  int64_t parameterCount_ = 0;        ///< The scales and zero points of narrow weights,
  int64_t blockParameterCount_ = 0;   ///< and those of them that change along the depth.
  bool rightIsTransposed_ = false;    ///< A texel of columns is assembled from four fetches.
  bool epilogueReadsTensor_ = false;  ///< Such as a residual, whose address stays live through the loop.
};

}  // namespace texelrt::compiler
