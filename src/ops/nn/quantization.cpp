// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. Scales are applied in float32.
#include "ops/nn/quantization.h"

#include "ir/arithmetic.h"
#include "ir/float_rounding.h"
#include "ops/nn/families.h"

namespace texelrt::ops {
namespace {

constexpr std::string_view kParameterName = "a scale or zero point";

Expr toFloat32(const Expr& x) { return cast(x, DataType::Float32); }

bool isUniformConstant(Value x) {
  if (x->primitive != ir::Primitive::Constant || x.size() == 0) return false;
  const std::span<const std::byte> bytes = x->tensor.bytes();
  return std::ranges::equal(bytes.subspan(byteSize(x.type())), bytes.first(bytes.size() - byteSize(x.type())));
}

std::optional<DataType> readType(Context& c, std::string_view attribute) {
  const int64_t code = c.readInt(attribute, 0);
  return code == 0 ? std::nullopt : std::optional(model::dataTypeFromOnnx(code));
}

/// A parameter of QuantizeLinear or DequantizeLinear.
QuantizationParameter indexLinearParameter(Context& c, Value parameter) {
  const int64_t axis = c.readInt("axis", 1), blockSize = requireCount(c.readInt("block_size", 0), 0, "block_size");
  return indexParameter(parameter, c.getInput(0).shape(), axis, blockSize);
}

Value lowerQuantizeLinear(Context& c) {
  const Value x = requireNumeric(c.getInput(0), "input 0"), zeroPoints = c.getOptionalInput(2);
  const DataType type = readType(c, "output_dtype").value_or(zeroPoints ? zeroPoints.type() : DataType::UInt8);
  if (zeroPoints) requireType(zeroPoints, type, "y_zero_point");
  const QuantizationParameter scale = indexLinearParameter(c, c.getInput(1));
  const QuantizationParameter zeroPoint = indexLinearParameter(c, zeroPoints);
  const DataType precision = readType(c, "precision").value_or(c.getInput(1).type());
  const auto roundToPrecision = [&](const Expr& value) {
    return toFloat32(isFloat(precision) && getBitWidth(precision) == 16 ? cast(value, precision) : value);
  };
  const bool saturates = c.readBool("saturate", true);
  const Value y = c.graph.map(x.shape(), [&](const Index& i) {
    const Expr scaled = roundToPrecision(roundToPrecision(x.at(i)) / roundToPrecision(scale(i)));
    return quantize(scaled, zeroPoint(i), type, saturates);
  });
  return requireQuantized(y, 16, "the output");
}

Value lowerDequantizeLinear(Context& c) {
  const Value x = requireQuantized(c.getInput(0), 32, "input 0");
  const DataType type = readType(c, "output_dtype").value_or(requireFloat(c.getInput(1), "scale").type());
  if (!isFloat(type)) failInvalid("output_dtype must be a floating-point type, not {}", toString(type));
  if (c.hasInput(2)) requireSameType(x, c.getInput(2));
  const QuantizationParameter scale = indexLinearParameter(c, c.getInput(1));
  const QuantizationParameter zeroPoint = indexLinearParameter(c, c.getOptionalInput(2));
  return c.graph.map(x.shape(),
                     [&](const Index& i) { return castUnrounded(dequantize(x.at(i), scale(i), zeroPoint(i)), type); });
}

Value lowerDynamicQuantizeLinear(Context& c) {
  const QuantizedTensor y = quantizeDynamically(c.graph, c.getInput(0));
  c.setOutput(1, y.scale);
  c.setOutput(2, y.zeroPoint);
  return y.elements;
}

}  // namespace

QuantizationParameter indexParameter(Value parameter, const Dims& shape, int64_t axis, int64_t blockSize) {
  const auto repeat = [](const Expr& element) { return [element](const Index&) { return element; }; };
  if (!parameter) return repeat(0);
  if (parameter.size() == 1) return repeat(loadOnlyElement(parameter, kParameterName));
  const int normalizedAxis = normalizeAxis(axis, static_cast<int>(shape.size()));
  requireShape(parameter,
               blockSize == 0 ? Dims{shape[normalizedAxis]}
                              : replaceAt(shape, normalizedAxis, ceilDiv(shape[normalizedAxis], blockSize)),
               kParameterName);
  // Symmetric quantizers write a zero for every channel.
  if (isUniformConstant(parameter)) return repeat(ir::literal(parameter.type(), ir::readElement(parameter->tensor, 0)));
  return [=](const Index& i) {
    return parameter.at(blockSize == 0 ? Index{i[normalizedAxis]}
                                       : replaceAt(i, normalizedAxis, i[normalizedAxis] / blockSize));
  };
}

Expr loadScale(Context& c, int inputIndex) {
  const std::string name = fmt::format("the scale in input {}", inputIndex);
  return toFloat32(loadOnlyElement(requireFloat(c.getInput(inputIndex), name), name));
}

Expr loadZeroPoint(Context& c, int inputIndex, DataType quantizedType) {
  if (!c.hasInput(inputIndex)) return 0.0;
  const std::string name = fmt::format("the zero point in input {}", inputIndex);
  return toFloat32(loadOnlyElement(requireType(c.getInput(inputIndex), quantizedType, name), name));
}

Value requireQuantized(Value x, int maxBits, std::string_view operandName) {
  if (x.type() == DataType::Bool || getBitWidth(x.type()) > (isFloat(x.type()) ? 8 : maxBits)) {
    failInvalid("{} must be an integer type of at most {} bits or a float type of at most 8, not {}", operandName,
                maxBits, toString(x.type()));
  }
  return x;
}

Expr dequantize(const Expr& element, const Expr& scale, const Expr& zeroPoint) {
  return (toFloat32(element) - toFloat32(zeroPoint)) * toFloat32(scale);
}

Expr quantize(const Expr& scaled, const Expr& zeroPoint, DataType type, bool saturates) {
  // The zero point is added after rounding, so that it does not affect how ties round.
  if (!isFloat(type)) return saturate(roundEven(scaled) + toFloat32(zeroPoint), type);
  const Expr shifted = scaled + toFloat32(zeroPoint);
  return cast(saturates ? ir::clampToFinite(shifted, type) : shifted, type);
}

QuantizedTensor quantizeDynamically(Graph& graph, Value x, int firstAxis) {
  requireType(x, DataType::Float32, "input 0");
  const Dims groupShape = sliceList(x.shape(), 0, firstAxis);
  // The maxima of x and of -x, so that one reduction finds both bounds.
  const Value maxima = graph.reduce(joinLists(groupShape, {2}), sliceList(x.shape(), firstAxis), Combiner::Max,
                                    [&](const Index& i, const Index& k) {
                                      const Expr element = x.at(joinLists(sliceList(i, 0, firstAxis), k));
                                      return select(equal(i.back(), 0), element, -element);
                                    });
  const auto loadMagnitude = [&](const Index& i, bool isOfLowerBound) {
    return maximum(maxima.at(joinLists(i, {isOfLowerBound ? 1 : 0})), 0.0);
  };
  const Value scale = graph.map(groupShape, [&](const Index& i) {
    const Expr range = loadMagnitude(i, false) + loadMagnitude(i, true);
    return select(equal(range, 0), 1.0, range / 255.0);
  });
  const Value zeroPoint = graph.map(
      groupShape, [&](const Index& i) { return saturate(loadMagnitude(i, true) / scale.at(i), DataType::UInt8); });
  const Value elements = graph.map(x.shape(), [&](const Index& i) {
    const Index group = sliceList(i, 0, firstAxis);
    return quantize(x.at(i) / scale.at(group), zeroPoint.at(group), DataType::UInt8);
  });
  return {elements, scale, zeroPoint};
}

Value applyWithChannelsFirst(Context& c, Value x, const std::function<Value(Value)>& function) {
  const int lastAxis = requireMinRank(x, 3, "input 0").rank() - 1;
  if (!c.readBool("channels_last")) return function(x);
  return moveAxis(c.graph, function(moveAxis(c.graph, x, lastAxis, 1)), 1, lastAxis);
}

Family getQuantizationFamily() {
  static constexpr Operator kOperators[] = {
      {"DequantizeLinear", 10, 3, "axis block_size output_dtype", lowerDequantizeLinear},
      {"DynamicQuantizeLinear", 11, 1, "", lowerDynamicQuantizeLinear},
      {"QuantizeLinear", 10, 3, "axis block_size output_dtype precision saturate", lowerQuantizeLinear},
      makeMicrosoftOperator("DequantizeLinear", 3, "axis", lowerDequantizeLinear),
      makeMicrosoftOperator("QuantizeLinear", 3, "axis", lowerQuantizeLinear),
  };
  return {"Quantization", kOperators};
}

}  // namespace texelrt::ops
