#include "compiler/fusion/contraction_operand.h"

#include "compiler/layout/quad_tiling.h"
#include "compiler/schedule/contraction.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Op;
using ir::Value;

bool isCheap(const Expr& expr, const target::ExpressionLimits& limits, std::initializer_list<Op> allowedOps) {
  bool hasCostlyOp = false;
  forEachSubexpression(expr, [&](const Expr& part) {
    hasCostlyOp |= getProperties(part.op()).isCostly && !std::ranges::contains(allowedOps, part.op());
  });
  return !hasCostlyOp && countArithmetic(expr) <= limits.maxOperations &&
         std::ssize(findLoads(expr)) <= limits.maxLoads;
}

int estimatePositionStep(const Expr& load, const Target& target) {
  const Expr& innermost = load->args.empty() ? load : load->args.back();
  const bool isStrided = innermost.op() == Op::Linear && innermost->coefficients[0] > 1;
  return target.rules.tiling.defaultPositions * (isStrided ? target.rules.fusion.assumedStride : 1);
}

bool fetchesOnlySelectedInput(const Expr& body, const Target& target) {
  return target.rules.fusion.skipsUnselectedFetches && countArithmetic(body) == 0 &&
         std::ssize(findLoads(body)) <= target.rules.fusion.maxSelectedInputs;
}

ContractionOperand::ContractionOperand(const ir::Node& node, const Reduction& sum, bool isRight, const Target& target)
    : node_(node), sum_(sum), isRight_(isRight), target_(target), steps_(getOperandSteps(sum, isRight, target)) {}

int64_t ContractionOperand::countPositions() const {
  int64_t count = 1;
  for (const int axis : sum_.positionAxes) count *= getSizeHint(node_.shape[axis]);
  return count;
}

int64_t ContractionOperand::countColumns() const {
  return sum_.columnAxis < 0 ? 1 : getSizeHint(node_.shape[sum_.columnAxis]);
}

// Adjacent invocations read texels that lie far apart in a flat tensor or a strided view.
bool ContractionOperand::isWorthRepacking(const Expr& load, const texture::Layout& layout) const {
  const target::FusionRules& rules = target_.rules.fusion;
  const int64_t readsPerElement = isRight_ ? countPositions() : countColumns();
  const Expr& innermost = load->args.back();
  const bool isStrided = innermost.op() == Op::Linear && innermost->args.size() == 1 &&
                         innermost->coefficients[0] > 1 && innermost.arg(0)->slot < kFirstReducedAxis;
  return getSizeHint(product(layout.getShape())) >= rules.minRepackedElements &&
         (layout.getShape().size() == 1 ? readsPerElement >= rules.minFlatReads
                                        : isStrided && readsPerElement >= rules.minStridedReads);
}

// A small filter over fewer than four channels fetches no more from the rows of a planar image than it would from
// texels of channels.
bool ContractionOperand::readsImageInPlace(Value source, const texture::Layout& layout) const {
  const ir::Dims& reduced = node_.reduced;
  const std::optional<int64_t> minWidth = target_.rules.fusion.minInPlaceImageWidth;
  return minWidth && !isRight_ && sum_.contraction == ir::Contraction::Conv && layout.getShape().size() == 1 &&
         reduced.size() == 3 && reduced[2] < kComponentsPerTexel && reduced[2] == source.dim(1) &&
         reduced[1] * reduced[2] <= target_.rules.fusion.maxInPlaceRowTerms &&
         source.dim(3).isMultipleOf(kComponentsPerTexel) && getSizeHint(source.dim(3)) >= *minWidth;
}

bool ContractionOperand::readsEfficiently(Value source, const Expr& load, const texture::Layout& layout) const {
  // A state with a texel for each element is what the product itself wrote in the iteration before.
  const bool readsOwnState =
      source->primitive == ir::Primitive::LoopVariable && (load->args.back() % kComponentsPerTexel).op() == Op::Literal;
  return readsOwnState || readsImageInPlace(source, layout) ||
         (readsWholeTexels(load, layout, steps_) && !isWorthRepacking(load, layout));
}

