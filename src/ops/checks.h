// Validation of a node's operands. `operandName` names the operand in the error message.
#pragma once

#include "ops/context.h"

namespace texelrt::ops {

using Axes = std::vector<int>;

/// Counts a negative axis from the end. Throws if `axis` is out of range.
int normalizeAxis(int64_t axis, int rank);
Axes normalizeAxes(const Integers& axes, int rank);  ///< Preserves their order. Throws on a duplicate.
Axes makeAxisRange(int first, int last);             ///< [first, last)

// Each returns `x`, or throws.
Value requireRank(Value x, int rank, std::string_view operandName);
Value requireMinRank(Value x, int rank, std::string_view operandName);
Value requireShape(Value x, const Dims& shape, std::string_view operandName);
Value requireType(Value x, DataType type, std::string_view operandName);
Value requireFloat(Value x, std::string_view operandName);
Value requireInteger(Value x, std::string_view operandName);
Value requireNumeric(Value x, std::string_view operandName);  ///< Any type but Bool.
Value requireOneElement(Value x, std::string_view operandName);
void requireSameType(Value a, Value b);

/// Loads the element of a one-element tensor of any rank.
Expr loadOnlyElement(Value x, std::string_view operandName);

/// Asserts at run time that `indices` are in [-extent, extent). Returns them as Int64 in [0, extent).
Value normalizeIndices(Graph& graph, Value indices, Dim extent);

}  // namespace texelrt::ops
