// The choice of a GPU profile, and overrides that a device cannot honour.
#include "target/target.h"
#include "compiler/support.h"

namespace texelrt::test {
namespace {

TEST(GpuProfiles, AreMatchedByRendererName) {
  const std::pair<const char*, const char*> expectedProfiles[] = {
      {"llvmpipe (LLVM 15.0.6, 256 bits)", "llvmpipe"},
      {"ANGLE (Mesa, Vulkan 1.3.230 (llvmpipe (LLVM 15.0.6 256 bits) (0x00000000)), llvmpipe)", "angle-llvmpipe"},
      {"ANGLE (Google, Vulkan 1.3.0 (SwiftShader Device (Subzero) (0x0000C0DE)), SwiftShader driver)", "software"},
      {"softpipe", "software"},
      {"NVIDIA H100 80GB HBM3/PCIe/SSE2", "desktop"},
      {"AMD Radeon RX 6600 (navi23, LLVM 15.0.6, DRM 3.49)", "amd"},
      {"Mesa Intel(R) UHD Graphics 620 (KBL GT2)", "intel"},
      {"V3D 4.2.14.0", "pi4"},
      {"V3D 7.1.14.0", "pi5"},
      {"Mali-T860 (Panfrost)", "mali-t860"},
      {"Mali-G52 r1 (Panfrost)", "mali-g52"},
      {"Mali-G610 (Panfrost)", "mali-g610"},
      {"FD307", "adreno-306"},
      {"FD630", "adreno-630"},
      {"An unknown GPU", "generic"},
      {"", "generic"},
  };
  for (const auto& [renderer, profile] : expectedProfiles)
    EXPECT_EQ(target::matchProfile(renderer).name, profile) << renderer;
}

TEST(GpuProfiles, ADriverThatReportsSoftwareGetsNoHardwareProfile) {
  EXPECT_EQ(target::matchProfile("Intel OpenSWR", true).name, "software");
  EXPECT_EQ(target::matchProfile("An unknown renderer", true).name, "software");
}

TEST(GpuProfiles, AnUnknownNameIsRefusedWithASuggestion) {
  const auto createSession = [](Backend backend) {
    Session(buildEncoderModel(), getSharedDevice(backend), {.like = "desktpo"});
  };
  for (const Backend backend : kCheckedBackends)
    EXPECT_THAT([&] { createSession(backend); }, failsWith("no GPU profile 'desktpo'", "did you mean 'desktop'"));
}

TEST(GpuProfiles, LikeSelectsSchedulesButKeepsTheDevicesWorkarounds) {
  const target::GpuProfile& software = target::findProfile("llvmpipe");
  const target::Target result = makeTarget(kFragmentGpu, software, {.like = "desktop"});
  EXPECT_EQ(result.rules.simdWidth, target::findProfile("desktop").fragment.simdWidth);
  EXPECT_NE(result.rules.simdWidth, software.fragment.simdWidth);
  EXPECT_TRUE(result.workarounds.finishesBeforeReadback);
}

TEST(Overrides, ThatCannotBeHonouredAreErrorsThatNameTheSetting) {
  struct Refusal {
    const target::DeviceCapabilities& capabilities;
    std::string tuning;
    std::string expectedMessage;
    bool fp16 = false;
  };
  const Refusal refusals[] = {
      {kFragmentGpu, "gpuRules=1", "no tuning setting 'gpuRules'"},
      {kFragmentGpu, "quadSlices=3", "'quadSlices' takes a power of two from 1 to 4, not '3'"},
      {kFragmentGpu, "unroll=0", "'unroll' takes an integer from 1 to 16, not '0'"},
      {kFragmentGpu, "unroll=2x", "not '2x'"},
      {kFragmentGpu, "unroll", "not ''"},
      {kFragmentGpu, "targets=16", "targets=16 cannot be honoured"},
      {kFragmentGpu, "columns=4,tileWidth=3", "tileWidth=12 cannot be honoured"},
      {kFragmentGpu, "stack=1", "stack=1 cannot be honoured"},
      {kFragmentGpu, "uniformWeights=1", "uniformWeights=1 cannot be honoured", true},
      {kFragmentGpu, "tiledTranspose=1", "tiledTranspose=1 cannot be honoured"},
      {kFragmentGpu, "threads=64", "threads=64 cannot be honoured"},
      {kFragmentGpu, "quadPositions=100", "quadPositions=100 cannot be honoured"},
      {kFragmentGpu, "quadSlices=2", "quadSlices=2 cannot be honoured"},
      {kComputeGpu, "stack=1", "stack=1 cannot be honoured"},
      {kComputeGpu, "uniformWeights=1", "uniformWeights=1 cannot be honoured"},
      {kComputeGpu, "sampleTextures=1", "sampleTextures=1 cannot be honoured"},
      {kComputeGpu, "textureWidth=64", "textureWidth=64 cannot be honoured"},
      {kComputeGpu, "threads=512", "threads=512 cannot be honoured"},
      {kComputeGpu, "quadSlices=4", "quadSlices=4 cannot be honoured"},
  };
  const Model model = buildEncoderModel();
  for (const Refusal& refusal : refusals) {
    const Device device(std::make_shared<FakeDevice>(refusal.capabilities));
    EXPECT_THAT(([&] { Session(model, device, {.fp16 = refusal.fp16, .tuning = refusal.tuning}); }),
                failsWith(refusal.expectedMessage));
  }
}

TEST(Overrides, ATilePastTheProfilesRegistersIsAnError) {
  const target::GpuProfile& profile = target::findProfile("mali-g52");
  EXPECT_NO_THROW(makeTarget(kFragmentGpu, profile, {.tuning = "columns=1,tileWidth=7"}));
  for (const target::DeviceCapabilities& capabilities : {kFragmentGpu, kComputeGpu}) {
    EXPECT_NO_THROW(makeTarget(capabilities, profile, {.tuning = "columns=2,tileWidth=3"}));
    EXPECT_THAT([&] { makeTarget(capabilities, profile, {.tuning = "columns=2,tileWidth=4"}); },
                failsWith("columns=2 and tileHeight*tileWidth=4 cannot be honoured", "registers"));
  }
}

TEST(Overrides, AtADevicesLimitsAreAccepted) {
  target::DeviceCapabilities fragment = kFragmentGpu;
  fragment.supportsTextureBarrier = fragment.hasExactDerivatives = true;
  const target::GpuProfile& profile = target::findProfile("desktop");
  EXPECT_NO_THROW(makeTarget(fragment, profile,
                             {.tuning = "targets=8,columns=4,tileWidth=2,stack=1,uniformWeights=1,sampleTextures=1"}));
  EXPECT_NO_THROW(makeTarget(fragment, profile, {.tuning = "columns=1,uniformWeights=0,quadSlices=4"}));
  for (const std::string setting : {"columns=2", "uniformWeights=1"}) {
    EXPECT_THAT([&] { makeTarget(fragment, profile, {.tuning = setting + ",quadSlices=4"}); },
                failsWith(setting + " cannot be honoured"));
  }
  EXPECT_EQ(makeTarget(kComputeGpu, profile, {.tuning = "threads=256,tiledTranspose=1"}).rules.workgroups.threads, 256);
}

}  // namespace
}  // namespace texelrt::test
