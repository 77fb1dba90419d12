// Tensor operators, for what ONNX's node tests omit: edge cases, rounding and dynamic dimensions.
#include <bit>
#include <cmath>

#include "ops/support.h"

namespace texelrt::test {
namespace {

class Operators : public BackendTest {};
INSTANTIATE_TEST_SUITE_P(Backends, Operators, testing::ValuesIn(kCheckedBackends), formatBackendName);

TEST_P(Operators, DivisionIsCorrectlyRounded) {
  const Tensor a = randomTensor({5000}, 1, -1000, 1000);
  const Tensor b = randomTensor({5000}, 2, -3, 3);
  Floats expected;
  std::ranges::transform(a.data<float>(), b.data<float>(), std::back_inserter(expected), std::divides{});
  EXPECT_TRUE(isClose(runNode({"Div", {a, b}}), makeVector(expected), {.rtol = 0, .atol = 0}));
  EXPECT_TRUE(isClose(
      runNode({"Div", {makeVector<float>({0, 1, -1, 0, 3, HUGE_VALF}), makeVector<float>({2, 0, 0, 0, HUGE_VALF, 2})}}),
      makeVector<float>({0, HUGE_VALF, -HUGE_VALF, NAN, 0, HUGE_VALF})));
}

TEST_P(Operators, AnglesOfAnySizeAreReducedExactly) {
  Floats angles = getElements<float>(randomTensor({3000}));
  for (size_t i = 0; i < angles.size(); ++i) angles[i] = std::ldexp(angles[i], static_cast<int>(i % 138) - 10);
  for (const std::string opType : {"Sin", "Cos"}) {
    Floats expected;
    for (const float angle : angles) expected.push_back(opType == "Sin" ? std::sin(angle) : std::cos(angle));
    EXPECT_TRUE(isClose(runNode({opType, {makeVector(angles)}}), makeVector(expected), {.rtol = 1e-6, .atol = 2e-8}));
  }
}

TEST_P(Operators, Int32IndicesAreGatheredOnTheDevice) {
  const Tensor data = makeVector<float>({10, 20, 30});
  const std::vector<int32_t> indices{-1, 0, -3, 1};
  const Floats expected{30, 10, 10, 20};
  for (const char* opType : {"Gather", "GatherElements"})
    EXPECT_EQ(getElements<float>(runNode({opType, {data, makeVector(indices)}})), expected) << opType;
  EXPECT_EQ(getElements<float>(runNode({"GatherND", {data, Tensor({4, 1}, indices)}})), expected);
}

TEST_P(Operators, EdgeCases) {
  const Tensor withNaNs = makeVector<float>({1, NAN, 3, NAN});
  EXPECT_EQ(getElements<int64_t>(runNode({"ArgMax", {withNaNs}})), Ints{1});
  EXPECT_TRUE(isClose(
      runNode({"ReduceLogSumExp", {Tensor({2, 2}, Floats{-HUGE_VALF, -HUGE_VALF, 500, 500}), makeVector(Ints{1})}}),
      Tensor({2, 1}, Floats{-HUGE_VALF, 500.6931F})));
  const Tensor halves = Tensor({70001}, Floats(70001, 0.5)).cast(DataType::Float16);
  EXPECT_TRUE(isClose(runNode({"ReduceMean", {halves}}), makeVector<float>({0.5}).cast(DataType::Float16)));
  EXPECT_EQ(getElements<float>(
                runNode({"Pad", {makeVector<float>({1, 2, 3}), makeVector(Ints{5, 0})}, {{"mode", "reflect"}}})),
            (Floats{2, 1, 2, 3, 2, 1, 2, 3}));
  const std::vector<Tensor> shifted{makeVector<uint8_t>({255, 255, 255}), makeVector<uint8_t>({1, 8, 33})};
  EXPECT_THAT(getElements<uint8_t>(runNode({"BitShift", shifted, {{"direction", "LEFT"}}})),
              testing::ElementsAre(254, 0, 0));
}

TEST_P(Operators, NhwcBlockOperatorsMatchNchw) {
  const Tensor image = randomTensor({2, 4, 6, 12});
  for (const std::string opType : {"DepthToSpace", "SpaceToDepth"}) {
    ModelBuilder b;
    b.output(b.node(opType, {b.input("x", image.shape())}, {{"blocksize", int64_t{2}}}));
    const std::string channelsFirst = b.node("Transpose", {"x"}, {{"perm", Ints{0, 3, 1, 2}}});
    b.output(b.node("Transpose", {b.node(opType, {channelsFirst}, {{"blocksize", int64_t{2}}})},
                    {{"perm", Ints{0, 2, 3, 1}}}));
    const auto graph = std::make_shared<model::Graph>(*b.graph());
    graph->nodes[0].domain = "com.ms.internal.nhwc";
    const auto outputs = Session(Model(graph), getSharedDevice(GetParam())).run({{"x", image}});
    EXPECT_TRUE(isClose(outputs[0], outputs[1]));
  }
}

TEST(HostInterpreter, ProductsLargerThanATileAreExact) {
  constexpr int64_t kSide = 515;
  Floats ramp(kSide * kSide);
  Floats ones(kSide * kSide);
  Floats expected(kSide * kSide);
  for (int64_t row = 0; row < kSide; ++row) {
    for (int64_t column = 0; column < kSide; ++column) {
      ramp[row * kSide + column] = static_cast<float>(row + column);
      ones[row * kSide + column] = row <= column ? 1 : 0;
      expected[row * kSide + column] = static_cast<float>((column + 1) * (2 * row + column)) / 2;
    }
  }
  const Shape shape{kSide, kSide};
  const OneNode product{"MatMul", {Tensor(shape, ramp), Tensor(shape, ones)}};
  EXPECT_TRUE(isClose(product.run(Backend::Cpu)[0], Tensor(shape, expected), {.rtol = 0, .atol = 0}));
}

TEST(HostInterpreter, HalvesRoundToNearestEven) {
  const auto decodeHalf = [](int bits) {
    return static_cast<float>(std::bit_cast<Float16>(static_cast<uint16_t>(bits)));
  };
  EXPECT_EQ(decodeHalf(1), 0x1p-24F);
  EXPECT_EQ(decodeHalf(0xfbff), -65504);
  for (int bits = 0; bits < 0x7bff; ++bits) {
    const float tie = (decodeHalf(bits) + decodeHalf(bits + 1)) / 2;
    ASSERT_EQ(Float16(std::nextafter(tie, 0.0F)).bits, bits);
    ASSERT_EQ(Float16(tie).bits, bits + bits % 2);
    ASSERT_EQ(Float16(-std::nextafter(tie, HUGE_VALF)).bits, 0x8000 + bits + 1);
  }
  EXPECT_EQ(static_cast<float>(Float16(65520)), HUGE_VALF);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16(NAN))));
}

