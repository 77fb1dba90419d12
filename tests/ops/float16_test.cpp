// Statistics stay in float32, both for float16 tensors and with half-precision storage.
#include <cmath>

#include "ops/support.h"

namespace texelrt::test {
namespace {

class Float16Statistics : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(Backends, Float16Statistics, testing::ValuesIn(kCheckedBackends), formatBackendName);

/// Each statistic has at least 1,024 elements, the size from which half-precision storage applies.
const Shape kInputShape{32, 64, 4, 6};

struct StatisticsNode {
  std::string opType;
  Attributes attributes{};
  std::vector<Shape> parameterShapes{};
};

Model buildModel(const StatisticsNode& node, DataType type) {
  ModelBuilder b(node.opType.starts_with("Reduce") ? 17 : 23);
  // Neg makes the operand a computed tensor, which may be fused or materialized.
  std::vector<std::string> operands{b.node("Neg", {b.input("x", kInputShape, type)})};
  for (const Shape& shape : node.parameterShapes) {
    operands.push_back(b.constant(randomTensor(shape, 7, 0.5, 1).cast(DataType::Float16).cast(type)));
  }
  b.output(b.node(node.opType, operands, node.attributes));
  return b.build();
}

TEST_P(Float16Statistics, NormalizationsAndReductionsMatchFloat64) {
  const Attributes lastAxis{{"axes", Ints{-1}}};
  const Attributes window{{"kernel_shape", Ints{2, 3}}};
  const std::vector<StatisticsNode> nodes = {
      {"LayerNormalization", {}, {{6}, {6}}},
      {"RMSNormalization", {}, {{6}}},
      {"GroupNormalization", {{"num_groups", int64_t{32}}}, {{64}, {64}}},
      {"InstanceNormalization", {}, {{64}, {64}}},
      {"BatchNormalization", {{"training_mode", int64_t{1}}}, {{64}, {64}, {64}, {64}}},
      {"MeanVarianceNormalization", {{"axes", Ints{2, 3}}}},
      {"LpNormalization"},
      {"LRN", {{"size", int64_t{5}}, {"alpha", 1e-7F}, {"bias", 1e-9F}}},
      {"ReduceMean", lastAxis},
      {"ReduceL2", lastAxis},
      {"ReduceLogSumExp", lastAxis},
      {"AveragePool", window},
      {"LpPool", {{"kernel_shape", Ints{2, 3}}, {"p", int64_t{3}}}},
      {"GlobalAveragePool"},
      {"GlobalLpPool"},
      {"Softmax"},
      {"LogSoftmax"},
  };
  // In half precision the variance overflows, the mean is too coarse, and the variance and epsilon underflow.
  const std::pair<float, float> inputRanges[] = {{-20'000, 20'000}, {39.8, 40.2}, {-2e-4, 2e-4}};
  for (const StatisticsNode& node : nodes) {
    Session reference(buildModel(node, DataType::Float64), getSharedDevice(Backend::Cpu));
    Session halfTensors(buildModel(node, DataType::Float16), getSharedDevice(GetParam()));
    Session halfStorage(buildModel(node, DataType::Float32), getSharedDevice(GetParam()), {.fp16 = true});
    for (const auto& [low, high] : inputRanges) {
      SCOPED_TRACE(testing::Message() << node.opType << " of inputs from " << low << " to " << high);
      const Tensor x = randomTensor(kInputShape, 1, low, high).cast(DataType::Float16);
      const Tensor expected = reference.run({{"x", x.cast(DataType::Float64)}})[0].cast(DataType::Float16);
      EXPECT_TRUE(isClose(halfTensors.run({{"x", x}})[0], expected, {.rtol = 2e-3}));
      const Tensor stored = halfStorage.run({{"x", x.cast(DataType::Float32)}})[0];
      EXPECT_TRUE(isClose(stored.cast(DataType::Float16), expected, {.rtol = 2e-3, .atol = 2e-3}));
    }
  }
}

TEST_P(Float16Statistics, AMeanOfSquaresMayExceedTheHalfRangeBetweenNodes) {
  const Tensor x = Tensor({1, 1, 2, 2}, Floats(4, 1000)).cast(DataType::Float16);
  const std::vector<std::pair<std::string, Attributes>> means = {
      {"ReduceMean", {}}, {"GlobalAveragePool", {}}, {"AveragePool", {{"kernel_shape", Ints{2, 2}}}}};
  for (const auto& [opType, attributes] : means) {
    ModelBuilder b;
    const std::string squares = b.node("Pow", {b.input("x", x.shape(), x.type()), b.scalar(2.0F)});
    b.output(b.node("Sqrt", {b.node(opType, {squares}, attributes)}));
    const Tensor rootMeanSquare = createSession(b).run({{"x", x}})[0];
    EXPECT_EQ(getElements<float>(rootMeanSquare.cast(DataType::Float32)), Floats{1000}) << opType;
  }
}

TEST_P(Float16Statistics, HalfPrecisionStorageKeepsValuesComputedFromStatisticsInFloat32) {
  ModelBuilder b;
  const std::string sumOfSquares = b.node("ReduceSumSquare", {b.input("x", {2048, 8}), b.ints({1})});
  const std::string norm = b.node("Sqrt", {sumOfSquares});
  // Both have several consumers, so they are materialized by passes of their own.
  const std::string total = b.node("Add", {sumOfSquares, b.node("Mul", {norm, norm})});
  for (const std::string& divisor : {sumOfSquares, total, b.node("Sqrt", {total})}) {
    b.output(b.node("Div", {"x", divisor}));
  }
  const Inputs inputs{{"x", randomTensor({2048, 8}, 1, -1000, 1000)}};
  const auto expected = Session(b.build(), getSharedDevice(Backend::Cpu)).run(inputs);
  const auto actual = Session(b.build(), getSharedDevice(GetParam()), {.fp16 = true}).run(inputs);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(isClose(actual[i], expected[i], {.rtol = 2e-3})) << i;
}

TEST_P(Float16Statistics, CastStillRounds) {
  ModelBuilder b;
  const std::string halves = b.node("Cast", {b.input("x", {2})}, {{"to", int64_t{10}}});
  b.output(b.node("Cast", {halves}, {{"to", int64_t{1}}}));
  const Tensor rounded = createSession(b).run({{"x", makeVector<float>({2049, 70'000})}})[0];
  EXPECT_EQ(getElements<float>(rounded), (Floats{2048, HUGE_VALF}));
}

}  // namespace
}  // namespace texelrt::test
