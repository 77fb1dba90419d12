// Rounding to a narrow float type in Float32 arithmetic, which every backend has.
#pragma once

#include "ir/expr.h"

namespace texelrt::ir {

/// The value of `type` nearest to the Float32 `x`, as a Float32. It equals decodeFloat(type, encodeFloat(type, x)).
Expr roundToFormat(const Expr& x, DataType type);

/// `x` clamped to the finite range of the narrow float `type`, as ONNX's `saturate` attribute specifies. NaN is kept.
Expr clampToFinite(const Expr& x, DataType type);

}  // namespace texelrt::ir
