#include "target/portable_target.h"

#include <algorithm>

#include "base/fail.h"

namespace texelrt::target {

Target makePortableTarget(Backend backend, Limits limits, const SessionOptions& options) {
  if (backend == Backend::Cpu || backend == Backend::Auto)
    failInvalid("an export is for gl, webgpu or gl-compute, not for {}", toString(backend));
  GpuProfile profile = findProfile(options.like.empty() ? "generic" : options.like);
  // Without it one driver computes wrong results, and the export may reach that driver.
  profile.workarounds.clampsSubtractedCoordinates = true;

  DeviceCapabilities capabilities;
  capabilities.stage = backend == Backend::Gl ? ShaderStage::Fragment : ShaderStage::Compute;
  if (backend == Backend::GlCompute) capabilities.maxInputs = 3;
  if (backend == Backend::WebGpu) {
    // The default limits of the WebGPU specification.
    capabilities.language = ShaderLanguage::Wgsl;
    capabilities.maxInputs = 7;
    capabilities.maxThreads = 256;
  }
  if (backend == Backend::Gl && limits == Limits::Native) {
    const bool isDesktopClass = profile.isSoftware || !profile.workarounds.reloadsTargets;
    capabilities.rendersFloat32 = capabilities.rendersFloat16 = true;
    capabilities.maxTextureSide = isDesktopClass ? 8192 : 4096;
    capabilities.maxTargets = std::clamp(profile.fragment.code.maxTileTexels, 4, 8);
    if (isDesktopClass) capabilities.maxUniformBlockBytes = 65536;
  }
  return makeTarget(capabilities, profile, options);
}

}  // namespace texelrt::target
