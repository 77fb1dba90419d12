// The last pass before printing: legalization, common subexpression elimination and loop-invariant code motion.
#pragma once

#include "shader/shader.h"

namespace texelrt::shader {

/// Lowers to the operations that printers support, declares each common subexpression in the outermost block that can
/// hold it, and turns dynamic extents into uniforms. Returns the uniforms' values.
ir::Dims finishShader(Shader& shader);

}  // namespace texelrt::shader
