// Neural network operators, for behavior that neither ONNX's node tests nor onnxruntime covers.
#include <cmath>

#include "ops/support.h"

namespace texelrt::test {
namespace {

class NetworkOperators : public BackendTest {
 protected:
  static Floats runToFloats(const OneNode& node) { return getElements<float>(runNode(node)); }
};

INSTANTIATE_TEST_SUITE_P(Backends, NetworkOperators, testing::ValuesIn(kCheckedBackends), formatBackendName);

TEST_P(NetworkOperators, TopKTreatsNaNAsTheLargestKeyAndIsStable) {
  Floats keys(300, 1);
  keys[200] = NAN;
  keys[100] = INFINITY;
  keys[299] = -INFINITY;
  const auto getIndices = [&](int64_t largest) {
    const OneNode node{"TopK", {makeVector(keys), makeVector<int64_t>({4})}, {{"largest", largest}}, 21, 2};
    return getElements<int64_t>(node.run(GetParam())[1]);
  };
  EXPECT_EQ(getIndices(1), (Ints{200, 100, 0, 1}));
  EXPECT_EQ(getIndices(0), (Ints{299, 0, 1, 2}));
}

TEST_P(NetworkOperators, SoftcapDoesNotUnmaskKeys) {
  const Tensor heads = randomTensor({1, 1, 2, 4}), values({1, 1, 2, 1}, Floats{3, 100});
  const Attributes attributes{{"is_causal", int64_t{1}}, {"softcap", 0.5F}};
  EXPECT_FLOAT_EQ(runToFloats({"Attention", {heads, heads, values}, attributes, 23})[0], 3);
}

TEST_P(NetworkOperators, AnInfinityReachesOnlyItsOwnWindowOfConvTranspose) {
  const Tensor x({1, 1, 3}, Floats{1, INFINITY, 2}), weights({1, 1, 3}, Floats{1, 2, 3});
  EXPECT_EQ(runToFloats({"ConvTranspose", {x, weights}, {{"strides", Ints{2}}}}),
            (Floats{1, 2, INFINITY, INFINITY, INFINITY, 4, 6}));
}

TEST_P(NetworkOperators, NearestResizeIsExactAtIntegerCoordinates) {
  // Output 6 of 13 maps exactly to input 5 of 11, which float32 arithmetic misses.
  const Tensor x = makeVector<float>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  const OneNode node{
      "Resize", {x, Tensor(), Tensor(), makeVector<int64_t>({13})}, {{"nearest_mode", std::string("ceil")}}};
  EXPECT_EQ(runToFloats(node), (Floats{0, 1, 2, 3, 4, 5, 5, 6, 7, 8, 9, 10, 10}));
}

TEST_P(NetworkOperators, ResizeRoundsAndSaturatesIntegers) {
  const Tensor x = makeVector<uint8_t>({0, 0, 255, 255});
  const OneNode node{"Resize", {x, Tensor(), makeVector<float>({2})}, {{"mode", std::string("cubic")}}};
  EXPECT_EQ(getElements<uint8_t>(runNode(node)), (std::vector<uint8_t>{0, 0, 0, 58, 197, 255, 255, 255}));
}

TEST(NetworkRefusal, InvalidNodesAreNamed) {
  const Tensor matrix = randomTensor({2, 3}), image = randomTensor({1, 4, 5, 5}), weights = randomTensor({2, 4, 3, 3});
  const Tensor sequence = randomTensor({2, 1, 3}), gate = randomTensor({1, 3, 3}), bias = randomTensor({1, 6});
  const std::vector<std::pair<OneNode, std::string>> cases = {
      {{"MatMul", {matrix, matrix}}, "cannot multiply shapes [2, 3] and [2, 3]"},
      {{"Einsum", {matrix}, {{"equation", std::string("ij->ik")}}}, "label 'k'"},
      {{"Conv", {image, weights}, {{"group", int64_t{2}}}}, "do not match 4 input channels"},
      {{"Conv", {image, weights}, {{"strides", Ints{0, 1}}}}, "strides must be from 1"},
      {{"MaxPool", {image}, {{"kernel_shape", Ints{9, 1}}}}, "kernel size 9 exceeds spatial size 5"},
      {{"Resize", {matrix, Tensor(), makeVector<float>({1, NAN})}},
       "scales must be positive and at most 1073741824, not nan"},
      {{"TopK", {matrix, makeVector<int64_t>({4})}}, "K must be from 0 to 3, the size of axis 1, not 4"},
      {{"DFT", {randomTensor({1, 4, 1}), makeScalar<int64_t>(1 << 28)}}, "the limit is 33554432"},
      {{"RNN", {sequence, gate, gate, bias, makeVector<int32_t>({3})}}, "sequence_lens must be"},
      {{"ScatterND", {matrix, Tensor({1, 1}, Ints{2}), randomTensor({1, 3})}}, "for an axis of size 2"},
      {{"NegativeLogLikelihoodLoss", {matrix, makeVector<int64_t>({0, 3})}}, "target must be"},
      {{"RoiAlign", {image, Tensor({1, 4}, Floats{0, 0, 1e9F, 1}), makeVector<int64_t>({0})}}, "the limit is 4096"},
  };
  for (const auto& testCase : cases) {
    EXPECT_THAT([&] { testCase.first.run(Backend::Gl); }, failsWith(testCase.first.opType + "_0", testCase.second));
  }
}

struct DynamicLengthCase {
  Shape shape;  ///< -1 marks the dynamic axis.
  std::function<std::string(ModelBuilder&, const std::string& x)> build;
};

TEST(NetworkOperatorsOnDynamicLengths, NewLengthsCompileNoProgram) {
  const auto weights = [](ModelBuilder& b, const Shape& shape) { return b.constant(randomTensor(shape)); };
  const std::vector<DynamicLengthCase> cases = {
      {{-1, 1, 4},
       [&](auto& b, auto& x) { return b.node("LSTM", {x, weights(b, {1, 16, 4}), weights(b, {1, 16, 4})}); }},
      {{2, -1}, [](auto& b, auto& x) { return b.node("TopK", {x, b.ints({5})}); }},
      {{2, -1}, [](auto& b, auto& x) { return b.node("CumSum", {x, b.ints({1})}); }},
      {{1, 2, -1, 4}, [](auto& b, auto& x) { return b.node("Attention", {x, x, x}, {{"is_causal", int64_t{1}}}); }},
      {{1, -1, 1}, [&](auto& b, auto& x) { return b.node("STFT", {x, b.ints({4}), weights(b, {16})}); }},
      {{1, 4, -1},
       [&](auto& b, auto& x) { return b.node("ConvTranspose", {x, weights(b, {4, 4, 4})}, {{"strides", Ints{2}}}); }},
      {{1, 4, -1},
       [](auto& b, auto& x) { return b.node("AveragePool", {x}, {{"kernel_shape", Ints{3}}, {"pads", Ints{1, 1}}}); }},
      {{1, 4, -1},
       [](auto& b, auto& x) {
         return b.node("Resize", {x, "", "", b.ints({1, 4, 50})}, {{"mode", std::string("linear")}});
       }},
  };
  const Device& device = getSharedDevice(Backend::Gl);
  for (const DynamicLengthCase& testCase : cases) {
    ModelBuilder b(23);
    SCOPED_TRACE(b.output(testCase.build(b, b.input("x", testCase.shape))));
    Session session(b.build(), device), reference(b.build(), getSharedDevice(Backend::Cpu));
    const auto run = [&](int64_t length) {
      Shape shape = testCase.shape;
      std::ranges::replace(shape, -1, length);
      const Inputs inputs{{"x", randomTensor(shape)}};
      EXPECT_TRUE(isClose(session.run(inputs)[0], reference.run(inputs)[0])) << "length " << length;
    };
    for (const int64_t length : {40, 45, 60, 120}) run(length);
    const int64_t compiled = device.counters().programsCompiled;
    for (const int64_t length : {41, 54, 96, 111}) run(length);
    EXPECT_EQ(device.counters().programsCompiled, compiled);
  }
}

}  // namespace
}  // namespace texelrt::test