TEST(DynamicDimensions, ShapesThatAModelComputesNeedNoNewProgram) {
  ModelBuilder b;
  const std::string length = b.node("Gather", {b.node("Shape", {b.input("x", {2, -1, 24})}), b.ints({1})});
  const std::string positions = b.node("Slice", {b.constant(randomTensor({64, 24})), b.ints({0}), length});
  const std::string shape = b.node("Concat", {b.ints({0}), length, b.ints({-1, 8})}, {{"axis", int64_t{0}}});
  std::string x = b.node("Reshape", {b.node("Add", {"x", positions}), shape});
  x = b.node("Transpose", {x}, {{"perm", Ints{0, 2, 1, 3}}});
  x = b.node("Concat", {x, b.node("Slice", {x, b.ints({-1}), b.ints({1000}), b.ints({2})})}, {{"axis", int64_t{2}}});
  b.output(b.node("ReduceMean", {b.node("Trilu", {x}), b.ints({2})}));
  const Device& device = getSharedDevice(Backend::Gl);
  Session session(b.build(), device);
  Session reference(b.build(), getSharedDevice(Backend::Cpu));
  const auto runLength = [&](int64_t size) {
    const Inputs inputs{{"x", randomTensor({2, size, 24})}};
    EXPECT_TRUE(isClose(session.run(inputs)[0], reference.run(inputs)[0])) << size;
  };
  runLength(40);
  runLength(21);
  const int64_t programs = device.counters().programsCompiled;
  for (int64_t size = 9; size < 40; ++size) runLength(size);
  EXPECT_EQ(device.counters().programsCompiled, programs);
}

TEST_P(Operators, ALongChainNeedsNoDeepRecursion) {
  ModelBuilder b;
  std::string x = b.input("x", {3});
  const std::string one = b.scalar(1.0F);
  for (int i = 0; i < 10'000; ++i) x = b.node("Add", {x, one});
  b.output(x);
  EXPECT_EQ(getElements<float>(createSession(b).run({{"x", makeVector<float>({0, 1, 2})}})[0]),
            (Floats{10'000, 10'001, 10'002}));
}

}  // namespace
}  // namespace texelrt::test
