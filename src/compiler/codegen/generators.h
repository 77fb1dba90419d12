// From a scheduled kernel to a shader and its launches.
#pragma once

#include "compiler/pass_graph.h"
#include "shader/shader.h"

namespace texelrt::compiler {

struct GeneratedShader {
  shader::Shader shader;
  plan::LaunchGrid grid;
  ir::Dims parameters;
};

GeneratedShader generateFragment(const ScheduledKernel& scheduled, const Target& target,
                                 ir::ShapeProgramBuilder& extents);
GeneratedShader generateCompute(const ScheduledKernel& scheduled, const Target& target,
                                ir::ShapeProgramBuilder& extents);

/// A transpose through workgroup memory, so that reads and writes are both contiguous. Absent unless the kernel turns a
/// row-major [batch, rows, columns] into a row-major [batch, columns, rows]. Within a graph a transpose needs no pass,
/// since its consumer's index absorbs it.
std::optional<GeneratedShader> generateTranspose(const ScheduledKernel& scheduled, const Target& target,
                                                 ir::ShapeProgramBuilder& extents);

}  // namespace texelrt::compiler
