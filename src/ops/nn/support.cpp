#include "ops/nn/support.h"

#include <cmath>

namespace texelrt::ops {

int64_t requireCount(int64_t value, int64_t minValue, std::string_view operandName) {
  if (value < minValue || value > kMaxTensorElements) {
    failInvalid("{} must be from {} to {}, not {}", operandName, minValue, kMaxTensorElements, value);
  }
  return value;
}

Value checkIndices(Graph& graph, Value indices, Dim extent, std::string_view operandName) {
  const Value indices64 = castTo(graph, requireInteger(indices, operandName), DataType::Int64);
  graph.addAssertion(mapElementwise(graph, indices64, [&](const Expr& index) { return inBounds(index, extent); }),
                     std::string(operandName) + " must be at least 0 and less than {}", {extent});
  return mapElementwise(graph, indices64, [&](const Expr& index) { return maximum(minimum(index, extent - 1), 0); });
}

bool isBelowThreshold(Dim length, int64_t limit) { return length.getSizeHint() <= limit && length <= 16 * limit; }

Value sumTaps(Graph& graph, const Dims& shape, const Dims& taps, const Graph::Term& term) {
  const Dim count = product(taps);
  if (count.isDynamic() || count < 1 || count > 16) return graph.reduce(shape, taps, Combiner::Sum, term);
  return graph.map(shape, [&](const Index& i) {
    Expr sum = term(i, ir::unflatten(0, taps));
    for (int64_t tap = 1; tap < count; ++tap) sum = sum + term(i, ir::unflatten(tap, taps));
    return sum;
  });
}

Expr convertToIndex(const Expr& value) {
  constexpr int64_t kMaxIndex = kMaxTensorElements;
  const Expr narrow = cast(clamp(value, -kMaxIndex, kMaxIndex), DataType::Int32);
  return clamp(cast(narrow, DataType::Int64), -kMaxIndex, kMaxIndex);
}

Expr saturate(const Expr& value, DataType type) {
  const int bits = getBitWidth(type) - (isUnsigned(type) ? 0 : 1);
  const double end = std::ldexp(1.0, bits);
  const Expr rounded = maximum(roundEven(value), isUnsigned(type) ? 0.0 : -end);
  // The maximum of a 32-bit or 64-bit integer type is not representable as a float.
  return bits <= 16 ? cast(minimum(rounded, end - 1), type)
                    : select(rounded < end, cast(rounded, type), ir::highest(type));
}

int64_t requireTableLength(int64_t length, std::string_view operandName) {
  constexpr int64_t kMaxTableLength = int64_t{1} << 25;
  if (requireCount(length, 0, operandName) > kMaxTableLength)
    failUnsupported("{} is {}; the limit is {}", operandName, length, kMaxTableLength);
  return length;
}

Value makeConstantTable(Graph& graph, DataType type, Shape shape, const std::vector<double>& elements) {
  return graph.constant(Tensor(std::move(shape), elements).cast(type));
}

}  // namespace texelrt::ops
