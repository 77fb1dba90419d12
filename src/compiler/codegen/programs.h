// The code generation stage: from each scheduled kernel to the source of a shader, and its launches.
#pragma once

#include "compiler/pass_graph.h"

namespace texelrt::compiler {

struct GeneratedCode {
  std::vector<plan::Program> programs;
  std::vector<plan::Kernel> kernels;  ///< One for each scheduled kernel. Several may share a program.
};

/// Calls `onProgram`, if given, with each program as soon as it is printed.
GeneratedCode generateCode(const PassGraph& passes, const ir::Graph& graph, const Target& target,
                           ir::ShapeProgramBuilder& extents, const std::function<void(const plan::Program&)>& onProgram,
                           bool generatesShaders = true);

}  // namespace texelrt::compiler
