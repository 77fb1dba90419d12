#include "compiler/codegen/tile_emitter.h"

#include <fmt/core.h>

#include <numeric>
#include <ranges>

#include "compiler/dequantization.h"
#include "ir/rewrite.h"
#include "shader/components.h"

namespace texelrt::compiler {

using ir::Dim;
using ir::Expr;
using ir::Op;
using shader::broadcastToTexel;
using shader::makeOperation;

namespace {

shader::Binding makeBinding(std::string name, const texture::Layout& layout, DataType type) {
  const bool isBlock = layout.getKind() == texture::StorageKind::UniformBlock;
  return {std::move(name),
          layout.getKind(),
          layout.getFormat(),
          texture::getComponentType(type),
          layout.getComponentCount(),
          isBlock ? layout.getRowGroupPitch().value() * layout.getTiling().getLayerCount() : 0};
}

shader::Shader addBindings(shader::Shader header, const ScheduledKernel& scheduled) {
  const Kernel& kernel = scheduled.kernel;
  std::vector<std::string> names;
  std::vector<DataType> types(scheduled.operands.size());
  for (size_t slot = 0; slot < types.size(); ++slot) names.push_back("source" + std::to_string(slot));
  for (const Expr& load : kernel.findLoads()) types[load->slot] = load.type();
  if (const Reduction* sum = kernel.findContraction()) {
    const bool isConv = sum->contraction == ir::Contraction::Conv;
    if (const auto loads = findLoads(sum->getLeft()); !loads.empty())
      names[loads.back()->slot] = isConv ? "activations" : "left";
    if (const auto loads = findLoads(sum->getRight()); !loads.empty())
      names[loads.back()->slot] = isConv ? "weights" : "right";
  }
  for (size_t slot = 0; slot < types.size(); ++slot) {
    const size_t parts = scheduled.operands[slot].getPartCount();
    for (size_t part = 0; part < parts; ++part) {
      header.interface.inputs.push_back(makeBinding(names[slot] + (parts > 1 ? "Part" + std::to_string(part) : ""),
                                                    scheduled.operands[slot], types[slot]));
    }
  }
  header.interface.output = makeBinding("result", scheduled.output, kernel.body.type());
  return header;
}

// Padding components are undefined and may be NaN. Both operands of a product are masked, since 0 × NaN is NaN.
Expr applyMask(const Expr& value, const Expr& isValid, const Expr& otherwise) {
  if (value->componentCount == 1) return makeOperation(Op::Select, value.type(), {isValid, value, otherwise});
  return makeOperation(Op::Select, value.type(), {isValid, value, broadcastToTexel(otherwise)});
}

}  // namespace

struct TileEmitter::ReductionLoop {
  const Reduction& reduction;
  std::span<const TexelIndex> texels;
  ir::Index slices;  ///< This invocation's, along each axis.
  Expr quadSlice;
  Expr identity;
  std::vector<Expr> accumulators{};
  /// For a float Min or Max: the sum of absolute values, which is NaN if any term is. That propagates NaN far more
  /// cheaply than testing each term.
  std::vector<Expr> absSums{};

  /// The loop iteration that is being emitted along each reduced axis.
  struct Iteration {
    Expr start;
    int length;
    int inBoundsLength;  ///< Later elements may lie beyond the extent, and are masked.
    int quadSlices;      ///< Quad lanes among which the iteration's texels are interleaved.
  };
  std::vector<Iteration> iterations{};

