#include "ops/activations.h"
#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

Value lowerActivation(Context& c, const UnaryFunction& function) {
  return mapElementwise(c.graph, requireFloat(c.getInput(0), "input 0"), function);
}

template <Expr (*kFunction)(const Expr&)>
Value lowerWithoutAttributes(Context& c) {
  return lowerActivation(c, kFunction);
}

Expr hardSwish(const Expr& x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); }
Expr mish(const Expr& x) { return x * tanh(softplus(x)); }

Value lowerRelu(Context& c) { return mapElementwise(c.graph, requireNumeric(c.getInput(0), "input 0"), relu); }

Value lowerLeakyRelu(Context& c) {
  return lowerActivation(c, [alpha = c.readFloat("alpha", 0.01)](const Expr& x) { return leakyRelu(x, alpha); });
}

Value lowerThresholdedRelu(Context& c) {
  return lowerActivation(c, [alpha = c.readFloat("alpha", 1)](const Expr& x) { return thresholdedRelu(x, alpha); });
}

Value lowerElu(Context& c) {
  return lowerActivation(c, [alpha = c.readFloat("alpha", 1)](const Expr& x) { return elu(x, alpha); });
}

Value lowerHardSigmoid(Context& c) {
  const double alpha = c.readFloat("alpha", 0.2);
  const double beta = c.readFloat("beta", 0.5);
  return lowerActivation(c, [&](const Expr& x) { return hardSigmoid(x, alpha, beta); });
}

Value lowerPRelu(Context& c) {
  const Value x = requireNumeric(c.getInput(0), "input 0");
  const Value result = lowerBinary(c, leakyRelu);
  if (result.shape() != x.shape())
    failInvalid("slope of shape {} must broadcast to shape {}", ir::toString(c.getInput(1).shape()),
                ir::toString(x.shape()));
  return result;
}

Value lowerSelu(Context& c) {
  const double alpha = c.readFloat("alpha", 1.67326319217681884765625);
  const double gamma = c.readFloat("gamma", 1.05070102214813232421875);
  return lowerActivation(c, [&](const Expr& x) { return elu(x, alpha) * gamma; });
}

Value lowerCelu(Context& c) {
  const double alpha = c.readFloat("alpha", 1);
  if (alpha == 0) failInvalid("attribute 'alpha' must not be zero");
  // The definition is max(0, x) + min(0, alpha × expm1(x / alpha)). The second argument of min has the sign of x for
  // either sign of alpha.
  return lowerActivation(c, [&](const Expr& x) {
    return ir::select(x < 0, ir::apply(Op::Expm1, {divideByConstant(x, alpha)}) * alpha, x);
  });
}

Value lowerGelu(Context& c) {
  return lowerActivation(c, c.readEnum("approximate", {"none", "tanh"}) == "none" ? gelu : geluByTanh);
}

Value lowerSwish(Context& c) {
  return lowerActivation(c, [alpha = c.readFloat("alpha", 1)](const Expr& x) { return swish(x, alpha); });
}

/// The activation of input 0, times input 1.
template <Lowering kActivation>
Value lowerGatedLinearUnit(Context& c) {
  const Value gate = kActivation(c);
  requireSameType(gate, requireShape(c.getInput(1), gate.shape(), "B"));
  return mapElementwise(c.graph, gate, c.getInput(1), std::multiplies<>());
}

Value lowerShrink(Context& c) {
  const double bias = c.readFloat("bias", 0);
  const double threshold = c.readFloat("lambd", 0.5);
  const auto shrinkElement = [&](const Expr& x) {
    return ir::select(x < -threshold, x + bias, ir::select(x > threshold, x - bias, 0));
  };
  return mapElementwise(c.graph, requireNumeric(c.getInput(0), "input 0"),
                        [&](const Expr& x) { return applyAsFloat(x, shrinkElement); });
}

}  // namespace

Family getActivationFamily() {
  static constexpr Operator kOperators[] = {
      {"Celu", 12, 1, "alpha", lowerCelu},
      {"Elu", 1, 1, "alpha", lowerElu},
      {"GeGLU", 29, 2, "approximate", lowerGatedLinearUnit<lowerGelu>},
      {"Gelu", 20, 1, "approximate", lowerGelu},
      {"HardSigmoid", 1, 1, "alpha beta", lowerHardSigmoid},
      {"HardSwish", 14, 1, "", lowerWithoutAttributes<hardSwish>},
      {"LeakyRelu", 1, 1, "alpha", lowerLeakyRelu},
      {"Mish", 18, 1, "", lowerWithoutAttributes<mish>},
      {"PRelu", 7, 2, "", lowerPRelu},
      {"Relu", 1, 1, "", lowerRelu},
      {"Selu", 6, 1, "alpha gamma", lowerSelu},
      {"Shrink", 9, 1, "bias lambd", lowerShrink},
      {"Sigmoid", 1, 1, "", lowerWithoutAttributes<sigmoid>},
      {"Softplus", 1, 1, "", lowerWithoutAttributes<softplus>},
      {"Softsign", 1, 1, "", lowerWithoutAttributes<softsign>},
      {"SwiGLU", 28, 2, "alpha", lowerGatedLinearUnit<lowerSwish>},
      {"Swish", 24, 1, "alpha", lowerSwish},
      {"ThresholdedRelu", 10, 1, "alpha", lowerThresholdedRelu},
  };
  return {"Activations", kOperators};
}

}  // namespace texelrt::ops
