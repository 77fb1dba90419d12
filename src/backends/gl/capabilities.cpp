#include "backends/gl/capabilities.h"

#include <algorithm>
#include <limits>

#include "base/fail.h"

namespace texelrt::gl {
namespace {

using target::DeviceCapabilities;
using target::ShaderStage;

// Caps on the reported limits. Larger values perform badly on some drivers, and every texture unit must be saved and
// restored in an adopted context.
constexpr int kMaxInputs = 32;
constexpr int kMaxTargets = 8;
constexpr int kMaxTextureSide = 32768;
constexpr int64_t kMaxUniformBlockBytes = 65536;

int64_t queryInteger64(const Api& gl, GLenum name) {
  GLint64 value = 0;
  gl.GetInteger64v(name, &value);
  return value;
}

int queryIndexedInteger(const Api& gl, GLenum name, GLuint index) {
  GLint value = 0;
  gl.GetIntegeri_v(name, index, &value);
  return value;
}

void queryFragmentLimits(const Api& gl, const target::GpuProfile& profile, DeviceCapabilities& capabilities) {
  GLint maxViewport[2] = {};
  gl.GetIntegerv(GL_MAX_VIEWPORT_DIMS, maxViewport);
  capabilities.maxInputs = std::min(gl.queryInteger(GL_MAX_TEXTURE_IMAGE_UNITS), kMaxInputs);
  capabilities.maxTextureSide =
      std::min({gl.queryInteger(GL_MAX_TEXTURE_SIZE), maxViewport[0], maxViewport[1], kMaxTextureSide});
  capabilities.maxLayers = gl.queryInteger(GL_MAX_ARRAY_TEXTURE_LAYERS);
  capabilities.maxTargets =
      std::min({gl.queryInteger(GL_MAX_DRAW_BUFFERS), gl.queryInteger(GL_MAX_COLOR_ATTACHMENTS), kMaxTargets});
  capabilities.rendersFloat32 = !gl.isEs || gl.version >= 32 || gl.EXT_color_buffer_float != 0;
  capabilities.rendersFloat16 = capabilities.rendersFloat32 || gl.EXT_color_buffer_half_float != 0;
  // With a texture atlas, a tile-based GPU would load and store the whole atlas in every pass, and the check for
  // dropped draws would clear it.
  const target::DriverWorkarounds& workarounds = profile.workarounds;
  capabilities.supportsTextureBarrier = gl.TextureBarrier != nullptr && gl.ColorMaski != nullptr &&
                                        capabilities.maxTargets == kMaxTargets && !workarounds.reloadsTargets &&
                                        !workarounds.dropsDrawsSilently;
  // The device must still pass a probe, whose shader would not compile in desktop OpenGL without dFdxFine.
  capabilities.hasExactDerivatives = capabilities.rendersFloat32 && profile.fragment.quads.maxAccumulators > 0 &&
                                     (!workarounds.hasCoarseDerivatives || gl.isEs || gl.supportsFineDerivatives);
}

void queryComputeLimits(const Api& gl, DeviceCapabilities& capabilities) {
  const int storageBlockCount = std::min(gl.queryInteger(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                                         gl.queryInteger(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS));
  capabilities.maxInputs = std::min(storageBlockCount - 1, kMaxInputs);
  capabilities.maxThreads = std::min(gl.queryInteger(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
                                     queryIndexedInteger(gl, GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0));
  capabilities.maxGroups = std::min(queryIndexedInteger(gl, GL_MAX_COMPUTE_WORK_GROUP_COUNT, 0),
                                    queryIndexedInteger(gl, GL_MAX_COMPUTE_WORK_GROUP_COUNT, 1));
  capabilities.maxSharedBytes = gl.queryInteger(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  capabilities.maxBufferBytes =
      std::min<int64_t>(queryInteger64(gl, GL_MAX_SHADER_STORAGE_BLOCK_SIZE), std::numeric_limits<int32_t>::max());
}

}  // namespace

DeviceCapabilities queryCapabilities(const Api& gl, const target::GpuProfile& profile, const DeviceOptions& options) {
  const bool isCompute = options.backend == Backend::GlCompute;
  if (isCompute && !gl.supportsCompute()) {
    failDevice("gl-compute needs OpenGL ES 3.1 or OpenGL 4.3, but GL_VERSION is {}", gl.queryString(GL_VERSION));
  }
  DeviceCapabilities capabilities;  // The defaults are the specification's minimums.
  capabilities.stage = isCompute ? ShaderStage::Compute : ShaderStage::Fragment;
  capabilities.language = gl.isEs ? target::ShaderLanguage::GlslEs : target::ShaderLanguage::GlslDesktop;
  capabilities.usesHostMemory = profile.isSoftware;
  if (isCompute) capabilities.maxInputs = 3;
  if (options.limits == Limits::Es3Minimum) return capabilities;

  capabilities.maxUniformBlockBytes = std::min(queryInteger64(gl, GL_MAX_UNIFORM_BLOCK_SIZE), kMaxUniformBlockBytes);
  capabilities.uniformOffsetAlignment = std::max(gl.queryInteger(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT), 16);
  if (isCompute) {
    queryComputeLimits(gl, capabilities);
  } else {
    queryFragmentLimits(gl, profile, capabilities);
  }
  return capabilities;
}

DeviceInfo queryDeviceInfo(const Api& gl, const DeviceCapabilities& capabilities) {
  DeviceInfo info{.renderer = gl.queryString(GL_RENDERER),
                  .version = gl.queryString(GL_VERSION),
                  .software = capabilities.usesHostMemory};
  if (!gl.isEs) info.version = "OpenGL " + info.version;
  if (capabilities.stage == ShaderStage::Compute) {
    info.backend = Backend::GlCompute;
    info.limits = {{"storage buffers", capabilities.maxInputs + 1},
                   {"buffer bytes", capabilities.maxBufferBytes},
                   {"workgroup threads", capabilities.maxThreads},
                   {"workgroup bytes", capabilities.maxSharedBytes},
                   {"workgroups", capabilities.maxGroups}};
  } else {
    info.backend = Backend::Gl;
    info.limits = {{"texture side", capabilities.maxTextureSide},
                   {"layers", capabilities.maxLayers},
                   {"draw buffers", capabilities.maxTargets},
                   {"samplers", capabilities.maxInputs},
                   {"uniform block bytes", capabilities.maxUniformBlockBytes},
                   {"float target bits", capabilities.rendersFloat32   ? 32
                                         : capabilities.rendersFloat16 ? 16
                                                                       : 0}};
  }
  return info;
}

}  // namespace texelrt::gl
