// ONNX Runtime's fusions of products, biases and activations. Each is expanded to the operators that it replaced, and
// the compiler fuses those again.
#include <array>

#include "ops/activations.h"
#include "ops/microsoft/families.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"

namespace texelrt::ops {
namespace {

/// Adds `addend`, unless it is null, by broadcasting it to the shape of `x`.
Value addOptional(Context& c, Value x, Value addend) {
  return addend ? applyOperator(c, "Add", {x, expand(c.graph, addend, x.shape())}) : x;
}

/// Applies the operator that attribute `activation` names, if any. `parameters` are that operator's attributes.
Value applyFusedActivation(Context& c, Value x, Attributes parameters) {
  const std::string_view name = c.readEnum(
      "activation", {"", "Clip", "Elu", "HardSigmoid", "HardSwish", "LeakyRelu", "ParametricSoftplus", "Relu",
                     "ScaledTanh", "Selu", "Sigmoid", "Softplus", "Softsign", "Tanh", "ThresholdedRelu"});
  constexpr int64_t kLastOpsetWithClipAttributes = 10;
  if (name.empty()) return x;
  return applyOperator(c, name, {x}, std::move(parameters),
                       name == "Clip" ? kLastOpsetWithClipAttributes : kNewestOpset);
}

Value lowerFusedConv(Context& c) {
  const std::vector<float> values = c.readFloats("activation_params");
  const std::string activation = c.readString("activation", "");
  const auto names = activation == "Clip" ? std::array{"min", "max"} : std::array{"alpha", "beta"};
  if (values.size() > names.size()) failInvalid("activation_params has {} values, but at most 2 apply", values.size());
  Attributes parameters;
  // HardSwish has no attributes, but the optimizer may write the constants of its definition.
  for (size_t i = 0; i < values.size() && activation != "HardSwish"; ++i) parameters[names[i]] = values[i];
  const Value product = convolveWithAttributes(c, requireFloat(c.getInput(0), "X"), c.getInput(1));
  const Value sum = addOptional(c, addChannelBias(c.graph, product, c.getOptionalInput(2)), c.getOptionalInput(3));
  return applyFusedActivation(c, sum, std::move(parameters));
}

Value lowerNhwcConv(Context& c) {
  const auto moveChannelsFirst = [&](Value x) {
    return moveAxis(c.graph, requireMinRank(requireFloat(x, "X and W"), 3, "X and W"), x.rank() - 1, 1);
  };
  const Value y = convolveWithAttributes(c, moveChannelsFirst(c.getInput(0)), moveChannelsFirst(c.getInput(1)));
  return moveAxis(c.graph, addChannelBias(c.graph, y, c.getOptionalInput(2)), 1, y.rank() - 1);
}

Value lowerFusedGemm(Context& c) {
  Attributes parameters;
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (c.hasAttribute("activation_" + name)) parameters[name] = static_cast<float>(c.readFloat("activation_" + name));
  }
  return applyFusedActivation(c, lowerGemm(c), std::move(parameters));
}

Value lowerFusedMatMul(Context& c) {
  const auto getOperand = [&](int inputIndex, const std::string& name) {
    Value x = requireFloat(c.getInput(inputIndex), name);
    if (c.readBool("transBatch" + name)) x = moveAxis(c.graph, requireMinRank(x, 3, name), 0, x.rank() - 2);
    return c.readBool("trans" + name) && x.rank() > 1 ? transposeMatrices(c.graph, x) : x;
  };
  const Value a = getOperand(0, "A"), b = getOperand(1, "B");
  const double alpha = c.readFloat("alpha", 1);
  return mapElementwise(c.graph, multiplyMatrices(c.graph, a, b), [&](const Expr& x) { return x * alpha; });
}

template <Expr (*kActivation)(const Expr&)>
Value lowerBiasActivation(Context& c) {
  return mapElementwise(c.graph, addOptional(c, requireFloat(c.getInput(0), "X"), c.getOptionalInput(1)), kActivation);
}

Value lowerQuickGelu(Context& c) {
  return applyOperator(c, "Swish", {c.getInput(0)}, {{"alpha", static_cast<float>(c.readFloat("alpha", 1.702))}});
}

Value lowerGemmFastGelu(Context& c) {
  const Value product = multiplyMatrices(c.graph, requireFloat(c.getInput(0), "X"), c.getInput(1));
  return mapElementwise(c.graph, addOptional(c, product, c.getOptionalInput(2)), geluByTanh);
}

Value lowerBiasAdd(Context& c) { return addOptional(c, addOptional(c, c.getInput(0), c.getInput(1)), c.getInput(2)); }

Value lowerBiasSplitGelu(Context& c) {
  const Value sum = addOptional(c, requireRank(c.getInput(0), 3, "X"), c.getInput(1));
  if (sum.dim(2) % 2 != 0) failInvalid("the last dimension of X must be even, not {}", sum.dim(2));
  const Dim half = sum.dim(2) / 2;
  return applyOperator(c, "GeGLU", {slice(c.graph, sum, 2, half, half), slice(c.graph, sum, 2, 0, half)});
}

}  // namespace

Family getFusedOperatorFamily() {
  static constexpr Operator kOperators[] = {
      makeMicrosoftOperator("BiasAdd", 3, "", lowerBiasAdd),
      makeMicrosoftOperator("BiasGelu", 2, "", lowerBiasActivation<gelu>),
      makeMicrosoftOperator("BiasSplitGelu", 2, "", lowerBiasSplitGelu),
      makeMicrosoftOperator("FastGelu", 2, "", lowerBiasActivation<geluByTanh>),
      makeMicrosoftOperator("FusedConv", 4,
                            "activation activation_params auto_pad dilations group kernel_shape pads strides",
                            lowerFusedConv),
      makeMicrosoftOperator("FusedGemm", 3,
                            "activation activation_alpha activation_beta activation_gamma alpha beta transA transB",
                            lowerFusedGemm),
      makeMicrosoftOperator("FusedMatMul", 2, "alpha transA transB transBatchA transBatchB", lowerFusedMatMul),
      makeMicrosoftOperator("Gelu", 1, "", lowerBiasActivation<gelu>),
      makeMicrosoftOperator("GemmFastGelu", 3, "", lowerGemmFastGelu),
      makeMicrosoftOperator("NhwcConv", 3, "auto_pad dilations group kernel_shape pads strides", lowerNhwcConv),
      makeMicrosoftOperator("QuickGelu", 1, "alpha", lowerQuickGelu),
      makeMicrosoftOperator("TransposeMatMul", 2, "alpha transA transB", lowerFusedMatMul),
  };
  return {"ONNX Runtime's fused products and activations", kOperators};
}

}  // namespace texelrt::ops
