#include "compiler/schedule/contraction_info.h"

#include <bit>
#include <cmath>

#include "compiler/layout/quad_tiling.h"
#include "compiler/layout/tile_arrangement.h"
#include "compiler/schedule/contraction.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Op;

namespace {

PositionAxis describeAxis(int axis, const Kernel& kernel, std::span<const Operand> operands) {
  const Reduction& sum = *kernel.findContraction();
  PositionAxis result{.axis = axis, .extent = getSizeHint(kernel.shape[axis])};
  for (const Expr& load : findLoads(sum.getLeft())) {
    for (size_t sourceAxis = 0; sourceAxis < load->args.size(); ++sourceAxis) {
      const Expr& index = load.arg(sourceAxis);
      if (!dependsOnAxis(index, axis)) continue;
      if (const auto& layout = operands[load->slot].layout) result.sourceTile = layout->getTiling().tile[sourceAxis];
      for (size_t i = 0; i < index->coefficients.size(); ++i) {
        const Expr& term = index.arg(i);
        if (term.op() != Op::Index) continue;
        if (term->slot == axis) result.stride = index->coefficients[i];
        if (term->slot < kFirstReducedAxis || term->slot == sum.getDepthAxis()) continue;
        result.dilation = index->coefficients[i];
        result.taps = getSizeHint(term->dim);
        result.tapAxis = term->slot - kFirstReducedAxis;
      }
    }
  }
  return result;
}

int countColumnsSharingLeft(const Kernel& kernel, int columnAxis) {
  constexpr int kMaxTileColumns = target::kMaxTileTexels * kComponentsPerTexel;
  for (int columns = kMaxTileColumns; columns > 1; columns /= 2) {
    const auto evaluateLeft = [&](int offset) {
      ir::Index index = makeIndex(kernel.shape);
      index[columnAxis] =
          ir::makeIndexVariable(columnAxis, ceilDiv(kernel.shape[columnAxis], columns)) * columns + offset;
      return substitute(kernel.findContraction()->getLeft(), index);
    };
    if (evaluateLeft(0).equals(evaluateLeft(columns - 1))) return columns;
  }
  return 1;
}

bool readsPlainWeights(const Kernel& kernel, std::span<const Operand> operands) {
  const Reduction& sum = *kernel.findContraction();
  const Expr& load = sum.getRight();
  if (getIntrinsic(load) != Intrinsic::OperandLoad || operands[load->slot].layout || !isFloat(load.type()) ||
      operands[load->slot].elementBits < 32 || sum.columnAxis < 0)
    return false;
  const auto isWholeAxis = [](const Expr& index, ir::Dim extent) {
    return index.op() == Op::Index ? index->dim == extent && !index->dim.isDynamic() : extent == 1;
  };
  return dependsOnAxis(load, sum.columnAxis) && (sum.extents.back() == 1 || dependsOnAxis(load, sum.getDepthAxis())) &&
         std::ranges::equal(load->args, operands[load->slot].shape, isWholeAxis) &&
         std::popcount(load->axes) == std::ranges::count(load->args, Op::Index, &Expr::op) &&
         std::ranges::count(kernel.findLoads(), load->slot, [](const Expr& other) { return other->slot; }) == 1;
}

/// The distinct input positions that `outputCount` adjacent outputs read through `taps` taps.
int64_t countInputPositions(const PositionAxis& axis, int outputCount, int taps) {
  std::vector<int64_t> positions;
  for (int i = 0; i < outputCount * taps; ++i) positions.push_back(i / taps * axis.stride + i % taps * axis.dilation);
  std::ranges::sort(positions);
  return std::ranges::unique(positions).begin() - positions.begin();
}

/// Whether every tile of `outputCount` outputs starts at the first position of a tile of the source.
bool startsAtSourceTile(const PositionAxis& axis, int outputCount) {
  return outputCount >= axis.extent || outputCount * axis.stride % axis.sourceTile == 0;
}

}  // namespace

