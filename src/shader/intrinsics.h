// The operations that kernels and shaders add to the IR. Each is an ir::Op::Intrinsic.
#pragma once

#include <utility>

#include "ir/expr.h"

namespace texelrt::shader {

enum class Intrinsic : uint8_t {
  None,  ///< An operation of the core IR.

  // In a kernel, before it is vectorized. The arguments are an index.
  OperandLoad,      ///< An element of the kernel's operand `slot`.
  ReductionResult,  ///< The result of the kernel's reduction `slot`.

  LoopIndex,   ///< The index of the plan's loop `slot`. It becomes a Parameter when the shader is finished.
  Variable,    ///< The shader's variable `slot`.
  Parameter,   ///< The shader's integer uniform `slot`.
  Builtin,     ///< `slot` is a shader::Builtin.
  Fetch,       ///< A texel of input `slot`; the arguments are its address.
  SharedLoad,  ///< An element of workgroup array `slot`.
  Vector,      ///< Four components from four scalars, or from one.
  Swizzle,     ///< Component i is the argument's component (slot >> 2i) & 3.
  Component,   ///< The component of the first argument that the second selects.
  Opaque,      ///< The second argument, hidden from the optimizer by the first, a uniform zero. `slot` is 0 or 1.
  Call,        ///< The shader's function `slot`.
  /// Within a 2×2 quad: the argument in the second lane of a pair, minus that in the first.
  DerivativeX,
  DerivativeY,
};

inline Intrinsic getIntrinsic(const ir::Expr& expr) { return static_cast<Intrinsic>(expr->intrinsic); }

inline ir::Expr makeIntrinsic(Intrinsic intrinsic, ir::ExprData data) {
  data.op = ir::Op::Intrinsic;
  data.intrinsic = std::to_underlying(intrinsic);
  // Code that was simplified for the bounds of one tensor must not be reused for another's.
  data.comparesRanges = intrinsic == Intrinsic::OperandLoad || intrinsic == Intrinsic::ReductionResult;
  return make(std::move(data));
}

}  // namespace texelrt::shader
