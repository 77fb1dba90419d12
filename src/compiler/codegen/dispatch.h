// What all compute shaders share: the workgroup index, output stores, and dispatches within the device's limits.
#pragma once

#include "compiler/codegen/generators.h"
#include "shader/builder.h"

namespace texelrt::compiler {

class Dispatch {
 public:
  Dispatch(shader::Builder& builder, const texture::Layout& output, ir::Dim groupCount);

  const ir::Expr& getGroupIndex() const { return groupIndex_; }
  /// An output in several buffers is computed once per part, and each dispatch stores only the addresses in its part.
  void emitStore(const ir::Expr& address, const ir::Expr& value);
  GeneratedShader finish(const ir::Dim& operationCount, const Target& target, ir::ShapeProgramBuilder& extents) &&;

 private:
  shader::Builder& builder_;
  const texture::Layout& output_;
  ir::Dim groupCount_;
  ir::Expr groupIndex_;
  ir::Expr partStart_;
};

}  // namespace texelrt::compiler