ContractionInfo::ContractionInfo(const Kernel& kernel, std::span<const Operand> operands, int consumerStep,
                                 const Target& target)
    : shape(kernel.shape),
      sum(*kernel.findContraction()),
      consumerStep(consumerStep),
      componentAxis(std::max(sum.columnAxis, 0)),
      isBlockPacked(usesBlockPacking(sum, target)),
      hasPlainWeights(readsPlainWeights(kernel, operands)),
      target_(target) {
  std::span<const int> axes = sum.positionAxes;
  // With a single column, the components lie along the rows.
  if (sum.columnAxis < 0 && !axes.empty()) {
    componentAxis = axes.back();
    axes = axes.first(axes.size() - 1);
  }
  if (!axes.empty()) x = describeAxis(axes.back(), kernel, operands);
  if (axes.size() > 1) y = describeAxis(axes[axes.size() - 2], kernel, operands);
  // Tiles extend along x, so it must be the long axis of, say, a long sequence of small batches.
  const target::TilingRules& tiling = target.rules.tiling;
  if (!isBlockPacked && x.extent < tiling.defaultPositions && y.extent >= tiling.minLongAxisExtent && !hasTaps())
    std::swap(x, y);
  columnsSharingLeft = countColumnsSharingLeft(kernel, componentAxis);
  depthUnroll_ = chooseDepthUnroll();

  int64_t positionCount = 1;
  uint64_t positionAxes = 0;
  for (const int axis : sum.positionAxes) {
    positionCount *= getSizeHint(shape[axis]);
    positionAxes |= getAxisBit(axis);
  }
  leftIsLarger = positionCount > getSizeHint(shape[componentAxis]) * x.taps * y.taps;
  const std::vector<Expr> leftLoads = findLoads(sum.getLeft());
  for (const Expr& load : leftLoads) {
    if (dependsOnReducedAxis(load) && (load->axes & positionAxes) == positionAxes)
      leftQuadLaneAxis = findQuadLaneAxis(load, operands);
  }
  leftIsComputed = getIntrinsic(sum.getLeft()) != Intrinsic::OperandLoad && !hasTaps();
  const auto readsTensor = [&](const Expr& load) { return operands[load->slot].layout.has_value(); };
  epilogueReadsTensor_ = std::ranges::any_of(findLoads(kernel.body), readsTensor);
  const std::vector<Expr> rightLoads = findLoads(sum.getRight());
  rightIsConstant = std::ranges::none_of(rightLoads, readsTensor);
  rightIsTransposed_ = sum.columnAxis >= 0 && std::ranges::any_of(rightLoads, [&](const Expr& load) {
                         const std::optional<texture::Layout>& layout = operands[load->slot].layout;
                         return layout && !readsWholeTexels(load, *layout, {{sum.columnAxis, 4}});
                       });
  if (rightIsConstant) describeNarrowWeights(operands);
  // A Concat's inputs are consumed one by one.
  extraLeftTexelCount_ =
      sum.getLeft().op() == Op::Select && leftIsComputed ? 1 : std::max<int64_t>(std::ssize(leftLoads) - 1, 0);
  if (!rightLoads.empty()) rightQuadLaneAxis = findQuadLaneAxis(rightLoads.back(), operands);
  const bool readsQuads = leftQuadLaneAxis >= 0;
  const bool overridesExcludeQuads = target.overrides.uniformWeights == 1 || target.overrides.columns > 1;
  mayUseQuads = target.rules.quads.maxAccumulators > 0 && sum.columnAxis >= 0 && !overridesExcludeQuads &&
                !isBlockPacked && isFloat(sum.term.type());
  usesQuads = mayUseQuads && prefersQuads(readsQuads && !rightIsConstant ? 1 : positionCount, readsQuads, target);
}

void ContractionInfo::describeNarrowWeights(std::span<const Operand> operands) {
  const std::vector<Expr> loads = findLoads(sum.getRight());
  if (loads.empty()) return;
  const Expr weights =
      std::ranges::max(loads, {}, [&](const Expr& load) { return product(operands[load->slot].shape).value(); });
  if (!isFloat(weights.type())) weightsPerWord_ = 32 / operands[weights->slot].elementBits;
  parameterCount_ = std::ssize(loads) - 1;
  blockParameterCount_ = std::max<int64_t>(std::ranges::count_if(loads, dependsOnReducedAxis) - 1, 0);
}

