// Shaders as GLSL.
#pragma once

#include <string>

#include "shader/shader.h"

namespace texelrt::glsl {

enum class Dialect : uint8_t {
  Es,       ///< `300 es` fragment shaders and `310 es` compute shaders.
  Desktop,  ///< `330 core` and `430 core`.
};

// What a device binds. Texture i is a sampler with its input's name. Buffer i is at binding i + 1 and the output at 0.
// The uniform block is at binding 0.
inline constexpr const char* kParameters = "rt_parameters";  ///< An int for each parameter.
inline constexpr const char* kTexelSizes = "rt_texelSizes";  ///< A vec2 for each input: 1 / width and 1 / height.

inline constexpr const char* kAtlasOffsets = "rt_atlasOffsets";  ///< An ivec2 for each input, and one for the output.

std::string print(const shader::Shader& shader, Dialect dialect);

/// Covers the viewport with one triangle of three vertices and no attributes.
std::string vertexShader(Dialect dialect);

}  // namespace texelrt::glsl
