// Building four-component expressions.
#pragma once

#include <array>

#include "ir/graph.h"
#include "shader/intrinsics.h"

namespace texelrt::shader {

/// Component `index` of `x`, or `x` itself if it is a scalar.
ir::Expr getComponent(const ir::Expr& x, const ir::Expr& index);

/// The cheapest expression with these components: a scalar if all are equal, a swizzle if all come from one texel.
ir::Expr joinComponents(const std::array<ir::Expr, 4>& components);

ir::Expr broadcastToTexel(const ir::Expr& x);

/// An operation on scalars or vectors, without type checks or simplification.
ir::Expr makeOperation(ir::Op op, DataType type, std::vector<ir::Expr> args, int slot = 0);

ir::Expr makeOperation(Intrinsic intrinsic, DataType type, std::vector<ir::Expr> args, int slot = 0);

/// The `slot` of a Min or Max that is the language's built-in function, which need not propagate NaN.
inline constexpr int kNative = 1;

/// Combines two texels componentwise.
ir::Expr combineTexels(ir::Combiner combiner, const ir::Expr& a, const ir::Expr& b);

}  // namespace texelrt::shader
