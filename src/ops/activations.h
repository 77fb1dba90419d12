// Scalar activation functions. None overflows in an intermediate result where its value is finite.
#pragma once

#include "ops/context.h"

namespace texelrt::ops {

/// `x` / `divisor`. Multiplies by the reciprocal, which is cheaper, unless that is outside the normal float32 range.
Expr divideByConstant(const Expr& x, double divisor);

Expr relu(const Expr& x);
Expr leakyRelu(const Expr& x, const Expr& alpha);
Expr thresholdedRelu(const Expr& x, double alpha);
Expr elu(const Expr& x, double alpha);
Expr gelu(const Expr& x);
Expr geluByTanh(const Expr& x);  ///< The approximation with tanh instead of erf.
Expr swish(const Expr& x, double alpha);
Expr sigmoid(const Expr& x);
Expr hardSigmoid(const Expr& x, double alpha, double beta);
Expr softplus(const Expr& x);
Expr softsign(const Expr& x);
Expr tanh(const Expr& x);

}  // namespace texelrt::ops
