#pragma once

#include <string>

#include "shader/shader.h"

namespace texelrt::wgsl {

/// A compute shader as WGSL, with the entry point `main`. Group 0 binds the inputs in order, then the output, and
/// then the parameters if there are any: a uniform buffer of one i32 each.
std::string print(const shader::Shader& shader);

}  // namespace texelrt::wgsl
