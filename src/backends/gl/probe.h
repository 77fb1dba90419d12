// Measures driver behavior that no GL query reports.
#pragma once

#include "backends/gl/program.h"

namespace texelrt::gl {

/// Returns whether the four fragments of a quad can sum their values exactly through derivatives. GL allows coarse
/// (per-quad) and low-precision derivatives. Needs a current context that renders to float32.
bool probeExactQuadSums(const Api& gl, ShaderCompiler& compiler, const target::DeviceCapabilities& capabilities,
                        const target::DriverWorkarounds& workarounds);

}  // namespace texelrt::gl
