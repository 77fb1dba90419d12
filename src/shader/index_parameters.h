// Lets passes that differ only in their tensors' extents share one program, where compiling is slow.
#pragma once

#include "shader/shader.h"
#include "target/gpu_profile.h"

namespace texelrt::shader {

/// Replaces the extents, strides and offsets in the index arithmetic of an unfinished shader by dynamic extents, which
/// become uniforms. A division by the preferred texture width, which nearly all tensors have, stays a shift.
void parameterizeIndices(Shader& shader, const target::ScheduleRules& rules);

}  // namespace texelrt::shader
