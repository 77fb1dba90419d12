// Operand handling that several tensor families share.
#pragma once

#include "ops/builders.h"

namespace texelrt::ops {

/// Applies `function` elementwise to inputs 0 and 1, which must have the same type.
Value lowerBinary(Context& c, const BinaryFunction& function);

/// Input 1, aligned for broadcasting with input 0. Before opset 7, attribute `axis` gives that alignment.
Value getSecondOperand(Context& c);

/// Applies a floating-point function to `x`. An integer is converted to Float64 and back.
Expr applyAsFloat(const Expr& x, const UnaryFunction& function);

/// Reads an attribute that holds an ONNX element type.
DataType readTypeAttribute(Context& c, std::string_view name, std::optional<DataType> defaultType = {});

/// Splits `axis` into consecutive parts. Throws unless `sizes` sum to its size.
Values splitInto(Graph& graph, Value x, int axis, const Dims& sizes);

/// The slices of `x` along `axis` at the Int64 `indices`, which must be in range.
Value gatherAlong(Graph& graph, Value x, int axis, Value indices);

}  // namespace texelrt::ops
