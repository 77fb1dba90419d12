#include "ops/nn/integer_products.h"

#include "ops/nn/conv.h"
#include "ops/nn/families.h"
#include "ops/nn/matmul.h"
#include "ops/nn/quantization.h"

namespace texelrt::ops {
namespace {

constexpr ir::Range kOperandRange{-255, 255};  // An 8-bit integer minus its zero point.
constexpr ir::Range kExactFloatRange{-(1 << 24), 1 << 24};

/// The Int32 `operand` as a Float32. The conversion moves up to the 8-bit integers, through `depth` expressions and
/// Maps at most, so that the contraction's loop loads floats or narrow weights.
Expr convertOperand(Graph& graph, const Expr& operand, int depth = 8) {
  const auto convert = [&](const Expr& x) { return convertOperand(graph, x, depth - 1); };
  if (depth == 0 || !operand->range.isWithin(kOperandRange)) return cast(operand, DataType::Float32);
  if (operand.op() == Op::Sub) return convert(operand.arg(0)) - convert(operand.arg(1));
  if (operand.op() == Op::Select) return select(operand.arg(0), convert(operand.arg(1)), convert(operand.arg(2)));
  if (operand.op() == Op::Cast && isInteger(operand.arg(0).type()) && operand.arg(0)->range.isWithin(kOperandRange))
    return cast(operand.arg(0), DataType::Float32);
  if (operand.op() != Op::Load || operand->source->primitive != ir::Primitive::Map)
    return cast(operand, DataType::Float32);
  const ir::Node& source = *operand->source;
  return graph.map(source.shape, [&](const Index&) { return convert(source.body); }).at(operand->args);
}

Value castSumsToFloat(Graph& graph, Value sums) {
  const Value floats = contractAsFloats(graph, sums);
  return floats ? floats : castTo(graph, sums, DataType::Float32);
}

/// `sums`, accumulated in Float32 if that is exact for every input.
Value accumulateExactly(Graph& graph, Value sums) {
  const Value floats = sums->getBounds().isWithin({kExactFloatRange.low, kExactFloatRange.high})
                           ? contractAsFloats(graph, sums)
                           : Value();
  return floats ? castTo(graph, floats, sums.type()) : sums;
}

/// A per-row (`axis` -2) or per-column (`axis` -1) parameter of matrices of `shape`.
QuantizationParameter indexMatrixParameter(Value parameter, const Dims& shape, int axis) {
  if (!parameter || parameter.rank() < 2) return indexParameter(parameter, shape, axis);
  if (parameter.dim(-3 - axis) != 1 || broadcastShapes(parameter.shape(), shape) != shape) {
    failInvalid("a scale or zero point of shape {} must broadcast to {} and have size 1 on the contracted axis",
                toString(parameter.shape()), toString(shape));
  }
  return [=](const Index& i) { return parameter.broadcastAt(i); };
}

/// `x` - `zeroPoint` in `type`. `zeroPoints` is the tensor that `zeroPoint` indexes, or null.
Value subtractZeroPoint(Graph& graph, Value x, Value zeroPoints, const QuantizationParameter& zeroPoint,
                        DataType type) {
  requireQuantized(isFloat(type) ? x : requireInteger(x, "a quantized operand"), 8, "a quantized operand");
  if (zeroPoints) requireSameType(x, zeroPoints);
  return graph.map(x.shape(), [&](const Index& i) { return cast(x.at(i), type) - cast(zeroPoint(i), type); });
}

Value multiplyQuantized(Graph& graph, Value a, Value aZero, Value b, Value bZero, DataType type = DataType::Int32) {
  const Value left = subtractZeroPoint(graph, a, aZero, indexMatrixParameter(aZero, a.shape(), -2), type);
  return multiplyMatrices(graph, left,
                          subtractZeroPoint(graph, b, bZero, indexMatrixParameter(bZero, b.shape(), -1), type));
}

Value convolveQuantized(Context& c, Value x, Value xZero, Value weights, Value weightsZero) {
  const auto subtract = [&](Value operand, Value zeroPoints, int axis) {
    return subtractZeroPoint(c.graph, operand, zeroPoints, indexParameter(zeroPoints, operand.shape(), axis),
                             DataType::Int32);
  };
  const Value left = subtract(x, xZero, 1);
  return accumulateExactly(c.graph, convolveWithAttributes(c, left, subtract(weights, weightsZero, 0)));
}

Expr multiplyAsFloats(const Expr& a, const Expr& b) { return cast(a, DataType::Float32) * cast(b, DataType::Float32); }

/// Converts `sums`, whose scale is `sumScale`, to the scale and zero point in inputs `scaleIndex` and the next.
Value requantize(Context& c, Value sums, const QuantizationParameter& sumScale, int scaleIndex) {
  const DataType type = requireQuantized(c.getInput(scaleIndex + 1), 8, "y_zero_point").type();
  const Expr scale = loadScale(c, scaleIndex), zeroPoint = loadZeroPoint(c, scaleIndex + 1, type);
  // A Map of its own, so that constant folding does the divisions.
  const Index index = ir::makeIndex(sums.shape());
  const Expr multiplier = sumScale(index) / scale;
  Dims multiplierShape = sums.shape();
  for (int axis = 0; axis < sums.rank(); ++axis) {
    if ((multiplier->axes >> axis & 1) == 0) multiplierShape[axis] = 1;
  }
  const Value multipliers = fill(c.graph, multiplierShape, multiplier);
  return mapElementwise(c.graph, sums, multipliers, [&](const Expr& sum, const Expr& factor) {
    return quantize(multiplyAsFloats(sum, factor), zeroPoint, type);
  });
}

Value lowerMatMulInteger(Context& c) {
  return accumulateExactly(
      c.graph, multiplyQuantized(c.graph, c.getInput(0), c.getOptionalInput(2), c.getInput(1), c.getOptionalInput(3)));
}

Value lowerConvInteger(Context& c) {
  return convolveQuantized(c, c.getInput(0), c.getOptionalInput(2), c.getInput(1), c.getOptionalInput(3));
}

Value lowerQLinearMatMul(Context& c) {
  const Value a = c.getInput(0), b = c.getInput(3);
  const DataType type = isFloat(a.type()) || isFloat(b.type()) ? DataType::Float32 : DataType::Int32;
  const Value sums =
      accumulateExactly(c.graph, multiplyQuantized(c.graph, a, c.getOptionalInput(2), b, c.getOptionalInput(5), type));
  const QuantizationParameter aScale = indexMatrixParameter(c.getInput(1), sums.shape(), -2);
  const QuantizationParameter bScale = indexMatrixParameter(c.getInput(4), sums.shape(), -1);
  return requantize(c, sums, [&](const Index& i) { return multiplyAsFloats(aScale(i), bScale(i)); }, 6);
}

Value lowerQLinearConv(Context& c) {
  return applyWithChannelsFirst(c, c.getInput(0), [&](Value x) {
    const Value products = convolveQuantized(c, x, c.getOptionalInput(2), c.getInput(3), c.getOptionalInput(5));
    const Value sums = addChannelBias(c.graph, products, c.getOptionalInput(8));
    const QuantizationParameter weightScale = indexParameter(c.getInput(4), sums.shape(), 1);
    return requantize(c, sums, [&](const Index& i) { return multiplyAsFloats(loadScale(c, 1), weightScale(i)); }, 6);
  });
}

Value lowerQGemm(Context& c) {
  Graph& graph = c.graph;
  const auto getMatrix = [&](int inputIndex, std::string_view operandName, std::string_view attribute) {
    const Value matrix = requireRank(c.getInput(inputIndex), 2, operandName);
    return c.readBool(attribute) ? transposeMatrices(graph, matrix) : matrix;
  };
  const Value a = getMatrix(0, "A", "transA"), b = getMatrix(3, "B", "transB");
  Value sums = accumulateExactly(graph, multiplyQuantized(graph, a, c.getOptionalInput(2), b, c.getOptionalInput(5)));
  if (c.hasInput(6)) {
    const Value bias = expand(graph, requireType(c.getInput(6), DataType::Int32, "C"), sums.shape());
    sums = mapElementwise(graph, sums, bias, std::plus());
  }
  const Expr aScale = loadScale(c, 1) * c.readFloat("alpha", 1);
  const QuantizationParameter bScale = indexParameter(c.getInput(4), sums.shape(), -1);
  const auto sumScale = [&](const Index& i) { return multiplyAsFloats(aScale, bScale(i)); };
  if (c.hasInput(7)) return requantize(c, sums, sumScale, 7);
  return graph.map(sums.shape(), [&](const Index& i) { return multiplyAsFloats(sums.at(i), sumScale(i)); });
}

/// `a` × `b`, dequantized, plus `bias`, which may be null. Both scales broadcast to the result.
Value multiplyToFloat(Graph& graph, const QuantizedTensor& a, const QuantizedTensor& b, Value bias) {
  const Value sums = castSumsToFloat(graph, multiplyQuantized(graph, a.elements, a.zeroPoint, b.elements, b.zeroPoint));
  const Value scales =
      mapElementwise(graph, requireFloat(a.scale, "a_scale"), requireFloat(b.scale, "b_scale"), multiplyAsFloats);
  const Value y = mapElementwise(graph, sums, scales, [&](const Expr& sum, const Expr& scale) {
    return castUnrounded(sum * scale, b.scale.type());
  });
  requireShape(y, sums.shape(), "the product times its scales");
  if (!bias) return y;
  requireSameType(y, requireShape(bias, {y.dim(-1)}, "bias"));
  return mapElementwise(graph, y, bias, std::plus());
}

Value lowerDynamicQuantizeMatMul(Context& c) {
  return multiplyToFloat(c.graph, quantizeDynamically(c.graph, c.getInput(0)),
                         {c.getInput(1), c.getInput(2), c.getOptionalInput(3)}, c.getOptionalInput(4));
}

Value lowerMatMulIntegerToFloat(Context& c) {
  return multiplyToFloat(c.graph, {c.getInput(0), c.getInput(2), c.getOptionalInput(4)},
                         {c.getInput(1), c.getInput(3), c.getOptionalInput(5)}, c.getOptionalInput(6));
}

constexpr std::string_view kConvAttributes = "auto_pad dilations group kernel_shape pads strides";

}  // namespace

Value contractAsFloats(Graph& graph, Value sums) {
  if (sums->primitive == ir::Primitive::Map && sums->body.op() == Op::Add) {
    const Expr& load = sums->body.arg(0);
    const bool loadsContraction = load.op() == Op::Load && load->source->contraction != ir::Contraction::None;
    const Value floats = loadsContraction ? contractAsFloats(graph, Value(load->source)) : Value();
    return floats ? fill(graph, sums.shape(), floats.at(load->args) + cast(sums->body.arg(1), DataType::Float32))
                  : floats;
  }
  const auto isByteOperand = [](const Expr& operand) { return operand->range.isWithin(kOperandRange); };
  if (sums->contraction == ir::Contraction::None || sums.type() != DataType::Int32 ||
      !std::ranges::all_of(sums->body->args, isByteOperand))
    return {};
  return graph.contract(
      sums->contraction, sums.shape(), sums->reduced,
      [&](const Index&, const Index&) { return convertOperand(graph, sums->body.arg(0)); },
      [&](const Index&, const Index&) { return convertOperand(graph, sums->body.arg(1)); });
}

Family getIntegerProductFamily() {
  static constexpr Operator kOperators[] = {
      {"ConvInteger", 10, 4, kConvAttributes, lowerConvInteger},
      {"MatMulInteger", 10, 4, "", lowerMatMulInteger},
      {"QLinearConv", 10, 9, kConvAttributes, lowerQLinearConv},
      {"QLinearMatMul", 10, 8, "", lowerQLinearMatMul, "Saturates, as the specification says."},
      makeMicrosoftOperator("DynamicQuantizeMatMul", 5, "", lowerDynamicQuantizeMatMul),
      makeMicrosoftOperator("MatMulIntegerToFloat", 7, "", lowerMatMulIntegerToFloat),
      makeMicrosoftOperator("QGemm", 9, "alpha transA transB", lowerQGemm),
      makeMicrosoftOperator("QLinearConv", 9, "auto_pad channels_last dilations group kernel_shape pads strides",
                            lowerQLinearConv),
  };
  return {"Integer products", kOperators};
}

}  // namespace texelrt::ops
