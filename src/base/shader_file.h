#pragma once

#include <span>

#include "texelrt/device.h"

namespace texelrt {

/// The file extension by which editors and validators recognize a backend's shaders.
constexpr std::string_view getShaderExtension(Backend backend) {
  return backend == Backend::WebGpu ? ".wgsl" : backend == Backend::GlCompute ? ".comp" : ".frag";
}

/// Node names are untrusted, so only their ASCII letters and digits are used.
std::string makeShaderFileName(size_t index, std::string_view kind, std::span<const std::string> nodeNames,
                               Backend backend);

}  // namespace texelrt
