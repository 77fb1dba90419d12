// Tensors that share one texture.
#include "runtime/memory/texture_atlas.h"

#include <random>

#include "compiler/support.h"
#include "glsl/print.h"

namespace texelrt::test {
namespace {

using runtime::AtlasRequest;

TEST(TextureAtlas, NeverOverlapsTensorsWithOverlappingLifetimes) {
  std::mt19937 random(1);
  const auto drawUpTo = [&](int maximum) { return static_cast<int>(random() % (maximum + 1)); };
  for (int round = 0; round < 200; ++round) {
    std::vector<AtlasRequest> requests;
    for (int step = 0; step < 40; ++step)
      requests.push_back(
          {int64_t{16} * (1 + drawUpTo(9)), drawUpTo(1) == 0, {step - drawUpTo(1), step + drawUpTo(drawUpTo(12))}});
    const std::optional<runtime::AtlasLayout> atlas = runtime::packAtlas(requests, 1 << 20);
    ASSERT_TRUE(atlas.has_value());
    for (size_t i = 0; i < requests.size(); ++i) {
      const auto [row, isRight] = atlas->offsets[i];
      ASSERT_TRUE(row >= 0 && row % 16 == 0 && row + requests[i].rows <= atlas->height);
      ASSERT_TRUE(requests[i].isNarrow || !isRight);
      for (size_t j = 0; j < i; ++j) {
        const runtime::AtlasLayout::Offset other = atlas->offsets[j];
        const bool areDisjointInTime = requests[i].lifetime.first > requests[j].lifetime.last ||
                                       requests[j].lifetime.first > requests[i].lifetime.last;
        const bool areDisjointInRows =
            row >= other.firstRow + requests[j].rows || other.firstRow >= row + requests[i].rows;
        const bool sideBySide = requests[i].isNarrow && requests[j].isNarrow && isRight != other.isRight;
        ASSERT_TRUE(areDisjointInTime || areDisjointInRows || sideBySide)
            << "round " << round << ": " << i << " and " << j;
      }
    }
  }
}

TEST(TextureAtlas, AChainTakesNoMoreThanItsLargestPair) {
  std::vector<AtlasRequest> requests;
  for (const int64_t rows : {2, 30, 8, 40, 10, 26, 4}) {
    const int step = static_cast<int>(requests.size());
    requests.push_back({rows, false, {step, step + 1}});
  }
  EXPECT_EQ(runtime::packAtlas(requests, 1000).value_or(runtime::AtlasLayout{}).height, 50);
  EXPECT_FALSE(runtime::packAtlas(requests, 48).has_value());
}

// Mesa has texture barriers only in desktop OpenGL.
TEST(TextureAtlas, HoldsABranchingNetworkInOneTextureNearItsLiveSize) {
  Network n;
  std::string x = n.node("Relu", {n.conv(n.random({1, 3, 192, 256}), {16, 3, 3, 3}, 2)});
  for (int block = 0; block < 2; ++block) {
    const std::string narrow = n.conv(x, {8, 16, 1, 1});
    const std::string concatenated =
        n.node("Concat", {n.conv(narrow, {8, 8, 1, 1}), n.conv(narrow, {8, 8, 3, 3})}, {{"axis", int64_t{1}}});
    x = n.node("Tanh", {n.node("MaxPool", {concatenated}, {{"kernel_shape", Ints{3, 3}}, {"strides", Ints{2, 2}}})});
  }
  n.output(n.conv(x, {40, 16, 1, 1}));
  const Device device({.api = GlApi::Desktop});
  ASSERT_TRUE(device.driver()->getCapabilities().supportsTextureBarrier);
  Session session(n.build(), device, {.poisonMemory = true, .like = "desktop"});
  expectHostResults(session, n.inputs, 2e-5);
  const RunReport report = session.profile(n.inputs);
  EXPECT_LE(report.activationBytes, report.liveActivationBytes * 3 / 2);
  EXPECT_NE(report.passes.at(0).source.find(glsl::kAtlasOffsets), std::string::npos);
  // One for the atlas, and at most one each for the weights and biases of eight convolutions.
  EXPECT_LE(device.counters().allocations, 1 + 2 * 8);
}

}  // namespace
}  // namespace texelrt::test