  std::optional<Dequantization> dequantization = matchDequantization(reduction);
  /// For each texel, consecutive terms that share a scale, or have none, and have not yet been accumulated.
  struct BlockSum {
    Expr sum;
    Expr scale;
  };
  std::vector<BlockSum> blockSums = std::vector<BlockSum>(texels.size());
};

TileEmitter::TileEmitter(const ScheduledKernel& scheduled, shader::Shader header, const Target& target)
    : scheduled_(scheduled),
      rules_(target.rules),
      groupsTerms_(!header.halfInputs.empty()),
      builder_(addBindings(std::move(header), scheduled)),
      vectorizer_(scheduled.operands) {
  if (scheduled.schedule.hasSerialFetches) builder_.serializeFetches();
}

std::vector<TexelIndex> TileEmitter::getTexelIndices(const ir::Index& tile, const Expr& quadLane) const {
  std::vector<TexelIndex> texels;
  for (int layer = 0; layer < scheduled_.output.getTiling().getLayerCount(); ++layer)
    texels.push_back(getTexelIndex(scheduled_.output, tile, layer, quadLane));
  return texels;
}

std::vector<Expr> TileEmitter::emitReduction(const Reduction& reduction, std::span<const TexelIndex> texels,
                                             const Expr& slice, const Expr& quadSlice) {
  const std::vector<int>& slices = scheduled_.schedule.slices;
  ReductionLoop loop{reduction, texels, unflatten(slice, ir::Dims(slices.begin(), slices.end())), quadSlice,
                     getIdentity(reduction.combiner, texture::getComponentType(reduction.term.type()))};
  constexpr std::array kNames = {"sum", "product", "runningMin", "runningMax"};
  const std::string name = kNames.at(static_cast<size_t>(reduction.combiner));
  for (size_t i = 0; i < texels.size(); ++i)
    loop.accumulators.push_back(builder_.declareVariable(name + std::to_string(i), broadcastToTexel(loop.identity)));
  const bool isMax = reduction.combiner == ir::Combiner::Max;
  if (isFloat(loop.identity.type()) && (isMax || reduction.combiner == ir::Combiner::Min)) {
    for (size_t i = 0; i < texels.size(); ++i)
      loop.absSums.push_back(builder_.declareVariable("absSum" + std::to_string(i), broadcastToTexel(0.0)));
  }
  emitLoops(loop, 0);
  std::vector<Expr> results;
  for (size_t i = 0; i < texels.size(); ++i) {
    Expr total = loop.accumulators[i];
    if (!loop.absSums.empty()) {
      const Expr identityOrNaN =
          makeOperation(isMax ? Op::Min : Op::Max, total.type(), {loop.absSums[i], loop.identity});
      total = shader::combineTexels(reduction.combiner, total, identityOrNaN);
    }
    results.push_back(builder_.declareConstant("total" + std::to_string(i), total));
  }
  return results;
}

// What depends on a copy that is declared in the innermost loop is not hoisted out of it, and holds no register.
void TileEmitter::redeclareOuterCounters(ReductionLoop& loop) {
  for (ReductionLoop::Iteration& iteration : loop.iterations | std::views::take(loop.iterations.size() - 1)) {
    iteration.start = ir::Rewriter([&](const Expr& x) {
      return shader::getIntrinsic(x) == shader::Intrinsic::Variable ? builder_.declareConstant("offset", x) : x;
    })(iteration.start);
  }
}

void TileEmitter::emitLoops(ReductionLoop& loop, size_t axis) {
  const ir::Dims& extents = loop.reduction.extents;
  if (axis == extents.size()) {
    ir::Index point;
    ReductionLoop innermost = loop;
    if (rules_.code.recomputesTapAddresses) redeclareOuterCounters(innermost);
    emitTerms(innermost, 0, point, ir::boolean(true));
    for (size_t i = 0; i < loop.texels.size(); ++i) emitBlockSum(innermost, i);
    return;
  }
  const Dim extent = extents[axis];
  const int unroll = scheduled_.schedule.unroll[axis];
  const int slices = scheduled_.schedule.slices[axis];
  const int quadSlices = scheduled_.schedule.getQuadSlices(axis);
  const int stride = unroll * quadSlices;
  const auto emitIteration = [&](const Expr& iteration, int length, int inBoundsLength) {
    loop.iterations.push_back(
        {iteration * stride + (quadSlices > 1 ? loop.quadSlice * 4 : Expr(0)), length, inBoundsLength, quadSlices});
    emitLoops(loop, axis + 1);
    loop.iterations.pop_back();
  };
  // With an unroll factor of 2, masking every iteration is cheaper than a remainder block. Larger factors get one.
  const bool isDivisible = extent.isMultipleOf(stride);
  const bool masksEachIteration = !isDivisible && unroll == 2;
  const Dim iterationCount = masksEachIteration ? ceilDiv(extent, unroll) : extent / stride;
  const Expr& slice = loop.slices[axis];
  Expr tripCount = iterationCount.isMultipleOf(slices) ? Expr(iterationCount / slices)
                                                       : (Expr(iterationCount + (slices - 1)) - slice) / slices;
  // Drivers unroll a loop with a constant trip count, and a long one then overflows the instruction cache.
  const std::vector<int>& unrolls = scheduled_.schedule.unroll;
  const int64_t termCount = std::accumulate(unrolls.begin(), unrolls.end(), std::ssize(loop.texels), std::multiplies());
  if (const int64_t count = tripCount.asInteger().value_or(0);
      count > 1 && count * termCount > rules_.code.maxDriverUnrolledTerms) {
    if (!rules_.code.parameterizesIndices)
      builder_.emitComment(fmt::format("{} iterations of {}; a uniform trip count prevents unrolling", count, unroll));
    tripCount = Dim::makeDynamic(count, count, combineHash(axis, count));
  }
  builder_.emitLoop(axis + 1 == extents.size() ? "k" : "tap", tripCount, ceilDiv(iterationCount, slices),
                    [&](const Expr& iteration) {
                      emitIteration(iteration * slices + slice, unroll, masksEachIteration ? 1 : unroll);
                    });
  if (scheduled_.schedule.prefetches && axis + 1 == extents.size())
    builder_.prefetchInLastLoop(rules_.quads.maxPrefetchedTexels);
  if (isDivisible || masksEachIteration) return;
  builder_.emitIf(equal(slice, slices - 1), [&] {
    const int runLength = quadSlices > 1 ? 4 : 1;
    const int remainder = extent.isDynamic() ? stride - 1 : static_cast<int>(extent % stride);
    emitIteration(iterationCount, static_cast<int>(divideUp(remainder, runLength * quadSlices)) * runLength,
                  extent.isDynamic() ? 0 : remainder / (runLength * quadSlices) * runLength);
  });
}

void TileEmitter::emitTerms(ReductionLoop& loop, size_t axis, ir::Index& point, const Expr& isValid) {
  const Reduction& reduction = loop.reduction;
  if (scheduled_.schedule.isWeightStationary && axis + 1 == loop.iterations.size() && loop.texels.size() > 1) {
    for (size_t i = 0; i < loop.texels.size(); ++i) {
      ReductionLoop single = loop;
      single.texels = loop.texels.subspan(i, 1);
      single.accumulators = {loop.accumulators[i]};
      emitTerms(single, axis, point, isValid);
    }
    return;
  }
  if (axis < loop.iterations.size()) {
    const ReductionLoop::Iteration iteration = loop.iterations[axis];
    for (int offset = 0; offset < iteration.length; ++offset) {
      point.push_back(iteration.start + (offset / 4 * 4 * iteration.quadSlices + offset % 4));
      emitTerms(loop, axis + 1, point,
                offset < iteration.inBoundsLength ? isValid : isValid && point.back() < reduction.extents[axis]);
      point.pop_back();
      const bool endsTexel = offset % 4 == 3 || offset + 1 == iteration.length;
      if (!groupsTerms_ || axis + 1 < loop.iterations.size() || !endsTexel) continue;
      for (size_t i = 0; i < loop.texels.size(); ++i) emitBlockSum(loop, i);
    }
    return;
  }
  if (isValid.asInteger() == 0) return;
  for (size_t i = 0; i < loop.texels.size(); ++i) {
    if (loop.dequantization && isValid.op() == Op::Literal) {
      emitDequantizedTerm(loop, i, point);
      continue;
    }
    const auto vectorize = [&](const Expr& expr) { return vectorizer_.vectorize(expr, loop.texels[i], point); };
    Expr term;
    if (isValid.op() == Op::Literal) {
      term = vectorize(reduction.term);
    } else if (reduction.contraction != ir::Contraction::None && isFloat(reduction.term.type())) {
      term = makeOperation(Op::Mul, reduction.term.type(),
                           {applyMask(vectorize(reduction.getLeft()), isValid, 0.0),
                            applyMask(vectorize(reduction.getRight()), isValid, 0.0)});
    } else {
      term = applyMask(vectorize(reduction.term), isValid, loop.identity);
    }
    if (groupsTerms_) {
      Expr& sum = loop.blockSums[i].sum;
      sum = sum.isDefined() ? makeOperation(Op::Add, term.type(), {sum, term}) : term;
      continue;
    }
    const Expr& accumulator = loop.accumulators[i];
    if (loop.absSums.empty()) {
      builder_.emitAssignment(accumulator, shader::combineTexels(reduction.combiner, accumulator, term));
      continue;
    }
    const DataType type = accumulator.type();
    const Op op = reduction.combiner == ir::Combiner::Max ? Op::Max : Op::Min;
    builder_.emitAssignment(accumulator, makeOperation(op, type, {accumulator, term}, shader::kNative));
    builder_.emitAssignment(loop.absSums[i],
                            makeOperation(Op::Add, type, {loop.absSums[i], makeOperation(Op::Abs, type, {term})}));
  }
}

// Positions share the scaled weights. A tile of one position instead scales the sum over a block, once.
void TileEmitter::emitDequantizedTerm(ReductionLoop& loop, size_t texel, const ir::Index& point) {
  const auto& [integers, scale] = loop.dequantization.value();
  const auto vectorize = [&](const Expr& expr) { return vectorizer_.vectorize(expr, loop.texels[texel], point); };
  const auto multiply = [](const Expr& a, const Expr& b) { return makeOperation(Op::Mul, a.type(), {a, b}); };
  const auto add = [](const Expr& a, const Expr& b) { return makeOperation(Op::Add, a.type(), {a, b}); };
  const Expr left = vectorize(loop.reduction.getLeft());
  const Expr weights = vectorizer_.vectorizeIntegers(integers, loop.texels[texel], point);
  const bool sharesWeights = std::ranges::any_of(
      loop.reduction.positionAxes, [&](int axis) { return scheduled_.output.getTiling().getTileExtent(axis) > 1; });
  if (!scale.isDefined() || sharesWeights) {
    const Expr term = multiply(left, scale.isDefined() ? multiply(weights, vectorize(scale)) : weights);
    return builder_.emitAssignment(loop.accumulators[texel], add(loop.accumulators[texel], term));
  }
  ReductionLoop::BlockSum& block = loop.blockSums[texel];
  const Expr blockScale = vectorize(scale);
  if (block.sum.isDefined() && !block.scale.equals(blockScale)) emitBlockSum(loop, texel);
  block = {block.sum.isDefined() ? add(block.sum, multiply(left, weights)) : multiply(left, weights), blockScale};
}

void TileEmitter::emitBlockSum(ReductionLoop& loop, size_t texel) {
  const auto [sum, scale] = std::exchange(loop.blockSums[texel], {});
  if (!sum.isDefined()) return;
  const Expr& accumulator = loop.accumulators[texel];
  const Expr term = scale.isDefined() ? makeOperation(Op::Mul, sum.type(), {sum, scale}) : sum;
  builder_.emitAssignment(accumulator, shader::combineTexels(ir::Combiner::Sum, accumulator, term));
}

Expr TileEmitter::computeStoredValue(const TexelIndex& texel) {
  Expr body = scheduled_.kernel.body;
  if (body.type() == DataType::Bool) body = cast(body, DataType::Int32);
  if (getTexelBytes(scheduled_.output.getFormat()) == 8) body = cast(cast(body, DataType::Float16), DataType::Float32);
  return broadcastToTexel(vectorizer_.vectorize(body, texel));
}

}  // namespace texelrt::compiler
