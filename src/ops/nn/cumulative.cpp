#include "ops/nn/families.h"
#include "ops/nn/support.h"

namespace texelrt::ops {
namespace {

constexpr int64_t kMaxDirectScanLength = 128;
constexpr int64_t kScanBlockSize = 16;

/// A prefix scan. A long axis is scanned in blocks, and each block starts from the exclusive scan of the block totals.
Value computePrefixScan(Graph& graph, Value x, int axis, Combiner combiner, bool exclusive) {
  const Dim length = x.dim(axis);
  const auto term = [&](const Index& i, const Expr& index, const Expr& end) {
    return select(index < end, x.at(replaceAt(i, axis, index)), getIdentity(combiner, x.type()));
  };
  const auto getEnd = [&](const Index& i) { return exclusive ? i[axis] : i[axis] + 1; };
  if (isBelowThreshold(length, kMaxDirectScanLength)) {
    return graph.reduce(x.shape(), {length}, combiner,
                        [&](const Index& i, const Index& k) { return term(i, k[0], getEnd(i)); });
  }
  const Value totals =
      graph.reduce(replaceAt(x.shape(), axis, ceilDiv(length, kScanBlockSize)), {kScanBlockSize}, combiner,
                   [&](const Index& i, const Index& k) { return term(i, i[axis] * kScanBlockSize + k[0], length); });
  const Value blockPrefixes = computePrefixScan(graph, totals, axis, combiner, true);
  const Value prefixesInBlock =
      graph.reduce(x.shape(), {kScanBlockSize}, combiner, [&](const Index& i, const Index& k) {
        return term(i, i[axis] / kScanBlockSize * kScanBlockSize + k[0], getEnd(i));
      });
  return graph.map(x.shape(), [&](const Index& i) {
    return combine(combiner, blockPrefixes.at(replaceAt(i, axis, i[axis] / kScanBlockSize)), prefixesInBlock.at(i));
  });
}

template <Combiner kCombiner>
Value lowerCumulative(Context& c) {
  const Value x = requireNumeric(c.getInput(0), "input 0");
  const int axis = normalizeAxis(c.resolveDim(c.getInput(1)), x.rank());
  const bool reverse = c.readBool("reverse");
  const auto applyDirection = [&](Value y) {
    return reverse ? slice(c.graph, y, axis, x.dim(axis) - 1, x.dim(axis), -1) : y;
  };
  return applyDirection(computePrefixScan(c.graph, applyDirection(x), axis, kCombiner, c.readBool("exclusive")));
}

/// Each step combines kScanBlockSize partial results at a growing stride, shifted by their maximum. One shift for the
/// whole axis would underflow the prefixes before a large element.
Value lowerLogCumSumExp(Context& c) {
  Value y = requireFloat(c.getInput(0), "X");
  const int axis = normalizeAxis(c.readInt("axis", 0), y.rank());
  for (int64_t stride = 1; stride < y.dim(axis); stride *= kScanBlockSize) {
    const auto loadPartial = [&](const Index& i, const Index& k) {
      const Expr index = i[axis] - k[0] * makeIterationDim(stride);
      return select(index >= 0, y.at(replaceAt(i, axis, index)), ir::lowest(y.type()));
    };
    const Value maxima = c.graph.reduce(y.shape(), {kScanBlockSize}, Combiner::Max, loadPartial);
    const Value sums = c.graph.reduce(y.shape(), {kScanBlockSize}, Combiner::Sum, [&](const Index& i, const Index& k) {
      return exp(loadPartial(i, k) - maxima.at(i));
    });
    y = mapElementwise(c.graph, maxima, sums, [](const Expr& shift, const Expr& sum) {
      return select(abs(shift) < ir::highest(shift.type()), shift + log(sum), shift);
    });
  }
  return y;
}

}  // namespace

Family getCumulativeFamily() {
  static constexpr Operator kOperators[] = {
      {"CumProd", 26, 2, "exclusive reverse", lowerCumulative<Combiner::Product>},
      {"CumSum", 11, 2, "exclusive reverse", lowerCumulative<Combiner::Sum>},
      {"LogCumSumExp", 29, 1, "axis", lowerLogCumSumExp},
  };
  return {"Cumulative operators", kOperators};
}

}  // namespace texelrt::ops
