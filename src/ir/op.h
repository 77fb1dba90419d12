// The operations of an expression.
#pragma once

#include <cstdint>

namespace texelrt::ir {

// clang-format off
/// Every operation is total: integers wrap, integer division by zero and loads outside a tensor give any value,
/// and Select evaluates both sides. Narrow floats are computed as Float32 and rounded only by ir::cast.
enum class Op : uint8_t {
  // Leaves and loads.
  Literal,
  Extent,  ///< A dynamic Dim.
  Index,   ///< Axis `slot` of the iteration space: the output's axes, then the reduced ones.
  Load,    ///< An element of `source`; the arguments are its index.
  Linear,  ///< Int64 only, and its only form of sum: `offset` + the arguments times their `coefficients`.

  // Floats and integers.
  Add, Sub, Mul, Neg, Abs,
  Min, Max,  ///< NaN if either is.
  Pow,       ///< As C's pow; exact on integers, where a negative exponent truncates toward zero.

  // Floats.
  Div,
  Reciprocal,  ///< Cheaper than Div on a device, but not exact there.
  FMod, Floor, Ceil, Trunc,
  Round,  ///< Ties to even.
  Sqrt, Exp, Expm1, Log, Log1p, Erf, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,

  // Integers.
  FloorDiv, FloorMod, TruncDiv, BitAnd, BitOr, BitXor, BitNot,
  ShiftLeft, ShiftRight,  ///< By less than the type's width; arithmetic on signed types.

  // Returning Bool.
  Less, LessEqual, Equal, IsNaN, And, Or, Not,

  Select,
  Cast,     ///< Floats truncate to integers, integers wrap, and anything but zero is true.
  Retype,   ///< A Float32 as a narrow float, not rounded.
  Bitcast,  ///< Between types of one size.

  /// An operation that a later layer defines, such as a shader's texture fetch. The IR only copies and compares it.
  Intrinsic,
};
// clang-format on

enum class OperandTypes : uint8_t { Any, Numeric, Float, Integer, Bool };

struct OpProperties {
  bool isArithmetic = false;  ///< A pure function of its arguments' values: from Add to the conversions.
  OperandTypes operands = OperandTypes::Any;
  bool returnsBool = false;
  bool isCostly = false;  ///< Too expensive to recompute in each consumer.
};
const OpProperties& getProperties(Op op);

/// Any element on the host: `real` for float types, else `integer` (UInt64 by its bits, Bool as 0 or 1).
union Scalar {
  double real;
  int64_t integer;
};

}  // namespace texelrt::ir
