// Bounds register pressure on drivers whose instruction scheduler issues every fetch of a basic block first.
#pragma once

#include "shader/shader.h"

namespace texelrt::shader {

/// Ends a basic block after each `maxFetchesPerBlock` fetches of a finished shader, with a branch that is never
/// taken. Appends the uniforms that the branches test to `parameters`.
void insertFetchFences(Shader& shader, ir::Dims& parameters, int maxFetchesPerBlock, int maxFenceCount);

}  // namespace texelrt::shader
