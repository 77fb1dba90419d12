// Hand-written shaders, for tests of a device and a printer without the compiler.
#pragma once

#include "glsl/print.h"
#include "plan/program.h"
#include "target/capabilities.h"
#include "wgsl/print.h"

namespace texelrt::test {

/// Bypasses the simplifier, so that the printer receives the expression as written.
inline ir::Expr makeNode(ir::Op op, DataType type, std::vector<ir::Expr> args, int slot = 0,
                         uint8_t componentCount = 1) {
  return ir::make({.op = op, .type = type, .componentCount = componentCount, .slot = slot, .args = std::move(args)});
}

inline ir::Expr makeNode(shader::Intrinsic intrinsic, DataType type, std::vector<ir::Expr> args, int slot = 0,
                         uint8_t componentCount = 1) {
  return makeIntrinsic(intrinsic,
                       {.type = type, .componentCount = componentCount, .slot = slot, .args = std::move(args)});
}

inline ir::Expr makeInt(int value) { return ir::literal(DataType::Int32, value); }

inline ir::Expr makeBuiltin(shader::Builtin builtin) {
  return makeNode(shader::Intrinsic::Builtin, DataType::Int32, {}, static_cast<int>(builtin));
}

inline plan::Program printProgram(const shader::Shader& shader, const target::DeviceCapabilities& capabilities) {
  if (capabilities.language == target::ShaderLanguage::Wgsl) return {shader.interface, wgsl::print(shader)};
  const bool isEs = capabilities.language == target::ShaderLanguage::GlslEs;
  return {shader.interface, glsl::print(shader, isEs ? glsl::Dialect::Es : glsl::Dialect::Desktop)};
}

}  // namespace texelrt::test
