#include "compiler/codegen/dispatch.h"

namespace texelrt::compiler {

using ir::Expr;
using shader::Builder;

Dispatch::Dispatch(Builder& builder, const texture::Layout& output, ir::Dim groupCount)
    : builder_(builder), output_(output), groupCount_(groupCount) {
  const Expr firstGroup = builder.addLaunchParameter();
  if (output.getPartTexels() > 0) partStart_ = builder.addLaunchParameter();
  groupIndex_ = builder.declareIndex("workgroupIndex",
                                     firstGroup + Builder::getBuiltin(shader::Builtin::GroupX, groupCount), groupCount);
}

void Dispatch::emitStore(const Expr& address, const Expr& value) {
  if (!partStart_.isDefined()) return builder_.emitStore(0, value, address);
  const Expr addressInPart = address - partStart_;
  builder_.emitIf(inBounds(addressInPart, output_.getPartTexels()),
                  [&] { builder_.emitStore(0, value, addressInPart); });
}

GeneratedShader Dispatch::finish(const ir::Dim& operationCount, const Target& target,
                                 ir::ShapeProgramBuilder& extents) && {
  shader::BuiltShader built = std::move(builder_).finish(target.workarounds, target.rules);
  const ir::Dim groupsPerFlush = target.rules.maxOperationsPerFlush / (operationCount / groupCount_ + 1);
  const plan::DispatchGrid grid{extents.addExtent(groupCount_),
                                extents.addExtent(minDim(maxDim(groupsPerFlush, 1), target.capabilities.maxGroups)),
                                output_.getPartTexels()};
  return {std::move(built.shader), grid, std::move(built.parameters)};
}

}  // namespace texelrt::compiler
