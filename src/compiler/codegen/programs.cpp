#include "compiler/codegen/programs.h"

#include "base/interrupt.h"
#include "compiler/codegen/generators.h"
#include "compiler/dequantization.h"
#include "glsl/print.h"
#include "shader/evaluation_order.h"
#include "wgsl/print.h"

namespace texelrt::compiler {
namespace {

void preserveEvaluationOrder(Kernel& kernel, bool fastMath) {
  shader::BarrierInserter inserter(kernel.getExpressions(), fastMath);
  kernel.body = inserter.rewrite(kernel.body);
  for (Reduction& reduction : kernel.reductions) {
    const ir::Expr term =
        inserter.rewriteTerm(reduction.term, reduction.combiner, reduction.contraction != ir::Contraction::None);
    // Reassociating a scale with the product only folds a constant, so dequantized weights need no barriers.
    reduction.term =
        matchDequantization(reduction) ? replaceArguments(term, {term.arg(0), reduction.getRight()}) : term;
  }
}

GeneratedShader generateShader(ScheduledKernel scheduled, plan::Kernel& description, const Target& target,
                               ir::ShapeProgramBuilder& extents) {
  preserveEvaluationOrder(scheduled.kernel, target.fastMath);
  if (!target.hasWorkgroups()) return generateFragment(scheduled, target, extents);
  std::optional<GeneratedShader> transpose =
      scheduled.historySlice ? std::nullopt : generateTranspose(scheduled, target, extents);
  if (transpose) description.kind = "transpose";
  return transpose ? std::move(*transpose) : generateCompute(scheduled, target, extents);
}

std::string printShader(const shader::Shader& shader, target::ShaderLanguage language) {
  if (language == target::ShaderLanguage::Wgsl) return wgsl::print(shader);
  return glsl::print(shader, language == target::ShaderLanguage::GlslEs ? glsl::Dialect::Es : glsl::Dialect::Desktop);
}

}  // namespace

GeneratedCode generateCode(const PassGraph& passes, const ir::Graph& graph, const Target& target,
                           ir::ShapeProgramBuilder& extents, const std::function<void(const plan::Program&)>& onProgram,
                           bool generatesShaders) {
  GeneratedCode code;
  std::unordered_map<std::string, int> programsBySource;
  for (const plan::Step& step : passes.steps) {
    // Kernels are numbered in the order of their first pass.
    const auto* pass = std::get_if<plan::PassStep>(&step);
    if (pass == nullptr || pass->kernel < std::ssize(code.kernels)) continue;
    const ScheduledKernel& scheduled = passes.kernels[pass->kernel];
    plan::Kernel& kernel = code.kernels.emplace_back(scheduled.description);
    kernel.schedule = extents.addText(scheduled.scheduleText);
    kernel.operationCount = extents.addExtent(scheduled.operationCount);
    ir::Dim accessedBytes = scheduled.output.getElementBytes();
    for (const texture::Layout& operand : scheduled.operands) accessedBytes = accessedBytes + operand.getElementBytes();
    kernel.accessedBytes = extents.addExtent(accessedBytes);
    if (!generatesShaders) continue;
    pollInterrupt();
    withNodeContext(graph, pass->nodes.empty() ? 0 : pass->nodes.back(), [&] {
      GeneratedShader generated = generateShader(scheduled, kernel, target, extents);
      const auto [entry, isNew] = programsBySource.try_emplace(
          printShader(generated.shader, target.capabilities.language), static_cast<int>(code.programs.size()));
      kernel.program = entry->second;
      kernel.grid = generated.grid;
      kernel.parameters = extents.addExtents(generated.parameters);
      for (const auto& [parameter, loop] : generated.shader.loopParameters)
        kernel.loopParameters.push_back({parameter, loop});
      if (!isNew) return;
      code.programs.push_back({std::move(generated.shader.interface), entry->first});
      if (onProgram && target.overrides.namedShaders != 1) onProgram(code.programs.back());
    });
  }
  return code;
}

}  // namespace texelrt::compiler
