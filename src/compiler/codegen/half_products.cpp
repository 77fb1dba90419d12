#include "compiler/codegen/half_products.h"

namespace texelrt::compiler {

using ir::Expr;

// Only a layer with constant weights and a float16 result qualifies, so its products are within the range that the
// model already assumes. Attention scores, which are scaled down after their sum, do not.
std::vector<int> findHalfProductOperands(const ScheduledKernel& scheduled, const Target& target) {
  const Reduction* sum = scheduled.kernel.findContraction();
  const auto isHalfTexture = [](const texture::Layout& layout) {
    return layout.getKind() == texture::StorageKind::TextureArray &&
           layout.getFormat() == texture::TexelFormat::Float16;
  };
  if (!target.rules.code.hasFastHalfProducts || target.capabilities.language != target::ShaderLanguage::GlslEs ||
      sum == nullptr || !scheduled.schedule.hasPlainWeights || scheduled.schedule.unroll.back() == 1 ||
      !isHalfTexture(scheduled.output) || countArithmetic(sum->getLeft()) > 0)
    return {};
  // Precision is declared per texture, and would also lower the epilogue's arithmetic on the same one.
  const std::vector<Expr> epilogueLoads = findLoads(scheduled.kernel.body);
  std::vector<int> slots;
  for (const Expr& load : findLoads(sum->term)) {
    if (!isHalfTexture(scheduled.operands[load->slot]) ||
        std::ranges::contains(epilogueLoads, load->slot, [](const Expr& other) { return other->slot; }))
      return {};
    slots.push_back(load->slot);
  }
  return slots;
}

}  // namespace texelrt::compiler
