// Activation memory stays near the peak size of the live tensors, on a device without a texture atlas.
#include "compiler/support.h"

namespace texelrt::test {
namespace {

double measureAllocatedToLiveRatio(Network& network) {
  target::DeviceCapabilities capabilities = kFragmentGpu;
  capabilities.usesHostMemory = true;
  capabilities.hasExactDerivatives = true;
  const RunReport report =
      Session(network.build(), Device(std::make_shared<FakeDevice>(capabilities, "llvmpipe"))).profile(network.inputs);
  return static_cast<double>(report.activationBytes) / static_cast<double>(report.liveActivationBytes);
}

TEST(Memory, AChainWithTwoPeaksAlternatesBetweenBlocks) {
  Network n;
  std::string x = n.conv(n.random({1, 3, 181, 237}), {32, 3, 3, 3}, 2);
  x = n.conv(n.conv(x, {32, 1, 3, 3}, 1, 32), {16, 32, 1, 1});
  x = n.conv(n.conv(x, {48, 16, 1, 1}), {48, 1, 3, 3}, 2, 48);
  n.output(n.conv(x, {8, 48, 1, 1}));
  EXPECT_LE(measureAllocatedToLiveRatio(n), 1.5);
}

TEST(Memory, PoolsOfWideAndNarrowMapsShareWithConvolutions) {
  for (const int64_t side : {11, 27}) {
    Network n;
    std::string x = n.conv(n.random({1, 4, side, side}), {320, 4, 1, 1});
    x = n.conv(x, {320, 320, 3, 3});
    for (int pool = 0; pool < 2; ++pool)
      x = n.node("AveragePool", {x},
                 {{"kernel_shape", Ints{3, 3}}, {"pads", Ints(4, 1)}, {"count_include_pad", int64_t{1}}});
    n.output(n.conv(x, {4, 320, 1, 1}));
    EXPECT_LE(measureAllocatedToLiveRatio(n), 1.5) << side;
  }
}

TEST(Memory, Float16StorageNearlyHalvesWeightsAndActivations) {
  Network n;
  std::string x = n.conv(n.random({1, 4, 96, 96}), {64, 4, 3, 3});
  for (int layer = 0; layer < 2; ++layer) x = n.conv(x, {64, 64, 3, 3});
  n.output(n.conv(x, {4, 64, 3, 3}));
  for (const target::DeviceCapabilities& capabilities : {kFragmentGpu, kComputeGpu}) {
    const auto profile = [&](bool fp16) {
      return Session(n.build(), Device(std::make_shared<FakeDevice>(capabilities)), {.fp16 = fp16}).profile(n.inputs);
    };
    const RunReport float32 = profile(false);
    const RunReport float16 = profile(true);
    // The input and the output stay float32.
    EXPECT_LE(float16.weightBytes, float32.weightBytes * 6 / 10);
    EXPECT_LE(float16.activationBytes, float32.activationBytes * 6 / 10);
  }
}

}  // namespace
}  // namespace texelrt::test
