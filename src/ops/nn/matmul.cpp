#include "ops/nn/matmul.h"

#include <cmath>

#include "ops/nn/families.h"

namespace texelrt::ops {

Value multiplyMatrices(Graph& graph, Value a, Value b) {
  requireSameType(requireNumeric(a, "A"), b);
  requireMinRank(a, 1, "A");
  requireMinRank(b, 1, "B");
  if (a.dim(-1) != b.dim(b.rank() == 1 ? 0 : -2)) {
    failInvalid("cannot multiply shapes {} and {}: the inner dimensions differ", toString(a.shape()),
                toString(b.shape()));
  }
  if (b.rank() == 1) {
    const Value columns = multiplyMatrices(graph, a, unsqueeze(graph, b, 1));
    return take(graph, columns, columns.rank() - 1, 0);
  }
  if (a.rank() == 1) return take(graph, multiplyMatrices(graph, unsqueeze(graph, a, 0), b), b.rank() - 2, 0);

  const Dims batch = broadcastShapes(sliceList(a.shape(), 0, a.rank() - 2), sliceList(b.shape(), 0, b.rank() - 2));
  const int row = static_cast<int>(batch.size());
  const Dim inner = a.dim(-1).isDynamic() ? b.dim(-2) : a.dim(-1);
  return graph.contract(
      ir::Contraction::MatMul, joinLists(batch, {a.dim(-2), b.dim(-1)}), {inner},
      [&](const Index& i, const Index& k) { return a.broadcastAt(replaceAt(i, row + 1, k[0])); },
      [&](const Index& i, const Index& k) { return b.broadcastAt(replaceAt(i, row, k[0])); });
}

Value transposeMatrices(Graph& graph, Value x) { return moveAxis(graph, x, x.rank() - 2, x.rank() - 1); }

Value lowerGemm(Context& c) {
  Graph& graph = c.graph;
  const double alpha = c.readFloat("alpha", 1.0), beta = c.readFloat("beta", 1.0);
  c.ignoreAttributes({"broadcast"});
  const auto getMatrix = [&](int inputIndex, std::string_view operandName, bool transposed) {
    const Value matrix = c.getInput(inputIndex);
    if (inputIndex == 1 || c.getOpset() < 29) requireRank(matrix, 2, operandName);
    return transposed && matrix.rank() > 1 ? transposeMatrices(graph, matrix) : matrix;
  };
  const Value a = getMatrix(0, "A", c.readBool("transA")), b = getMatrix(1, "B", c.readBool("transB"));
  const Value y = multiplyMatrices(graph, a, b);
  const Value bias = c.hasInput(2) && beta != 0 ? expand(graph, c.getInput(2), y.shape()) : Value();
  if (bias) requireSameType(y, bias);

  const auto isSmallInteger = [](double value) { return value == std::trunc(value) && std::abs(value) < 1e9; };
  const DataType type =
      isFloat(y.type()) || (isSmallInteger(alpha) && isSmallInteger(beta)) ? y.type() : DataType::Float64;
  const auto applyScale = [&](const Expr& x, double scale) {
    return scale == 1 ? cast(x, type) : cast(x, type) * ir::literal(type, scale);
  };
  return graph.map(y.shape(), [&](const Index& i) {
    const Expr result = applyScale(y.at(i), alpha);
    return cast(bias ? result + applyScale(bias.at(i), beta) : result, y.type());
  });
}

namespace {

Value lowerMatMul(Context& c) { return multiplyMatrices(c.graph, c.getInput(0), c.getInput(1)); }

Value lowerGroupedMatMul(Context& c) {
  Graph& graph = c.graph;
  const Value x = requireRank(requireFloat(c.getInput(0), "input"), 2, "input");
  Value weights = requireRank(c.getInput(1), 3, "weights");
  if (c.readBool("transB")) weights = transposeMatrices(graph, weights);
  requireSameType(x, requireShape(weights, replaceAt(weights.shape(), 1, x.dim(1)), "weights"));
  const Value indices = requireRank(c.getInput(2), 2, "group_indices");
  requireShape(indices, {x.dim(0), indices.dim(1)}, "group_indices");
  const Value groups = checkIndices(graph, indices, weights.dim(0), "group_indices");
  const Value y = graph.reduce({x.dim(0), indices.dim(1), weights.dim(2)}, {x.dim(1)}, Combiner::Sum,
                               [&](const Index& i, const Index& k) {
                                 return x.at({i[0], k[0]}) * weights.at({groups.at({i[0], i[1]}), k[0], i[2]});
                               });
  if (!c.hasInput(3)) return y;
  const Value bias = requireShape(c.getInput(3), removeAt(weights.shape(), 1), "bias");
  requireSameType(x, bias);
  return graph.map(y.shape(), [&](const Index& i) { return y.at(i) + bias.at({groups.at({i[0], i[1]}), i[2]}); });
}

Value lowerDet(Context& c) {
  const Value x = requireMinRank(requireFloat(c.getInput(0), "input 0"), 2, "input 0");
  if (x.dim(-1) != x.dim(-2)) failInvalid("input 0 must hold square matrices, not shape {}", toString(x.shape()));
  const Dims batch = sliceList(x.shape(), 0, x.rank() - 2);
  return c.graph.host({x}, x.type(), batch, {ir::HostKernel::Determinant});
}

}  // namespace

Family getMatMulFamily() {
  static constexpr Operator kOperators[] = {
      {"Det", 11, 1, "", lowerDet, "Runs on the host."},
      {"Gemm", 1, 3, "alpha beta broadcast transA transB", lowerGemm},
      {"GroupedMatMul", 29, 4, "transB", lowerGroupedMatMul},
      {"MatMul", 1, 2, "", lowerMatMul},
  };
  return {"Matrices", kOperators};
}

}  // namespace texelrt::ops
