// The host semantics of each operation, shared by the interpreter and the constant folder.
#pragma once

#include <span>

#include "ir/op.h"
#include "texelrt/tensor.h"

namespace texelrt::ir {

/// Applies an operation from Add to Bitcast to `count` elements of each argument column. `argumentType` is that of
/// the last argument. Float32 and narrower results are rounded to float, and integers wrap to `resultType`.
void computeColumn(Op op, DataType resultType, DataType argumentType, std::span<const Scalar* const> arguments,
                   Scalar* result, size_t count);

Scalar readElement(const Tensor& tensor, int64_t position);

}  // namespace texelrt::ir
