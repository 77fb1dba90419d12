// DynamicQuantizeLSTM: an LSTM with 8-bit weights, whose input and hidden state are quantized before each product.
#include "ops/microsoft/families.h"
#include "ops/nn/quantization.h"
#include "ops/nn/recurrent.h"

namespace texelrt::ops {
namespace {

/// From [directions, depth, 4 × hidden] to the float weights of an LSTM node, which are transposed.
Value dequantizeLstmWeights(Context& c, int weightIndex, int scaleIndex, std::string_view operandName) {
  const Value weights = requireQuantized(requireRank(c.getInput(weightIndex), 3, operandName), 8, operandName);
  const Value scale = requireFloat(c.getInput(scaleIndex), "a scale");
  const Dims shape{weights.dim(0), weights.dim(2), weights.dim(1)};
  requireShape(scale, sliceList(shape, 0, scale.rank() == 2 ? 2 : 1), "a scale");
  const Value zeroPoint = requireShape(c.getInput(scaleIndex + 1), scale.shape(), "a zero point");
  requireSameType(weights, zeroPoint);
  return c.graph.map(shape, [&](const Index& i) {
    const Index column = sliceList(i, 0, scale.rank());
    return dequantize(weights.at({i[0], i[2], i[1]}), scale.at(column), zeroPoint.at(column));
  });
}

Value lowerDynamicQuantizeLstm(Context& c) {
  const auto roundToBytes = [&](Value x) {
    const QuantizedTensor quantized = quantizeDynamically(c.graph, x, x.rank() - 2);
    return c.graph.map(x.shape(), [&](const Index& i) {
      const Index matrix = sliceList(i, 0, x.rank() - 2);
      return dequantize(quantized.elements.at(i), quantized.scale.at(matrix), quantized.zeroPoint.at(matrix));
    });
  };
  return lowerLstmWithWeights(c, dequantizeLstmWeights(c, 1, 8, "W"), dequantizeLstmWeights(c, 2, 10, "R"),
                              roundToBytes);
}

}  // namespace

Family getQuantizedLstmFamily() {
  static constexpr Operator kOperators[] = {
      makeMicrosoftOperator("DynamicQuantizeLSTM", 12,
                            "activation_alpha activation_beta activations clip direction hidden_size input_forget",
                            lowerDynamicQuantizeLstm),
  };
  return {"ONNX Runtime's quantized LSTM", kOperators};
}

}  // namespace texelrt::ops
