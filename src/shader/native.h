// Lowers the IR's simple operations to those that every shader language has.
#pragma once

#include "ir/dynamic_bounds.h"

namespace texelrt::shader {

/// `original`'s operation with `args` as its operands. The operation must not need a library function.
ir::Expr toNative(const ir::Expr& original, std::vector<ir::Expr> args);

/// `result` computes `original` in 32 bits; this wraps it to a narrower type where that may matter.
ir::Expr wrapToType(const ir::Expr& original, const ir::Expr& result);

/// Whether a shader can compute `expr`'s own operation exactly with 32-bit components.
bool fitsShader(const ir::Expr& expr, ir::BoundsAnalyzer& bounds);

}  // namespace texelrt::shader
