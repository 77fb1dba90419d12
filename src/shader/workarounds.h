// The pass that applies a driver's workarounds to a shader. Printers and backends change nothing afterwards.
#pragma once

#include "shader/shader.h"
#include "target/gpu_profile.h"

namespace texelrt::shader {

/// Runs before finishShader.
void applyWorkarounds(Shader& shader, const target::DriverWorkarounds& workarounds);

}  // namespace texelrt::shader
