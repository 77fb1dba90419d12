// The plans that the compiler generates, and what a session caches. Nothing here runs a shader.
// TEXELRT_UPDATE_SNAPSHOTS=1 rewrites the files in snapshots/.
#include <cstdlib>

#include "base/file.h"
#include "compiler/support.h"
#include "session/runner.h"

namespace texelrt::test {
namespace {

using Definition = std::function<std::string(Network&)>;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<PassReport> compileArithmeticPasses(const Definition& define,
                                                const target::DeviceCapabilities& capabilities,
                                                const SessionOptions& options = {}) {
  std::vector<PassReport> passes = compilePasses(define, capabilities, options);
  std::erase_if(passes, [](const PassReport& pass) { return !pass.arithmetic; });
  return passes;
}

std::vector<std::string> getKinds(const std::vector<PassReport>& passes) {
  std::vector<std::string> kinds;
  for (const PassReport& pass : passes) kinds.push_back(pass.kind);
  return kinds;
}

/// Each fetch has a name of its own: its input's, and a number.
int countFetches(const std::string& input, const std::string& source) {
  int count = 0;
  while (source.contains(" " + input + "_" + std::to_string(count) + " =")) ++count;
  return count;
}

std::string formatTuning(int columns, int width, const std::string& otherSettings = "") {
  return "columns=" + std::to_string(columns) + ",tileHeight=1,tileWidth=" + std::to_string(width) +
         ",unroll=1,sampleTextures=0," + (otherSettings.empty() ? "slices=1,uniformWeights=0" : otherSettings);
}

std::string addDenseLayer(Network& n) { return n.node("Relu", {n.dense(n.random({6, 7}), 7, 8)}); }
std::string addPointwiseConv(Network& n) { return n.conv(n.random({1, 16, 8, 8}), {8, 16, 1, 1}); }
std::string addDepthwiseConv(Network& n) { return n.conv(n.random({1, 8, 8, 8}), {8, 1, 3, 3}, 1, 8); }
std::string addSoftmax(Network& n) { return n.node("Softmax", {n.random({8, 64})}); }
std::string addLayerNorm(Network& n) { return n.layerNorm(n.random({8, 64}), 64); }

struct Snapshot {
  std::string file;  ///< Its extension picks the language.
  std::string kind;  ///< The first pass of this kind is the one compared.
  Definition define;
  SessionOptions options{.tuning = formatTuning(1, 1) + ",targets=1"};
};

TEST(Snapshots, MatchTheGeneratedShaders) {
  const Snapshot snapshots[] = {
      {"matmul_2x2.glsl", "matmul", addDenseLayer, {.packing = Packing::Block2x2, .tuning = formatTuning(1, 1)}},
      {"matmul_1x4_tiled.glsl", "matmul", addDenseLayer, {.packing = Packing::Row1x4, .tuning = formatTuning(2, 2)}},
      {"conv_uniform_weights.glsl",
       "conv",
       addPointwiseConv,
       {.tuning = formatTuning(2, 2, "slices=1,uniformWeights=1")}},
      {"conv_depthwise.glsl", "conv", addDepthwiseConv},
      {"softmax_maximum.glsl", "reduce", addSoftmax},
      {"hard_sigmoid.glsl", "map", [](Network& n) { return n.node("HardSigmoid", {n.random({3, 8})}); }},
      {"depth_to_space.glsl", "repack",
       [](Network& n) { return n.node("DepthToSpace", {n.random({1, 8, 4, 4})}, {{"blocksize", int64_t{2}}}); }},
      {"matmul_tiled.wgsl", "matmul", addDenseLayer, {.tuning = formatTuning(2, 2)}},
      {"conv_sliced.wgsl", "conv", addPointwiseConv, {.tuning = formatTuning(1, 1, "slices=4")}},
      {"layer_norm.wgsl", "rows", addLayerNorm},
      {"transpose.wgsl", "transpose", [](Network& n) { return n.transpose(n.random({20, 36}), {1, 0}); }},
      {"celu.wgsl", "map", [](Network& n) { return n.node("Celu", {n.random({3, 8})}, {{"alpha", 2.F}}); }},
  };
  for (const Snapshot& snapshot : snapshots) {
    const bool isCompute = snapshot.file.ends_with("wgsl");
    SessionOptions options = snapshot.options;
    options.tuning += isCompute ? ",threads=64" : ",textureWidth=64";
    const std::vector<PassReport> passes =
        compilePasses(snapshot.define, isCompute ? kComputeGpu : kFragmentGpu, options);
    const auto pass = std::ranges::find(passes, snapshot.kind, &PassReport::kind);
    ASSERT_NE(pass, passes.end()) << snapshot.file;
    const std::string path = "tests/compiler/snapshots/" + snapshot.file;
    if (std::getenv("TEXELRT_UPDATE_SNAPSHOTS") != nullptr) writeFile(path, {pass->source});
    EXPECT_EQ(pass->source, readFile(path)) << "If the change is intended, run again with TEXELRT_UPDATE_SNAPSHOTS=1.";
  }
}

TEST(Fetches, ABlockProductReadsOnePairOfBlocksInEachStep) {
  const auto passes = compileArithmeticPasses(addDenseLayer, kFragmentGpu,
                                              {.packing = Packing::Block2x2, .tuning = formatTuning(1, 1)});
  ASSERT_THAT(getKinds(passes), ElementsAre("matmul"));
  const std::string& source = passes[0].source;
  EXPECT_THAT(source, HasSubstr("left_0.xxzz * right_0.xyxy"));
  EXPECT_THAT(source, HasSubstr("k < 4;"));  // K is 7.
  EXPECT_EQ(countFetches("left", source), 1);
  EXPECT_EQ(countFetches("right", source), 1);
  EXPECT_EQ(countFetches("source2", source), 1);
  EXPECT_THAT(passes[0].nodes, ElementsAre("MatMul_0", "Add_1", "Relu_2"));
}

TEST(Fetches, ATileSharesThem) {
  for (const target::DeviceCapabilities& capabilities : {kFragmentGpu, kComputeGpu}) {
    const std::string pointwise =
        compileArithmeticPasses(addPointwiseConv, capabilities, {.tuning = formatTuning(2, 4)}).at(0).source;
    EXPECT_EQ(countFetches("activations", pointwise), 4);
    EXPECT_EQ(countFetches("weights", pointwise), 8);
    const std::string depthwise =
        compileArithmeticPasses(addDepthwiseConv, capabilities, {.tuning = formatTuning(1, 4)}).at(0).source;
    EXPECT_EQ(countFetches("activations", depthwise), 3 * 6);
    EXPECT_EQ(countFetches("weights", depthwise), 9);
  }
}

TEST(Fetches, PointwiseWorkReadsEachTexelOnce) {
  const auto sum = [](Network& n) { return n.node("Add", {n.random({3, 5, 7}), n.random({3, 5, 7})}); };
  const std::vector<PassReport> passes = compilePasses(sum, kFragmentGpu);
  ASSERT_EQ(passes.size(), 1);
  EXPECT_EQ(countFetches("source0", passes[0].source), 1);
  EXPECT_EQ(countFetches("source1", passes[0].source), 1);
}

TEST(Fusion, NormalizationBiasActivationAndResidualCostNoPass) {
  const auto block = [](bool hasEpilogue) {
    return [hasEpilogue](Network& n) {
      const std::string x = n.conv(n.random({1, 8, 12, 12}), {8, 8, 1, 1});
      const std::string y = n.conv(x, {8, 8, 3, 3});
      if (!hasEpilogue) return y;
      const std::string normal =
          n.node("BatchNormalization", {y, n.weights({8}), n.weights({8}), n.weights({8}), n.weights({8}, 0)});
      return n.node("Celu", {n.node("Add", {n.node("HardSigmoid", {normal}), x})});
    };
  };
  const SessionOptions options{.tuning = "slices=1"};
  for (const target::DeviceCapabilities& capabilities : {kFragmentGpu, kComputeGpu}) {
    EXPECT_THAT(getKinds(compileArithmeticPasses(block(true), capabilities, options)), ElementsAre("conv", "conv"));
    EXPECT_EQ(compilePasses(block(true), capabilities, options).size(),
              compilePasses(block(false), capabilities, options).size());
  }
}

TEST(Fusion, SoftmaxAndLayerNormalizationAreOnePassOnComputeDevices) {
  for (const auto define : {addSoftmax, addLayerNorm})
    EXPECT_THAT(getKinds(compileArithmeticPasses(define, kComputeGpu)), ElementsAre("rows"));
}

TEST(Fusion, TheTiledTransposeServesWhatIsABatchOfMatrices) {
  const auto kinds = [](const Shape& shape, const Ints& order,
                        const target::DeviceCapabilities& capabilities = kComputeGpu) {
    return getKinds(compilePasses([&](Network& n) { return n.transpose(n.random(shape), order); }, capabilities));
  };
  EXPECT_THAT(kinds({33, 50}, {1, 0}), ElementsAre("transpose"));
  EXPECT_THAT(kinds({2, 24, 9, 7}, {0, 2, 3, 1}), ElementsAre("transpose"));
  EXPECT_THAT(kinds({2, 9, 7, 24}, {0, 3, 1, 2}), ElementsAre("transpose"));
  EXPECT_THAT(kinds({2, 9, 7, 24}, {0, 2, 1, 3}), ElementsAre("repack"));
  EXPECT_THAT(kinds({9, 7, 24}, {2, 1, 0}), ElementsAre("repack"));
  EXPECT_THAT(kinds({33, 50}, {1, 0}, kFragmentGpu), ElementsAre("repack"));
}

class Sessions : public testing::TestWithParam<target::DeviceCapabilities> {
 protected:
  /// Returns the number of segments that the run compiled.
  static int64_t runAndCountCompilations(session::Runner& runner, const Inputs& inputs) {
    const device::DeviceLock lock(*runner.getDevice().driver());
    const int64_t before = runner.getDevice().counters().plansCompiled;
    runner.run(inputs, runner.getAllOutputs(), nullptr);
    return runner.getDevice().counters().plansCompiled - before;
  }

