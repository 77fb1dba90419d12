// Fragments that share their work within a quad.
#include <cmath>

#include "compiler/support.h"

namespace texelrt::test {
namespace {

class Quads : public testing::TestWithParam<ScheduleCase> {};

TEST_P(Quads, GiveTheHostsResultsAtSizesThatFillNoTile) {
  Network n;
  // Tensors of fewer than 1024 elements would stay float32.
  const std::string wide = n.node("Relu", {n.conv(n.random({1, 149, 5, 9}), {26, 149, 1, 1})});
  const std::string mixed = n.node("Add", {wide, n.conv(wide, {26, 1, 3, 3}, 1, 26)});
  n.output(n.conv(mixed, {17, 26, 3, 3}, 2));
  n.output(n.dense(n.node("Flatten", {n.node("GlobalAveragePool", {mixed})}), 26, 30));
  const std::string tokens = n.layerNorm(n.dense(n.random({2, 19, 13}), 13, 21), 21);
  const std::string probabilities = n.node("Softmax", {n.node("MatMul", {tokens, n.transpose(tokens, {0, 2, 1})})});
  n.output(n.node("MatMul", {probabilities, tokens}));
  checkScheduleCase(GetParam(), n.build(), n.inputs);
}

INSTANTIATE_TEST_SUITE_P(
    AsOnGpus, Quads,
    testing::Values(
        ScheduleCase{"unshared", Backend::Gl, makeDesktopOptions("quadSlices=1,slices=1"), "over 1x1x149, quads",
                     [](const RecordedPass& pass) { return pass.contains("for (") && !pass.contains("dFd"); }},
        ScheduleCase{"inPairs", Backend::Gl, makeDesktopOptions("quadSlices=2"), "sharing by 2"},
        ScheduleCase{"prefetching", Backend::Gl, makeDesktopOptions("quadSlices=4,slices=1"), "sharing by 4",
                     [](const RecordedPass& pass) { return pass.contains("vec4 prefetched"); }},
        ScheduleCase{"inSlices", Backend::Gl, makeDesktopOptions("quadSlices=4,slices=2"), "in 2 slices, quads"},
        ScheduleCase{"float16", Backend::Gl, makeDesktopOptions("", {.fp16 = true}), "sharing by 4",
                     [](const RecordedPass& pass) { return pass.contains("dFdy") && pass.writesFloat16(); }},
        ScheduleCase{"inLayerGroups", Backend::Gl, makeDesktopOptions(), "sharing by 4",
                     [](const RecordedPass& pass) { return pass.contains("dFdy") && pass.writesSeveralLayerGroups(); },
                     [](target::DeviceCapabilities& capabilities) { capabilities.maxTextureSide = 8; }}),
    testing::PrintToStringParamName());

TEST(QuadSharing, IsDisabledByItsOverride) {
  const auto define = [](Network& n) { return n.conv(n.random({1, 149, 5, 9}), {26, 149, 1, 1}); };
  target::DeviceCapabilities capabilities = kFragmentGpu;
  capabilities.hasExactDerivatives = true;
  const auto hasSchedule = [](const auto& matcher) {
    return testing::Contains(testing::Field(&PassReport::schedule, matcher));
  };
  EXPECT_THAT(compilePasses(define, capabilities), hasSchedule(testing::HasSubstr("quads sharing by")));
  EXPECT_THAT(compilePasses(define, capabilities, {.tuning = "quadSlices=1,slices=1"}),
              hasSchedule(testing::EndsWith("over 1x1x149, quads")));
}

TEST(QuadSharing, CarriesInfinitiesAndNaNThroughSumsAndExtremes) {
  constexpr int64_t kRows = 6;
  constexpr int64_t kLength = 37;
  Network n;
  // A depthwise convolution lays its channels out in quads, and does not mix them.
  const std::string inQuads = n.conv(n.input("x", {kRows, kLength, 1, 1}), {kLength, 1, 3, 3}, 1, kLength);
  for (const char* op : {"ReduceMax", "ReduceMin", "ReduceSum"}) n.output(n.node(op, {inQuads, n.ints({1})}));
  Tensor values = randomTensor({kRows, kLength, 1, 1});
  const auto getElement = [&](int64_t row, int64_t column) -> float& {
    return values.mutableData<float>()[row * kLength + column];
  };
  getElement(1, 5) = getElement(2, 36) = NAN;
  getElement(3, 9) = getElement(5, 2) = INFINITY;
  getElement(4, 14) = getElement(5, 30) = -INFINITY;
  const Inputs inputs{{"x", values}};

  Session session(n.build(), getSharedDevice(Backend::Gl), {.poisonMemory = true, .like = "desktop"});
  const std::vector<Tensor> expected = Session(n.build(), getSharedDevice(Backend::Cpu)).run(inputs);
  const std::vector<Tensor> actual = session.run(inputs);
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(isClose(actual[i], expected[i])) << "output " << i;
  EXPECT_TRUE(std::isnan(actual[0].data<float>()[1]));
  const auto isShared = [](const PassReport& pass) {
    return pass.kind == "reduce" && pass.schedule.ends_with("sharing by 4");
  };
  EXPECT_EQ(std::ranges::count_if(session.profile(inputs).passes, isShared), 3);
}

}  // namespace
}  // namespace texelrt::test
