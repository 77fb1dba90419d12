// The schedules and shaders of tile-based GPUs. scripts/check_spills.sh checks them with the real compilers.
#include "compiler/support.h"

namespace texelrt::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kProfiles[] = {"generic",  "pi4",       "pi5",        "mali-t860",
                                     "mali-g52", "mali-g610", "adreno-306", "adreno-630"};

std::vector<PassReport> compileContractions(const std::function<std::string(Network&)>& define, const char* profile) {
  std::vector<PassReport> passes = compilePasses(define, kFragmentGpu, {.like = profile});
  std::erase_if(passes, [](const PassReport& pass) { return pass.multiplyAdds == 0; });
  return passes;
}

TEST(SmallGpus, AConvolutionKeepsEightMultiplyAddsPerLoad) {
  for (const char* profile : kProfiles) {
    const auto passes =
        compileContractions([](Network& n) { return n.conv(n.random({1, 64, 24, 24}), {64, 64, 3, 3}); }, profile);
    ASSERT_EQ(passes.size(), 1) << profile;
    EXPECT_GE(passes[0].multiplyAdds, 8 * passes[0].texelLoads) << profile;
  }
}

TEST(SmallGpus, TheRegistersLimitATileBeforeTheRenderTargetsDo) {
  const auto define = [](Network& n) { return n.conv(n.random({1, 64, 24, 24}), {64, 64, 1, 1}); };
  EXPECT_THAT(compileContractions(define, "adreno-630").at(0).source, HasSubstr("result[7] ="));
  EXPECT_THAT(compileContractions(define, "mali-g52").at(0).source, Not(HasSubstr("result[7] =")));
}

/// Also checks the results, on a real device.
std::vector<PassReport> runContractions(const std::function<std::string(Network&)>& define,
                                        const SessionOptions& options) {
  Network n;
  n.output(define(n));
  Session session(n.build(), getSharedDevice(Backend::Gl), options);
  expectHostResults(session, n.inputs, options.fp16 ? 2e-3 : 2e-5);
  std::vector<PassReport> passes = session.profile(n.inputs).passes;
  std::erase_if(passes, [](const PassReport& pass) { return pass.multiplyAdds == 0; });
  return passes;
}

TEST(SmallGpus, AWeightStationaryTileCoversARowOfSeven) {
  const auto define = [](Network& n) {
    return n.conv(n.conv(n.random({1, 66, 7, 7}), {66, 1, 3, 3}, 1, 66), {256, 66, 1, 1});
  };
  const PassReport pass = runContractions(define, {.like = "mali-g52"}).at(1);
  EXPECT_THAT(pass.schedule, HasSubstr("tiles of 1x4x1x7"));
  EXPECT_GT(pass.multiplyAdds, 10 * pass.texelLoads);
}

TEST(SmallGpus, PairsOfQuadLanesExceedTheReuseOfFourRenderTargets) {
  const auto define = [](Network& n) { return n.conv(n.random({1, 96, 16, 16}), {64, 96, 1, 1}); };
  const PassReport pass = runContractions(define, {.like = "pi4"}).at(0);
  EXPECT_THAT(pass.schedule, HasSubstr("quads sharing by 2"));
  EXPECT_GT(pass.multiplyAdds, 8 * pass.texelLoads);
}

// With positive terms, a float16 accumulator would be off by several percent.
TEST(SmallGpus, HalfProductsAreAccumulatedInFloat32) {
  const auto define = [](Network& n) {
    return n.node("MatMul", {n.node("Abs", {n.random({256, 4098})}), n.weights({4098, 32}, 0)});
  };
  const PassReport pass = runContractions(define, {.fp16 = true, .like = "mali-g52"}).at(0);
  EXPECT_THAT(pass.source, HasSubstr("mediump vec4 right_0"));
  EXPECT_THAT(pass.source, Not(HasSubstr("mediump vec4 sum")));
}

TEST(SmallGpus, OnlyFloat16LayersWithWeightsMultiplyInHalfPrecision) {
  const auto usesMediump = [](const std::function<std::string(Network&)>& define, const SessionOptions& options) {
    return std::ranges::any_of(compilePasses(define, kFragmentGpu, options),
                               [](const PassReport& pass) { return pass.source.contains("mediump"); });
  };
  const auto dense = [](Network& n) { return n.dense(n.random({256, 64}), 64, 64); };
  const auto scores = [](Network& n) { return n.node("MatMul", {n.random({256, 64}), n.random({64, 256})}); };
  EXPECT_TRUE(usesMediump(dense, {.fp16 = true, .like = "mali-g52"}));
  EXPECT_FALSE(usesMediump(dense, {.like = "mali-g52"}));
  EXPECT_FALSE(usesMediump(dense, {.fp16 = true, .like = "pi5"}));
  EXPECT_FALSE(usesMediump(scores, {.fp16 = true, .like = "mali-g52"}));
}

TEST(SmallGpus, LayersOfDifferentDepthShareAProgram) {
  const auto passes = compileContractions(
      [](Network& n) {
        std::string x = n.random({1, 40, 24, 24});
        for (const int64_t depth : {40, 56, 72, 88}) x = n.conv(x, {depth + 16, depth, 1, 1});
        return x;
      },
      "pi4");
  ASSERT_EQ(passes.size(), 4);
  const auto getMain = [](const PassReport& pass) { return pass.source.substr(pass.source.find("void main")); };
  EXPECT_EQ(getMain(passes[1]), getMain(passes[2]));
}

TEST(SmallGpus, OnlyAShortEpilogueIsFused) {
  const auto compileWith = [](const char* activation) {
    const auto define = [&](Network& n) { return n.node(activation, {n.dense(n.random({64, 32}), 32, 64)}); };
    return std::ranges::count(compilePasses(define, kFragmentGpu, {.like = "pi4"}), true, &PassReport::arithmetic);
  };
  EXPECT_EQ(compileWith("Relu"), 1);
  EXPECT_EQ(compileWith("Gelu"), 2);
}

// Indices are divided by a uniform in floating point, where an inexact quotient would select another element.
TEST(SmallGpus, IndicesNearTheLimitOfFloatDivisionAreExact) {
  for (const int64_t columnCount : {7, 41, 1021}) {
    Network n;
    n.output(n.transpose(n.random({((1 << 21) - 8) / columnCount, columnCount}), {1, 0}));
    Session session(n.build(), getSharedDevice(Backend::Gl), {.like = "pi4"});
    expectHostResults(session, n.inputs, 0);
  }
}

TEST(SmallGpus, DynamicShapesGiveTheHostsResults) {
  for (const Backend backend : kShaderBackends) {
    Session session(buildEncoderModel(), getSharedDevice(backend), {.like = "mali-g52"});
    expectHostResults(session, makeEncoderInputs(1, 5));
    expectHostResults(session, makeEncoderInputs(3, 37));
  }
}

}  // namespace
}  // namespace texelrt::test