int ContractionInfo::chooseDepthUnroll() const {
  const ir::Dim depth = sum.extents.back();
  if (isBlockPacked) return 2;
  if (!depth.isDynamic() && depth < 4) return static_cast<int>(depth);
  const target::CodeLimits& limits = target_.rules.code;
  const int texels = hasTaps()                                  ? target_.overrides.unroll.value_or(1)
                     : sum.contraction == ir::Contraction::Conv ? limits.pointwiseConvUnroll
                                                                : limits.matMulUnroll;
  return depth.isMultipleOf(4 * texels) ? 4 * texels : 4;
}

std::vector<int> ContractionInfo::chooseUnroll(const TileCandidate& candidate) const {
  const target::CodeLimits& limits = target_.rules.code;
  const int accumulators = candidate.getAccumulatorCount();
  std::vector<int> unroll(sum.extents.size(), 1);
  unroll.back() = depthUnroll_;
  if (usesQuads && depthUnroll_ >= 4 && !hasTaps() && !target_.overrides.unroll) {
    // Fewer accumulators leave registers for more fetches in flight.
    unroll.back() =
        std::clamp(limits.maxQuadTermsPerIteration / static_cast<int>(std::bit_ceil<unsigned>(accumulators)),
                   kComponentsPerTexel, kComponentsPerTexel * limits.maxQuadUnroll);
    while (unroll.back() > 4 && getDepth() < int64_t{unroll.back()} * candidate.quadSlices * candidate.slices)
      unroll.back() /= 2;
  }

  // Unrolled taps let adjacent outputs share their fetches.
  const int64_t maxTerms = limits.maxUnrolledTerms / std::max(accumulators, limits.minAccumulatorsForUnroll);
  int64_t terms = unroll.back();
  int unrolledAxes = 0;
  for (const PositionAxis* axis : {&x, &y}) {
    if (axis->tapAxis < 0 || sum.extents[axis->tapAxis].isDynamic() || terms * axis->taps > maxTerms) continue;
    if (++unrolledAxes > limits.maxUnrolledTapAxes) break;
    if (axis == &x && !fitsRegisters(candidate, static_cast<int>(x.taps))) break;
    unroll[axis->tapAxis] = static_cast<int>(axis->taps);
    terms *= axis->taps;
  }
  return unroll;
}

bool ContractionInfo::shouldPrefetch(const TileCandidate& candidate) const {
  const target::QuadRules& rules = target_.rules.quads;
  return rules.maxPrefetchedTexels > 0 && candidate.getAccumulatorCount() >= rules.minPrefetchAccumulators &&
         !hasTaps() && !leftIsComputed && getDepth() >= int64_t{rules.minPrefetchDepth} * candidate.slices;
}

int64_t ContractionInfo::countIterations(const TileCandidate& candidate) const {
  std::vector<int> strides = chooseUnroll(candidate);
  strides.back() *= std::max(candidate.quadSlices, 1);
  int64_t count = 1;
  for (size_t axis = 0; axis < strides.size(); ++axis) count *= divideUp(getSizeHint(sum.extents[axis]), strides[axis]);
  return count;
}

texture::Tiling ContractionInfo::makeTiling(const TileCandidate& candidate) const {
  texture::Tiling tiling = texture::Tiling::makeRowMajor(componentAxis, shape.size());
  if (isBlockPacked) tiling.components[componentAxis] = tiling.components[x.axis] = 2;
  tiling.tile[componentAxis] = candidate.columns;
  if (x.axis >= 0) tiling.tile[x.axis] = candidate.width;
  if (y.axis >= 0) tiling.tile[y.axis] = candidate.height;
  if (candidate.quadSlices > 0) {
    tiling.quadLanes.assign(shape.size(), 1);
    tiling.quadLanes[componentAxis] = candidate.replicatesInQuad ? 1 : 4;
  }
  return tiling;
}

