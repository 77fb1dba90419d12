#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

/// The operands that all Reduce operators share.
struct ReductionOperands {
  explicit ReductionOperands(Context& c) : graph(c.graph), x(c.getInput(0)), keepDims(c.readBool("keepdims", true)) {
    const bool emptyMeansAll = !c.readBool("noop_with_empty_axes");
    for (const Dim& axis : c.resolveListOperand("axes", 1).value_or(Dims{}))
      axes.push_back(normalizeAxis(axis, x.rank()));
    if (axes.empty() && emptyMeansAll) axes = makeAxisRange(0, x.rank());
    // Exporters emit duplicate axes, and other runtimes accept them.
    std::ranges::sort(axes);
    axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  }

  Value sumTerms(const UnaryFunction& term) const {
    requireNumeric(x, "input 0");
    return reduceOver(graph, x.shape(), axes, keepDims, Combiner::Sum, [&](const Index& i) { return term(x.at(i)); });
  }

  Graph& graph;
  Value x;
  bool keepDims;
  Axes axes;
};

Expr square(const Expr& x) { return x * x; }

template <Combiner kCombiner>
Value lowerReduction(Context& c) {
  const ReductionOperands operands(c);
  if (kCombiner == Combiner::Sum || kCombiner == Combiner::Product) requireNumeric(operands.x, "input 0");
  return reduceAxes(c.graph, operands.x, operands.axes, operands.keepDims, kCombiner);
}

Value lowerReduceMean(Context& c) {
  const ReductionOperands operands(c);
  return reduceMean(c.graph, requireNumeric(operands.x, "input 0"), operands.axes, operands.keepDims);
}

Value lowerReduceL2(Context& c) {
  return mapElementwise(c.graph, ReductionOperands(c).sumTerms(square),
                        [](const Expr& sum) { return applyAsFloat(sum, ir::sqrt); });
}

Value lowerReduceLogSum(Context& c) {
  return mapElementwise(c.graph, lowerReduction<Combiner::Sum>(c),
                        [](const Expr& sum) { return applyAsFloat(sum, ir::log); });
}

Value lowerReduceLogSumExp(Context& c) {
  const ReductionOperands operands(c);
  const DataType type = requireNumeric(operands.x, "input 0").type();
  const Value x = isFloat(type) ? operands.x : castTo(c.graph, operands.x, DataType::Float64);
  const Value shift = mapElementwise(
      c.graph, reduceAxes(c.graph, x, operands.axes, true, Combiner::Max),
      [](const Expr& largest) { return ir::select(ir::abs(largest) < ir::highest(largest.type()), largest, 0); });
  const Value sum = reduceOver(c.graph, x.shape(), operands.axes, operands.keepDims, Combiner::Sum,
                               [&](const Index& index) { return ir::exp(x.at(index) - shift.broadcastAt(index)); });
  return mapElementwise(c.graph, sum, reshape(c.graph, shift, sum.shape()),
                        [&](const Expr& total, const Expr& offset) { return ir::cast(ir::log(total) + offset, type); });
}

template <Combiner kCombiner>
Value lowerArgExtremum(Context& c) {
  const Value x = requireNumeric(c.getInput(0), "input 0");
  return findExtremumIndex(c.graph, x, normalizeAxis(c.readInt("axis", 0), x.rank()), c.readBool("keepdims", true),
                           kCombiner, c.readBool("select_last_index"));
}

}  // namespace

Family getReductionFamily() {
  static constexpr std::string_view kAttributes = "axes keepdims noop_with_empty_axes";
  static constexpr Operator kOperators[] = {
      {"ArgMax", 1, 1, "axis keepdims select_last_index", lowerArgExtremum<Combiner::Max>},
      {"ArgMin", 1, 1, "axis keepdims select_last_index", lowerArgExtremum<Combiner::Min>},
      {"ReduceL1", 1, 2, kAttributes, [](Context& c) { return ReductionOperands(c).sumTerms(ir::abs); }},
      {"ReduceL2", 1, 2, kAttributes, lowerReduceL2},
      {"ReduceLogSum", 1, 2, kAttributes, lowerReduceLogSum},
      {"ReduceLogSumExp", 1, 2, kAttributes, lowerReduceLogSumExp},
      {"ReduceMax", 1, 2, kAttributes, lowerReduction<Combiner::Max>},
      {"ReduceMean", 1, 2, kAttributes, lowerReduceMean},
      {"ReduceMin", 1, 2, kAttributes, lowerReduction<Combiner::Min>},
      {"ReduceProd", 1, 2, kAttributes, lowerReduction<Combiner::Product>},
      {"ReduceSum", 1, 2, kAttributes, lowerReduction<Combiner::Sum>},
      {"ReduceSumSquare", 1, 2, kAttributes, [](Context& c) { return ReductionOperands(c).sumTerms(square); }},
  };
  return {"Reductions", kOperators};
}

}  // namespace texelrt::ops
