#include "ops/activations.h"

#include <cmath>
#include <numbers>

namespace texelrt::ops {

Expr divideByConstant(const Expr& x, double divisor) {
  return std::isnormal(static_cast<float>(1 / divisor)) ? x * (1 / divisor) : x / divisor;
}

Expr relu(const Expr& x) { return ir::maximum(x, 0); }
Expr leakyRelu(const Expr& x, const Expr& alpha) { return ir::select(x < 0, x * alpha, x); }
Expr thresholdedRelu(const Expr& x, double alpha) { return ir::select(x > alpha, x, 0); }
Expr elu(const Expr& x, double alpha) { return ir::select(x < 0, ir::apply(Op::Expm1, {x}) * alpha, x); }
Expr sigmoid(const Expr& x) { return ir::reciprocal(ir::exp(-x) + 1); }
Expr hardSigmoid(const Expr& x, double alpha, double beta) { return ir::clamp(x * alpha + beta, 0, 1); }
Expr softplus(const Expr& x) { return relu(x) + ir::apply(Op::Log1p, {ir::exp(-ir::abs(x))}); }
Expr softsign(const Expr& x) { return x / (ir::abs(x) + 1); }
Expr tanh(const Expr& x) { return ir::apply(Op::Tanh, {x}); }
Expr swish(const Expr& x, double alpha) { return x * sigmoid(x * alpha); }
Expr gelu(const Expr& x) { return x * (ir::apply(Op::Erf, {x * (1 / std::numbers::sqrt2)}) * 0.5 + 0.5); }

Expr geluByTanh(const Expr& x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  constexpr double kSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (x * x * (0.044715 * kSlope) + kSlope));
}

}  // namespace texelrt::ops
