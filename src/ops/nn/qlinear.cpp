// ONNX Runtime's operators on statically quantized tensors. Each dequantizes, applies a float operator and quantizes.
#include "ops/activations.h"
#include "ops/nn/families.h"
#include "ops/nn/pool.h"
#include "ops/nn/quantization.h"
#include "ops/nn/softmax.h"

namespace texelrt::ops {
namespace {

// Each quantized input is followed by its scale and its zero point.

Value getQuantizedInput(Context& c, int inputIndex) {
  const std::string name = fmt::format("input {}", inputIndex);
  return requireQuantized(requireInteger(c.getInput(inputIndex), name), 8, name);
}

Value dequantizeInput(Context& c, int inputIndex, const Expr& scale) {
  const Value x = getQuantizedInput(c, inputIndex);
  const Expr zeroPoint = loadZeroPoint(c, inputIndex + 2, x.type());
  return mapElementwise(c.graph, x, [&](const Expr& element) { return dequantize(element, scale, zeroPoint); });
}

Value dequantizeInput(Context& c, int inputIndex) {
  return dequantizeInput(c, inputIndex, loadScale(c, inputIndex + 1));
}

Value quantizeOutput(Context& c, Value y, int scaleIndex, DataType type) {
  const Expr scale = loadScale(c, scaleIndex), zeroPoint = loadZeroPoint(c, scaleIndex + 1, type);
  return mapElementwise(c.graph, y, [&](const Expr& element) { return quantize(element / scale, zeroPoint, type); });
}

Value lowerUnary(Context& c, const std::function<Value(Value)>& function) {
  return quantizeOutput(c, function(dequantizeInput(c, 0)), 3, c.getInput(0).type());
}

// ONNX Runtime's Add and Mul fold the output's scale into those of the inputs, and add the zero point before they
// round. Ties are common with round scales, so the order matters.
Value combineScaled(Context& c, const Expr& aScale, const Expr& bScale, const BinaryFunction& function) {
  requireSameType(c.getInput(0), c.getInput(3));
  const DataType type = c.getInput(0).type();
  const Expr zeroPoint = loadZeroPoint(c, 7, type);
  const Value a = dequantizeInput(c, 0, aScale), b = dequantizeInput(c, 3, bScale);
  return mapElementwise(c.graph, a, b,
                        [&](const Expr& x, const Expr& y) { return saturate(function(x, y) + zeroPoint, type); });
}

Value lowerQLinearAdd(Context& c) {
  return combineScaled(c, loadScale(c, 1) / loadScale(c, 6), loadScale(c, 4) / loadScale(c, 6), std::plus());
}

Value lowerQLinearMul(Context& c) {
  const Expr scale = loadScale(c, 1) * loadScale(c, 4) / loadScale(c, 6);
  return combineScaled(c, 1.0, 1.0, [&](const Expr& a, const Expr& b) { return a * b * scale; });
}

Value lowerQLinearLeakyRelu(Context& c) {
  const double alpha = c.readFloat("alpha", 0.01);
  return lowerUnary(c, [&](Value x) {
    return mapElementwise(c.graph, x, [&](const Expr& element) { return leakyRelu(element, alpha); });
  });
}

Value lowerQLinearSigmoid(Context& c) {
  return lowerUnary(c, [&](Value x) { return mapElementwise(c.graph, x, sigmoid); });
}

Value lowerQLinearSoftmax(Context& c) {
  return lowerUnary(c, [&](Value x) {
    const int axis = normalizeAxis(c.readInt("axis", -1), x.rank());
    const Axes axes = makeAxisRange(axis, c.readInt("opset") < 13 ? x.rank() : axis + 1);
    return computeSoftmax(c.graph, x, axes, MaskedRows::NaN);
  });
}

Value lowerQLinearAveragePool(Context& c) {
  return lowerUnary(c, [&](Value x) {
    return applyWithChannelsFirst(c, x, [&](Value images) { return averageWindows(c, images); });
  });
}

// The sum of integers is exact, and is scaled once.
Value averageQuantized(Context& c, Value x, const Axes& axes, bool keepDims) {
  const DataType type = c.getInput(0).type();
  const Expr count = cast(product(selectAt(x.shape(), axes)), DataType::Float32);
  const Expr scale = loadScale(c, 1) / (loadScale(c, 3) * count), zeroPoint = loadZeroPoint(c, 4, type);
  return mapElementwise(c.graph, reduceAxes(c.graph, x, axes, keepDims, Combiner::Sum),
                        [&](const Expr& sum) { return quantize(sum * scale, zeroPoint, type); });
}

Value lowerQLinearGlobalAveragePool(Context& c) {
  return applyWithChannelsFirst(c, dequantizeInput(c, 0, 1.0), [&](Value images) {
    return averageQuantized(c, images, makeAxisRange(2, images.rank()), true);
  });
}

Value lowerQLinearReduceMean(Context& c) {
  const Value x = dequantizeInput(c, 0, 1.0);
  const Axes axes = normalizeAxes(c.readInts("axes"), x.rank());
  return averageQuantized(c, x, axes.empty() ? makeAxisRange(0, x.rank()) : axes, c.readBool("keepdims", true));
}

Value requantizeInput(Context& c, int inputIndex, int outputScaleIndex) {
  const DataType type = c.getInput(outputScaleIndex + 1).type();
  requireType(c.getInput(inputIndex), type, fmt::format("input {}", inputIndex));
  const bool keepsParameters =
      loadScale(c, inputIndex + 1).equals(loadScale(c, outputScaleIndex)) &&
      loadZeroPoint(c, inputIndex + 2, type).equals(loadZeroPoint(c, outputScaleIndex + 1, type));
  return keepsParameters ? getQuantizedInput(c, inputIndex)
                         : quantizeOutput(c, dequantizeInput(c, inputIndex), outputScaleIndex, type);
}

Value lowerQLinearConcat(Context& c) {
  const int inputCount = static_cast<int>(c.getInputCount());
  if (inputCount < 5 || (inputCount - 2) % 3 != 0)
    failInvalid("expected a scale, a zero point and 3 inputs for each tensor, not {} inputs", inputCount);
  Values parts;
  for (int inputIndex = 2; inputIndex < inputCount; inputIndex += 3) parts.push_back(requantizeInput(c, inputIndex, 0));
  return concat(c.graph, parts, normalizeAxis(c.readInt("axis"), parts[0].rank()));
}

Value lowerQLinearWhere(Context& c) {
  const Value ifTrue = requantizeInput(c, 1, 7), ifFalse = requantizeInput(c, 4, 7);
  return mapElementwise(c.graph, requireType(c.getInput(0), DataType::Bool, "condition"), ifTrue, ifFalse, ir::select);
}

}  // namespace

Family getQLinearFamily() {
  static constexpr Operator kOperators[] = {
      makeMicrosoftOperator("QLinearAdd", 8, "", lowerQLinearAdd),
      makeMicrosoftOperator("QLinearAveragePool", 5,
                            "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides",
                            lowerQLinearAveragePool),
      makeMicrosoftOperator("QLinearConcat", kVariadic, "axis", lowerQLinearConcat),
      makeMicrosoftOperator("QLinearGlobalAveragePool", 5, "channels_last", lowerQLinearGlobalAveragePool),
      makeMicrosoftOperator("QLinearLeakyRelu", 5, "alpha", lowerQLinearLeakyRelu),
      makeMicrosoftOperator("QLinearMul", 8, "", lowerQLinearMul),
      makeMicrosoftOperator("QLinearReduceMean", 5, "axes keepdims", lowerQLinearReduceMean),
      makeMicrosoftOperator("QLinearSigmoid", 5, "", lowerQLinearSigmoid),
      makeMicrosoftOperator("QLinearSoftmax", 5, "axis opset", lowerQLinearSoftmax),
      makeMicrosoftOperator("QLinearWhere", 9, "", lowerQLinearWhere),
  };
  return {"Statically quantized operators", kOperators};
}

}  // namespace texelrt::ops
