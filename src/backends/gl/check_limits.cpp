#include "backends/gl/check_limits.h"

#include <algorithm>

#include "base/fail.h"

namespace texelrt::gl {
namespace {

using target::ShaderStage;
using texture::StorageKind;
using texture::TexelFormat;

void checkRange(int64_t value, int64_t minimum, int64_t maximum, std::string_view parameter) {
  if (value < minimum || value > maximum)
    failDevice("{} is {}, outside this device's range of {} to {}", parameter, value, minimum, maximum);
}

void checkLaunch(const target::DeviceCapabilities& capabilities, const plan::Launch& launch, const device::Pass& pass) {
  const texture::StorageSpec& output = pass.output->getSpec();
  if (capabilities.stage == ShaderStage::Compute) {
    checkRange(std::max(launch.width, launch.height), 0, capabilities.maxGroups, "the workgroup count");
    return;
  }
  checkRange(launch.firstLayer, 0, output.layers - 1, "the draw's first layer");
  const texture::AtlasOffset origin = pass.getOutputOffset();
  checkRange(int64_t{origin.x} + launch.width, 0, output.width, "the draw's end column");
  checkRange(int64_t{origin.y} + launch.y + launch.height, 0, output.height, "the draw's end row");
}

}  // namespace

void checkLimits(const target::DeviceCapabilities& capabilities, const texture::StorageSpec& spec) {
  if (spec.kind == StorageKind::TextureArray) {
    checkRange(spec.width, 1, capabilities.maxTextureSide, "the texture width");
    checkRange(spec.height, 1, capabilities.maxTextureSide, "the texture height");
    checkRange(spec.layers, 1, capabilities.maxLayers, "the texture's layer count");
  } else if (spec.kind == StorageKind::Buffer && capabilities.stage == ShaderStage::Compute) {
    checkRange(spec.getByteCount(), 1, capabilities.maxBufferBytes, "the buffer size in bytes");
  } else if (spec.kind != StorageKind::UniformBlock) {
    failDevice("this device cannot allocate storage of kind {}", static_cast<int>(spec.kind));
  }
}

void checkLimits(const target::DeviceCapabilities& capabilities, const shader::Interface& shader) {
  int64_t inputCount = std::ssize(shader.inputs);
  for (const shader::Binding& input : shader.inputs) {
    if (input.kind != StorageKind::UniformBlock) continue;
    checkRange(input.blockTexels * getTexelBytes(input.format), 1, capabilities.maxUniformBlockBytes,
               "the uniform block size in bytes");
    --inputCount;
  }
  checkRange(inputCount, 0, capabilities.maxInputs, "the number of shader inputs");

  if (shader.stage == shader::Stage::Compute) {
    checkRange(shader.sharedBytes, 0, capabilities.maxSharedBytes, "the workgroup memory in bytes");
    checkRange(shader.threads, 1, capabilities.maxThreads, "the workgroup's thread count");
    return;
  }
  checkRange(shader.targets, 1, capabilities.maxTargets, "the number of render targets");
  const TexelFormat format = shader.output.format;
  if (shader.output.kind == StorageKind::TextureArray &&
      ((format == TexelFormat::Float32 && !capabilities.rendersFloat32) ||
       (format == TexelFormat::Float16 && !capabilities.rendersFloat16))) {
    failDevice("this device cannot render to {}-bit float textures", format == TexelFormat::Float32 ? 32 : 16);
  }
}

void checkLimits(const target::DeviceCapabilities& capabilities, const device::Pass& pass,
                 std::span<const shader::Binding> inputs) {
  checkRange(std::ssize(pass.inputs), std::ssize(inputs), std::ssize(inputs), "the number of pass inputs");
  if (pass.atlasOffsets.empty() && std::ranges::count(pass.inputs, pass.output) > 0)
    failDevice("the pass's output storage is also one of its inputs");
  for (const plan::Launch& launch : pass.launches) checkLaunch(capabilities, launch, pass);

  for (size_t slot = 0; slot < inputs.size(); ++slot) {
    if (inputs[slot].kind != StorageKind::UniformBlock) continue;
    const texture::StorageSpec& spec = pass.inputs[slot]->getSpec();
    const int64_t lastOffset = spec.getByteCount() - inputs[slot].blockTexels * getTexelBytes(spec.format);
    for (const plan::Launch& launch : pass.launches) {
      checkRange(launch.blockOffset, 0, lastOffset, "the uniform block offset");
      checkRange(launch.blockOffset % capabilities.uniformOffsetAlignment, 0, 0,
                 "the uniform block offset modulo the required alignment");
    }
  }
}

}  // namespace texelrt::gl
