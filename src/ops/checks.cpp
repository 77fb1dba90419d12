#include "ops/checks.h"

#include <numeric>

#include "ops/builders.h"

namespace texelrt::ops {
namespace {

Value checkType(bool isValid, Value x, std::string_view operandName, std::string_view expected) {
  if (!isValid) failInvalid("{} must be {}, not {}", operandName, expected, toString(x.type()));
  return x;
}

[[noreturn]] void failShape(Value x, std::string_view operandName, const std::string& expected) {
  failInvalid("{} must have {}, not shape {}", operandName, expected, ir::toString(x.shape()));
}

}  // namespace

int normalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) failInvalid("axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Axes normalizeAxes(const Integers& axes, int rank) {
  Axes result;
  std::vector<bool> seen(rank);
  for (const int64_t signedAxis : axes) {
    const int axis = result.emplace_back(normalizeAxis(signedAxis, rank));
    if (seen[axis]) failInvalid("axes {} contain axis {} twice", toString(axes), axis);
    seen[axis] = true;
  }
  return result;
}

Axes makeAxisRange(int first, int last) {
  Axes axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value requireRank(Value x, int rank, std::string_view operandName) {
  if (x.rank() != rank) failShape(x, operandName, fmt::format("rank {}", rank));
  return x;
}

Value requireMinRank(Value x, int rank, std::string_view operandName) {
  if (x.rank() < rank) failShape(x, operandName, fmt::format("rank {} or more", rank));
  return x;
}

Value requireShape(Value x, const Dims& shape, std::string_view operandName) {
  if (x.shape() != shape) failShape(x, operandName, "shape " + ir::toString(shape));
  return x;
}

Value requireOneElement(Value x, std::string_view operandName) {
  if (x.size() != 1) failShape(x, operandName, "one element");
  return x;
}

Value requireType(Value x, DataType type, std::string_view operandName) {
  return checkType(x.type() == type, x, operandName, toString(type));
}

Value requireFloat(Value x, std::string_view operandName) {
  return checkType(isFloat(x.type()), x, operandName, "of a floating-point type");
}

Value requireInteger(Value x, std::string_view operandName) {
  return checkType(isInteger(x.type()), x, operandName, "of an integer type");
}

Value requireNumeric(Value x, std::string_view operandName) {
  return checkType(x.type() != DataType::Bool, x, operandName, "of a numeric type");
}

void requireSameType(Value a, Value b) {
  if (a.type() != b.type()) {
    failInvalid("the inputs must have the same type, not {} and {}", toString(a.type()), toString(b.type()));
  }
}

Expr loadOnlyElement(Value x, std::string_view operandName) {
  return requireOneElement(x, operandName).at(Index(x.rank(), 0));
}

Value normalizeIndices(Graph& graph, Value indices, Dim extent) {
  const Value indices64 = castTo(graph, requireInteger(indices, "indices"), DataType::Int64);
  // Bounds that derive from the run's inputs are ignored, because they would make the program depend on the data.
  if (!indices64->readsInputs) {
    if (indices64->getBounds().isAlwaysWithin({0, extent - 1})) return indices64;
    if (indices64->getBounds().isAlwaysWithin({0 - extent, -1}))
      return mapElementwise(graph, indices64, [&](const Expr& i) { return i + extent; });
  }
  graph.addAssertion(mapElementwise(graph, indices64, [&](const Expr& i) { return i >= 0 - extent && i < extent; }),
                     "indices must be from {} to {} for an axis of size {}", {0 - extent, extent - 1, extent});
  return mapElementwise(graph, indices64, [&](const Expr& i) {
    // Only int64 inputs have their range measured. For int32, the bounds of i + extent would exceed a shader's 32 bits.
    const Expr negative = indices.type() == DataType::Int64 ? i : ir::minimum(i, 0);
    return ir::maximum(ir::minimum(ir::select(i < 0, negative + extent, i), extent - 1), 0);
  });
}

}  // namespace texelrt::ops
