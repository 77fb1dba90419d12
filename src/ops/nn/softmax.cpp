#include "ops/nn/softmax.h"

#include "ops/nn/families.h"

namespace texelrt::ops {
namespace {

/// The sum of `term` of exp(x - shift) over `axes`, which remain with size 1.
Value sumExponentials(Graph& graph, Value x, Value shift, const Axes& axes,
                      const UnaryFunction& term = std::identity()) {
  return reduceOver(graph, x.shape(), axes, true, Combiner::Sum,
                    [&](const Index& i) { return term(exp(x.at(i) - shift.broadcastAt(i))); });
}

Value computeUnmaskedSoftmax(Graph& graph, Value x, const Axes& axes) {
  return computeSoftmax(graph, x, axes, MaskedRows::NaN);
}

Value computeLogSoftmax(Graph& graph, Value x, const Axes& axes) {
  const Value maxima = reduceAxes(graph, x, axes, true, Combiner::Max);
  // Each maximum contributes exactly 1 to the sum, which would absorb small terms and round the log-probability of a
  // dominant class to 0. The two kinds of term are therefore summed separately, and combined by log1p.
  const Value ones = sumExponentials(graph, x, maxima, axes, [](const Expr& term) { return floor(term); });
  const Value fractions = sumExponentials(graph, x, maxima, axes, [](const Expr& term) { return term - floor(term); });
  const Value logSum = mapElementwise(graph, ones, fractions, [](const Expr& count, const Expr& remainder) {
    return apply(Op::Log1p, {(count - 1.0) + remainder});
  });
  return mapElementwise(graph, x, maxima, logSum, [](const Expr& element, const Expr& shift, const Expr& offset) {
    return element - shift - offset;
  });
}

Value computeHardmax(Graph& graph, Value x, const Axes& axes) {
  const int axis = axes.front();
  const size_t end = axes.back() + 1;
  const Dims merged =
      joinLists(joinLists(sliceList(x.shape(), 0, axis), {product(x.shape(), axis, end)}), sliceList(x.shape(), end));
  if (x.size() == 0) return x;
  const Value first = findExtremumIndex(graph, reshape(graph, x, merged), axis, true, Combiner::Max);
  const Value oneHot =
      graph.map(merged, [&](const Index& i) { return cast(equal(i[axis], first.broadcastAt(i)), x.type()); });
  return reshape(graph, oneHot, x.shape());
}

/// Before opset 13, the operator applies to all axes from `axis` on, flattened.
template <Value (*kFunction)(Graph&, Value, const Axes&)>
Value lowerAlongAxis(Context& c) {
  const Value x = requireFloat(c.getInput(0), "input 0");
  const bool flattens = c.getOpset() < 13;
  const int axis = normalizeAxis(c.readInt("axis", flattens ? 1 : -1), x.rank());
  return kFunction(c.graph, x, makeAxisRange(axis, flattens ? x.rank() : axis + 1));
}

Value computeNllLoss(Context& c, Value logProbabilities) {
  Graph& graph = c.graph;
  const std::string_view reduction = c.readEnum("reduction", {"mean", "sum", "none"});
  const Dim classes = logProbabilities.dim(1);
  const Dims shape = removeAt(logProbabilities.shape(), 1);
  const Value rawTargets =
      castTo(graph, requireInteger(requireShape(c.getInput(1), shape, "target"), "target"), DataType::Int64);
  const Value classWeights = c.hasInput(2) ? requireShape(c.getInput(2), {classes}, "weights") : Value();
  if (classWeights) requireSameType(logProbabilities, classWeights);

  const Value isCounted = mapElementwise(graph, rawTargets, [&](const Expr& target) {
    return c.hasAttribute("ignore_index") ? !equal(target, c.readInt("ignore_index")) : ir::boolean(true);
  });
  const Value countedTargets = mapElementwise(
      graph, isCounted, rawTargets, [](const Expr& isKept, const Expr& target) { return select(isKept, target, 0); });
  const Value targets = checkIndices(graph, countedTargets, classes, "target");
  const Value weights = graph.map(shape, [&](const Index& i) {
    return select(isCounted.at(i),
                  classWeights ? classWeights.at({targets.at(i)}) : ir::literal(logProbabilities.type(), 1.0), 0);
  });
  const Value losses = graph.map(shape, [&](const Index& i) {
    return select(isCounted.at(i), -logProbabilities.at(insertAt(i, 1, targets.at(i))) * weights.at(i), 0);
  });
  if (reduction == "none") return losses;
  const auto sumAll = [&](Value x) { return reduceAxes(graph, x, makeAxisRange(0, x.rank()), false, Combiner::Sum); };
  return reduction == "sum" ? sumAll(losses) : mapElementwise(graph, sumAll(losses), sumAll(weights), std::divides());
}

Value getClassScores(Context& c) { return requireMinRank(requireFloat(c.getInput(0), "input 0"), 2, "input 0"); }

Value lowerNegativeLogLikelihoodLoss(Context& c) { return computeNllLoss(c, getClassScores(c)); }

Value lowerSoftmaxCrossEntropyLoss(Context& c) {
  const Value logProbabilities = computeLogSoftmax(c.graph, getClassScores(c), {1});
  c.setOutput(1, logProbabilities);
  return computeNllLoss(c, logProbabilities);
}

}  // namespace

Value computeSoftmax(Graph& graph, Value x, const Axes& axes, MaskedRows maskedRows) {
  const auto zeroIfEqual = [&](const Expr& statistic, const Expr& valueIfMasked, const Expr& result) {
    return maskedRows == MaskedRows::Zero ? select(equal(statistic, valueIfMasked), 0, result) : result;
  };
  const Value shift = mapElementwise(graph, reduceAxes(graph, x, axes, true, Combiner::Max), [&](const Expr& largest) {
    return zeroIfEqual(largest, ir::lowest(x.type()), largest);
  });
  const Value inverseSum = mapElementwise(graph, sumExponentials(graph, x, shift, axes),
                                          [&](const Expr& sum) { return zeroIfEqual(sum, 0, reciprocal(sum)); });
  return mapElementwise(graph, x, shift, inverseSum, [](const Expr& element, const Expr& offset, const Expr& factor) {
    return exp(element - offset) * factor;
  });
}

Family getSoftmaxFamily() {
  static constexpr Operator kOperators[] = {
      {"Hardmax", 1, 1, "axis", lowerAlongAxis<computeHardmax>},
      {"LogSoftmax", 1, 1, "axis", lowerAlongAxis<computeLogSoftmax>},
      {"NegativeLogLikelihoodLoss", 12, 3, "ignore_index reduction", lowerNegativeLogLikelihoodLoss},
      {"Softmax", 1, 1, "axis", lowerAlongAxis<computeUnmaskedSoftmax>},
      {"SoftmaxCrossEntropyLoss", 12, 3, "ignore_index reduction", lowerSoftmaxCrossEntropyLoss},
  };
  return {"Softmax and losses", kOperators};
}

}  // namespace texelrt::ops