  std::shared_ptr<FakeDevice> device_ = std::make_shared<FakeDevice>(GetParam());
  DeviceCounters& counters_ = device_->counters();
  Session session_{buildEncoderModel(), Device(device_)};
};

TEST_P(Sessions, UnseenSizesCompileNoPlanAndUploadNoWeight) {
  session_.run(makeEncoderInputs(2, 9));
  session_.run(makeEncoderInputs(1, 9));
  const DeviceCounters warm = counters_;
  for (const int64_t batch : {3, 1, 2}) {
    for (int64_t length = 2; length <= 120; length += batch) {
      const int64_t before = counters_.uploadedBytes;
      session_.run(makeEncoderInputs(batch, length));
      ASSERT_EQ(counters_.plansCompiled, warm.plansCompiled) << batch << " x " << length;
      ASSERT_EQ(counters_.programsCompiled, warm.programsCompiled) << batch << " x " << length;
      ASSERT_EQ(counters_.uploadedBytes - before, 2 * batch * length * sizeof(int32_t)) << batch << " x " << length;
    }
  }
}

TEST_P(Sessions, MemoryGrowsInAFewStepsAndStaysFlat) {
  int allocatingRunCount = 0;
  for (int64_t length = 40; length <= 100; ++length) {
    const int64_t before = counters_.allocations;
    session_.run(makeEncoderInputs(1, length));
    allocatingRunCount += counters_.allocations > before ? 1 : 0;
  }
  EXPECT_LE(allocatingRunCount, 15);
  const int64_t bytes = counters_.liveBytes;
  for (int64_t length = 98; length > 40; --length) {
    session_.run(makeEncoderInputs(1, length));
    session_.run(makeEncoderInputs(1, 99));
    ASSERT_LE(counters_.liveBytes, bytes * 3 / 2);
  }
}

TEST_P(Sessions, ARunOfManySegmentsIsCompiledOnce) {
  Network n;
  std::string x = n.random({4});
  for (int i = 0; i < 50; ++i) {
    const std::string nonZeroCount = n.node("Size", {n.node("NonZero", {x})});
    x = n.node("Add", {n.node("Tanh", {x}), n.node("Cast", {nonZeroCount}, {{"to", int64_t{1}}})});
  }
  n.output(x);
  session::Runner runner(n.build(), Device(device_), {});
  EXPECT_GE(runAndCountCompilations(runner, n.inputs), 50);
  EXPECT_EQ(runAndCountCompilations(runner, n.inputs), 0);
}

INSTANTIATE_TEST_SUITE_P(Gpus, Sessions, testing::Values(kFragmentGpu, kComputeGpu),
                         [](const auto& info) { return info.index == 0 ? "fragment" : "compute"; });

}  // namespace
}  // namespace texelrt::test