TileWork ContractionInfo::countWork(const TileCandidate& candidate) const {
  const texture::Tiling tiling = makeTiling(candidate);
  const std::vector<int> unroll = chooseUnroll(candidate);
  const int accumulators = candidate.getAccumulatorCount();
  const int columns = tiling.components[componentAxis] * accumulators / (candidate.width * candidate.height);
  const int width = x.axis < 0 ? 1 : tiling.getTileExtent(x.axis);
  const int depth = unroll.back();
  const int xTaps = x.tapAxis < 0 ? 1 : unroll[x.tapAxis];
  const int yTaps = y.tapAxis < 0 ? 1 : unroll[y.tapAxis];
  const double taps = xTaps * yTaps;
  const auto inputPositions =
      static_cast<double>(countInputPositions(x, width, xTaps) * countInputPositions(y, candidate.height, yTaps));
  const auto positionsAdvanced = static_cast<double>(width * x.stride * candidate.height * y.stride);
  const double leftTexels = isBlockPacked ? 0.5 : std::ceil(depth * std::ceil(1.0 * columns / columnsSharingLeft) / 4);
  const double rightTexels = sum.columnAxis < 0 ? std::ceil(depth / 4.0) : columns * depth / 4.0;
  // Extracting a packed weight takes a mask and a subtraction.
  const int64_t operationsPerWeight = parameterCount_ + (weightsPerWord_ > 1 ? 2 : 0);
  int64_t rowGroups = 1;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (dependsOnAxis(sum.getRight(), axis))
      rowGroups *= divideUp(getSizeHint(shape[axis]), tiling.getTileExtent(axis));
  }
  return {.leftLoads = inputPositions * leftTexels,
          .firstTouchLoads = std::min(inputPositions, positionsAdvanced) * leftTexels,
          .rightLoads = taps * std::ceil(rightTexels / weightsPerWord_) +
                        static_cast<double>(blockParameterCount_ * divideUp(columns, 4)),
          .multiplyAdds = taps * depth * columns * width * candidate.height,
          .decodeOperations = taps * static_cast<double>(depth * columns * operationsPerWeight),
          .iterations = static_cast<double>(divideUp(countIterations(candidate), candidate.slices)),
          .outputTexels = static_cast<double>(tiling.getLayerCount()),
          .accumulators = static_cast<double>(accumulators),
          .tiles = static_cast<double>(estimateTileCount(shape, tiling)),
          .rowGroups = static_cast<double>(rowGroups)};
}

plan::LoopWork ContractionInfo::countLoopWork(const TileCandidate& candidate) const {
  const TileWork work = countWork(candidate);
  const double iterations = work.tiles * (candidate.quadSlices > 0 ? 4 : 1) * candidate.slices * work.iterations;
  return {.multiplyAdds = std::llround(iterations * work.multiplyAdds),
          .texelLoads = std::llround(iterations * (work.leftLoads + work.rightLoads)),
          .isDense = !dependsOnAxis(sum.getLeft(), sum.columnAxis)};
}

bool ContractionInfo::fitsTarget(const TileCandidate& candidate) const {
  if (candidate.getAccumulatorCount() > 1 && !fitsRegisters(candidate, 1)) return false;
  return !candidate.uniformWeights || fitsUniformBlock(candidate);
}

// One texel of depth multiplies four texels of weights by a texel of each position. Whichever are fewer stay live.
bool ContractionInfo::isWeightStationary(const TileCandidate& candidate) const {
  const int positions = candidate.width * candidate.height;
  return positions > kComponentsPerTexel && candidate.getAccumulatorCount() == positions && !isBlockPacked &&
         !hasTaps() && !leftIsComputed && !rightIsTransposed_ && weightsPerWord_ == 1 && parameterCount_ == 0 &&
         columnsSharingLeft >= kComponentsPerTexel &&
         countLeftAddresses(candidate, 1) <= target_.rules.code.maxStationaryAddresses;
}