// Recomputing a Concat, a squeeze-and-excite scale or the end of a Softmax for each tile that reads it can cost less
// than a pass that writes it. The costs are for one texel.
bool ContractionOperand::isCheaperInLoop(Value source, const Expr& body, const std::vector<Expr>& loads) const {
  const target::FusionRules& rules = target_.rules.fusion;
  const target::MaterializationCosts& costs = rules.costs;
  const target::TilingRules& tile = target_.rules.tiling;
  const bool hasTaps = !product(node_.reduced, 0, node_.reduced.size() - 1).is(1);
  const bool isConcat = fetchesOnlySelectedInput(body, target_);
  const bool isShort = isCheap(body, rules.cheapValue) ||
                       (rules.hasFastExponential && isCheap(body, rules.exponentialValue, {Op::Exp, Op::Reciprocal}));
  const bool isScaledLoad =
      body.op() == Op::Mul && body.arg(1).op() == Op::Literal && isCheap(body, {.maxLoads = 1, .maxOperations = 1});
  if (hasTaps || !(isRight_ ? isScaledLoad : isConcat || isShort)) return false;

  // Relative to fetching the materialized texel.
  double recomputeCost = costs.operation * countArithmetic(body) - costs.fetch;
  for (const Expr& load : loads) {
    // The positions of a tile share a load that does not depend on them.
    const bool isShared = !isRight_ && !sum_.positionAxes.empty() &&
                          std::ranges::none_of(sum_.positionAxes, [&](int axis) { return dependsOnAxis(load, axis); });
    if (dependsOnAxis(load, sum_.getDepthAxis()))
      recomputeCost += (costs.fetch + costs.operation) / (isShared ? tile.defaultPositions : 1);
  }
  if (!isCheap(body, {static_cast<int>(loads.size()), rules.cheapValue.maxOperations}))
    recomputeCost += costs.transcendental;
  if (isConcat) recomputeCost = costs.concatenatedInput * static_cast<double>(loads.size());
  const int64_t recomputeCount =
      isRight_ ? divideUp(countPositions(), tile.defaultPositions) : divideUp(countColumns(), tile.defaultColumns);
  const double materializeCost =
      costs.fetch + costs.write +
      costs.passWeight * getPassCost(target_) / static_cast<double>(getSizeHint(source.size()));
  return recomputeCost * static_cast<double>(recomputeCount) < materializeCost;
}

int ContractionOperand::chooseQuadLaneAxis(const Expr& load) const {
  if (sum_.columnAxis < 0 || usesBlockPacking(sum_, target_)) return -1;
  // On many positions uniform weights are faster than quads, but only a constant can be uniform.
  const Expr& right = node_.body.arg(1);
  const bool hasConstantWeights = right.op() == Op::Load && right->source->isConstant;
  if (!prefersQuads(hasConstantWeights ? countPositions() : 1, false, target_)) return -1;
  const int axis = sum_.extents.back() == 1 ? sum_.columnAxis : sum_.getDepthAxis();
  const auto found = std::ranges::find_if(load->args, [&](const Expr& index) { return dependsOnAxis(index, axis); });
  return found == load->args.end() ? -1 : static_cast<int>(found - load->args.begin());
}

std::vector<int> ContractionOperand::chooseComponents(const Expr& load) const {
  if (load->args.empty()) return {};
  std::vector<int> components(load->args.size(), 1);
  int remaining = 4;
  for (const auto& [axis, step] : steps_) {
    const auto found = std::ranges::find_if(load->args, [&](const Expr& index) { return dependsOnAxis(index, axis); });
    if (found == load->args.end()) continue;
    const int count = std::min(step, remaining);
    components[found - load->args.begin()] *= count;
    remaining /= count;
  }
  // With no axis to step along, as in a convolution of one channel, the components go to an axis with a fixed index.
  const auto fixed = std::ranges::find(load->args.rbegin(), load->args.rend(), uint64_t{0},
                                       [](const Expr& index) { return index->axes; });
  const size_t spareAxis = fixed == load->args.rend() ? components.size() - 1 : load->args.rend() - fixed - 1;
  (remaining == 4 ? components[spareAxis] : *std::ranges::max_element(components)) *= remaining;
  return components;
}

}  // namespace texelrt::compiler
