#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

Value flattenTensor(Graph& graph, Value x) { return reshape(graph, x, {x.size()}); }

/// The flat row-major indices at which the Bool tensor `mask` is true.
Value findTrueIndices(Context& c, Value mask) {
  const Value ones = castTo(c.graph, mask, DataType::Int32);
  const Dim count = c.resolveDim(reduceAxes(c.graph, ones, makeAxisRange(0, mask.rank()), false, Combiner::Sum));
  return c.graph.host({mask}, DataType::Int64, {count}, {ir::HostKernel::TruePositions},
                      {0, maxDim(mask.size() - 1, 0)});
}

Value lowerNonZero(Context& c) {
  const Value x = c.getInput(0);
  const Value indices = findTrueIndices(c, castTo(c.graph, x, DataType::Bool));
  return c.graph.map({x.rank(), indices.size()}, [&](const Index& index) {
    Expr coordinate = 0;
    if (indices.size() == 0) return coordinate;
    const Index found = ir::unflatten(indices.at({index[1]}), x.shape());
    for (int axis = 0; axis < x.rank(); ++axis)
      coordinate = ir::select(ir::equal(index[0], axis), found[axis], coordinate);
    return coordinate;
  });
}

/// The input and attribute `axis`, or the flattened input if that attribute is absent.
std::pair<Value, int> readInputAndAxis(Context& c) {
  if (!c.hasAttribute("axis")) return {flattenTensor(c.graph, c.getInput(0)), 0};
  return {c.getInput(0), normalizeAxis(c.readInt("axis"), c.getInput(0).rank())};
}

Value lowerCompress(Context& c) {
  const auto [x, axis] = readInputAndAxis(c);
  Value condition = requireRank(requireType(c.getInput(1), DataType::Bool, "condition"), 1, "condition");
  if (condition.dim(0) > x.dim(axis)) condition = slice(c.graph, condition, 0, 0, x.dim(axis));
  return gatherAlong(c.graph, x, axis, findTrueIndices(c, condition));
}

Value lowerUnique(Context& c) {
  const bool sorted = c.readBool("sorted", true);
  const auto [x, axis] = readInputAndAxis(c);
  const Dim length = x.dim(axis);
  const Value table = c.graph.host({moveAxis(c.graph, x, axis, 0)}, DataType::Int64, {int{ir::kUniqueRowCount}, length},
                                   {ir::HostKernel::Unique, {sorted}}, {0, length});
  const Dim uniqueCount =
      c.resolveDim(c.graph.reduce({}, {length}, Combiner::Sum, [&](const Index&, const Index& group) {
        return ir::cast(table.at({int{ir::kGroupSize}, group[0]}) > 0, DataType::Int32);
      }));
  const auto getRow = [&](int rowIndex, Dim size) {
    return slice(c.graph, take(c.graph, table, 0, rowIndex), 0, 0, size);
  };
  c.setOutput(1, getRow(ir::kFirstSliceOfGroup, uniqueCount));
  c.setOutput(2, getRow(ir::kGroupOfSlice, length));
  c.setOutput(3, getRow(ir::kGroupSize, uniqueCount));
  return gatherAlong(c.graph, x, axis, getRow(ir::kFirstSliceOfGroup, uniqueCount));
}

}  // namespace

Family getSelectionFamily() {
  static constexpr Operator kOperators[] = {
      {"Compress", 9, 2, "axis", lowerCompress, "The indices are computed on the host."},
      {"NonZero", 9, 1, "", lowerNonZero, "The indices are computed on the host."},
      {"Unique", 11, 1, "axis sorted", lowerUnique, "Sorts on the host."},
  };
  return {"Shapes that depend on data", kOperators};
}

}  // namespace texelrt::ops