// The positions within one tile of the source share an address, if they are known to be in it. Transposing the right
// operand takes temporaries that cancel this saving.
int64_t ContractionInfo::countLeftAddresses(const TileCandidate& candidate, int unrolledXTaps) const {
  if (hasTaps() || rightIsTransposed_) return countInputPositions(x, candidate.width, unrolledXTaps) * candidate.height;
  const auto countAlong = [](const PositionAxis& axis, int outputCount) {
    const int64_t sourceTileCount = divideUp(outputCount * axis.stride, axis.sourceTile);
    return startsAtSourceTile(axis, outputCount) ? std::min<int64_t>(sourceTileCount, outputCount) : outputCount;
  };
  return countAlong(x, candidate.width) * countAlong(y, candidate.height);
}

// By default the terms are ordered by depth, then by texel. So the left operand of every position stays live through a
// texel of depth, and the weights of every column through one element.
int64_t ContractionInfo::countRegisters(const TileCandidate& candidate, int unrolledXTaps) const {
  const int positions = candidate.width * candidate.height;
  const int columnTexels = candidate.getAccumulatorCount() / positions;
  const bool holdsWeights = isWeightStationary(candidate);
  const int64_t leftTexels =
      (holdsWeights ? 1 : countInputPositions(x, candidate.width, unrolledXTaps) * candidate.height) *
          divideUp(columnTexels * kComponentsPerTexel, std::max(columnsSharingLeft, kComponentsPerTexel)) +
      extraLeftTexelCount_;
  // A right operand that is no constant has a layout of its own, whose addresses take about a texel's registers.
  const int rightTexels =
      (holdsWeights || rightIsTransposed_ ? kComponentsPerTexel : 1) * columnTexels + (rightIsConstant ? 0 : 1);
  // Packed words stay live beside the weights that they yield, as do the constants that extract those.
  const int64_t decodeTexels = parameterCount_ * columnTexels + (weightsPerWord_ > 1 ? columnTexels + 1 : 0);
  // An integer multiply-add is not fused, so its product takes registers too.
  const int productTexels = isFloat(sum.term.type()) ? 0 : columnTexels;
  return target_.rules.code.countRegisters(
      candidate.getAccumulatorCount() + leftTexels + rightTexels + decodeTexels + productTexels,
      countLeftAddresses(candidate, unrolledXTaps) + (epilogueReadsTensor_ ? 1 : 0));
}

bool ContractionInfo::fitsRegisters(const TileCandidate& candidate, int unrolledXTaps) const {
  const std::optional<int> maxRegisters = target_.rules.code.maxTileRegisters;
  return !maxRegisters || countRegisters(candidate, unrolledXTaps) <= *maxRegisters;
}

bool ContractionInfo::needsSerialFetches(const TileCandidate& candidate) const {
  const std::optional<int> maxRegisters = target_.rules.code.maxPipelinedTileRegisters;
  return maxRegisters && countRegisters(candidate, 1) > *maxRegisters;
}

bool ContractionInfo::fitsUniformBlock(const TileCandidate& candidate) const {
  if (!hasPlainWeights || columnsSharingLeft == 1 || product(sum.extents).isDynamic()) return false;
  const std::vector<int> unroll = chooseUnroll(candidate);
  const int64_t iterations = countIterations(candidate);
  if (iterations > target_.rules.code.maxLoopIterations) return false;
  if (candidate.slices > 1 && !sum.extents.back().isMultipleOf(int64_t{2} * candidate.slices * unroll.back()))
    return false;
  int64_t bytes = int64_t{candidate.columns} * (isBlockPacked ? 8 : 16) * iterations / candidate.slices;
  for (const int elements : unroll) bytes *= elements;
  return makeTiling(candidate).getComponentAxis() == componentAxis &&
         ir::roundUp(bytes, target_.capabilities.uniformOffsetAlignment) <= target_.capabilities.maxUniformBlockBytes;
}

}  // namespace texelrt::compiler
