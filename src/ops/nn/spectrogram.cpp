// Window functions and the mel filter bank.
#include <cmath>
#include <numbers>

#include "ops/nn/families.h"
#include "ops/nn/support.h"

namespace texelrt::ops {
namespace {

DataType readOutputType(Context& c) { return model::dataTypeFromOnnx(c.readInt("output_datatype", 1)); }

/// mean - first × cos(angle) + second × cos(2 × angle)
Value makeCosineWindow(Context& c, double mean, double first, double second) {
  const int64_t size = requireTableLength(c.resolveDim(c.getInput(0)), "size");
  const auto period = static_cast<double>(std::max<int64_t>(c.readBool("periodic", true) ? size : size - 1, 1));
  std::vector<double> window(size);
  for (int64_t n = 0; n < size; ++n) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(n) / period;
    window[n] = mean - first * std::cos(angle) + second * std::cos(2 * angle);
  }
  return makeConstantTable(c.graph, readOutputType(c), {size}, window);
}

Value lowerHannWindow(Context& c) { return makeCosineWindow(c, 0.5, 0.5, 0); }
Value lowerBlackmanWindow(Context& c) { return makeCosineWindow(c, 0.42, 0.5, 0.08); }

Value lowerHammingWindow(Context& c) {
  if (c.getOpset() < 29) return makeCosineWindow(c, 25.0 / 46, 21.0 / 46, 0);
  return makeCosineWindow(c, c.readFloat("alpha", 0.54), c.readFloat("beta", 0.46), 0);
}

Value lowerMelWeightMatrix(Context& c) {
  const int64_t bands = requireTableLength(c.resolveDim(c.getInput(0)), "num_mel_bins");
  const int64_t length = requireCount(c.resolveDim(c.getInput(1)), 0, "dft_length"), bins = length / 2 + 1;
  const int64_t rate = requireCount(c.resolveDim(c.getInput(2)), 1, "sample_rate");
  const DataType type = readOutputType(c), computeType = getComputeType(type);

  const auto getFrequency = [&](int inputIndex, std::string_view operandName) {
    return fill(c.graph, {}, loadOnlyElement(c.getInput(inputIndex), operandName));
  };
  const Value edges = c.graph.host({getFrequency(3, "lower_edge_hertz"), getFrequency(4, "upper_edge_hertz")},
                                   DataType::Int32, {bands + 2}, {ir::HostKernel::MelBandEdges, {length, rate}});

  return c.graph.map({bins, bands}, [&](const Index& i) {
    const auto getEdge = [&](int n) { return cast(edges.at({i[1] + n}), computeType); };
    const Expr bin = cast(i[0], computeType), center = getEdge(1),
               outerEdge = select(bin < center, getEdge(0), getEdge(2));
    const Expr slope = 1.0 - abs(bin - center) / maximum(abs(outerEdge - center), 1.0);
    return cast(maximum(slope, 0.0), type);
  });
}

}  // namespace

Family getSpectrogramFamily() {
  static constexpr Operator kOperators[] = {
      {"BlackmanWindow", 17, 1, "output_datatype periodic", lowerBlackmanWindow},
      {"HammingWindow", 17, 1, "alpha beta output_datatype periodic", lowerHammingWindow},
      {"HannWindow", 17, 1, "output_datatype periodic", lowerHannWindow},
      {"MelWeightMatrix", 17, 5, "output_datatype", lowerMelWeightMatrix, "The band edges are computed on the host."},
  };
  return {"Spectrogram tables", kOperators};
}

}  // namespace texelrt::ops
