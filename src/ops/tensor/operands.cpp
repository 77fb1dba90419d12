#include "ops/tensor/operands.h"

namespace texelrt::ops {

Value lowerBinary(Context& c, const BinaryFunction& function) {
  requireSameType(c.getInput(0), c.getInput(1));
  return mapElementwise(c.graph, c.getInput(0), getSecondOperand(c), function);
}

Value getSecondOperand(Context& c) {
  const Value operand = c.getInput(1);
  if (c.getOpset() >= 7) return operand;
  c.ignoreAttributes({"broadcast"});
  if (!c.hasAttribute("axis")) return operand;
  const int rank = c.getInput(0).rank();
  Dims shape = operand.shape();
  shape.resize(std::max(rank - normalizeAxis(c.readInt("axis"), rank), operand.rank()), 1);
  return reshape(c.graph, operand, shape);
}

Expr applyAsFloat(const Expr& x, const UnaryFunction& function) {
  return isFloat(x.type()) ? function(x) : ir::cast(function(ir::cast(x, DataType::Float64)), x.type());
}

DataType readTypeAttribute(Context& c, std::string_view name, std::optional<DataType> defaultType) {
  return defaultType && !c.hasAttribute(name) ? *defaultType : model::dataTypeFromOnnx(c.readInt(name));
}

Values splitInto(Graph& graph, Value x, int axis, const Dims& sizes) {
  Values parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    if (size < 0 || size > x.dim(axis) - start) break;
    parts.push_back(slice(graph, x, axis, start, size));
    start = start + size;
  }
  if (parts.size() != sizes.size() || start != x.dim(axis)) {
    failInvalid("axis {} of size {} cannot be split into sizes {}", axis, x.dim(axis), ir::toString(sizes));
  }
  return parts;
}

Value gatherAlong(Graph& graph, Value x, int axis, Value indices) {
  const int end = axis + indices.rank();
  const Dims shape =
      joinLists(joinLists(sliceList(x.shape(), 0, axis), indices.shape()), sliceList(x.shape(), axis + 1));
  return graph.map(shape, [&](const Index& index) {
    return x.at(insertAt(joinLists(sliceList(index, 0, axis), sliceList(index, end)), axis,
                         indices.at(sliceList(index, axis, end))));
  });
}

}  // namespace texelrt::ops
