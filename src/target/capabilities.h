// What a device can do, as queried from its driver. What it does well is in its GpuProfile.
#pragma once

#include <cstdint>

namespace texelrt::target {

/// The shader stage that computes passes. `None` is the `cpu` backend.
enum class ShaderStage : uint8_t { None, Fragment, Compute };

enum class ShaderLanguage : uint8_t { GlslEs, GlslDesktop, Wgsl };

/// The defaults are the minimum that OpenGL ES guarantees.
struct DeviceCapabilities {
  ShaderStage stage = ShaderStage::None;
  ShaderLanguage language = ShaderLanguage::GlslEs;
  bool usesHostMemory = true;  ///< The device is the CPU, so its storage counts against the host's memory.
  int maxInputs = 16;          ///< Samplers, or storage buffers beside the output.

  // Fragment stage.
  int maxTextureSide = 2048;  ///< Also the limit of a viewport.
  int maxLayers = 256;
  int maxTargets = 4;
  int64_t maxUniformBlockBytes = 16384;
  int64_t uniformOffsetAlignment = 256;
  bool rendersFloat32 = false;
  bool rendersFloat16 = false;
  bool supportsTextureBarrier = false;  ///< A draw may read other rows of the texture that it writes.
  bool hasExactDerivatives = false;     ///< dFdx and dFdy carry float32 values between quad lanes without loss.

  // Compute stage.
  int maxThreads = 128;
  int maxGroups = 65535;  ///< In each dimension.
  int64_t maxSharedBytes = 16384;
  int64_t maxBufferBytes = int64_t{1} << 27;
};

}  // namespace texelrt::target
