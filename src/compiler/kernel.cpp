#include "compiler/kernel.h"

#include <bit>

namespace texelrt::compiler {

using ir::Expr;
using ir::Op;

namespace {

std::vector<Expr> findLoadsInAll(std::span<const Expr> roots) {
  std::vector<Expr> loads;
  forEachSubexpression(roots, [&](const Expr& expr) {
    if (getIntrinsic(expr) == Intrinsic::OperandLoad) loads.push_back(expr);
  });
  return loads;
}

}  // namespace

bool Reduction::operator==(const Reduction& other) const {
  return areIdentical(extents, other.extents) && combiner == other.combiner && term.equals(other.term) &&
         result.equals(other.result) && contraction == other.contraction && columnAxis == other.columnAxis &&
         positionAxes == other.positionAxes;
}

const Reduction* Kernel::findContraction() const {
  return !reductions.empty() && reductions[0].contraction != ir::Contraction::None ? reductions.data() : nullptr;
}

std::vector<Expr> Kernel::getExpressions() const {
  std::vector<Expr> expressions;
  for (const Reduction& reduction : reductions) expressions.push_back(reduction.term);
  expressions.push_back(body);
  return expressions;
}

std::vector<Expr> Kernel::findLoads() const { return findLoadsInAll(getExpressions()); }

Kernel Kernel::rewrite(ir::Rewriter rewriter) const {
  Kernel result = *this;
  for (Reduction& reduction : result.reductions) {
    reduction.term = rewriter(reduction.term);
    reduction.result = rewriter(reduction.result);
    if (reduction.term.op() != Op::Mul) reduction.contraction = ir::Contraction::None;
  }
  result.body = rewriter(body);
  return result;
}

ir::Dim Kernel::countOperations() const {
  const ir::Dim elementCount = product(shape);
  ir::Dim total = elementCount * countArithmetic(body);
  for (const Reduction& reduction : reductions) {
    const ir::Dim resultCount = rowAxis < 0 ? elementCount : elementCount / shape[rowAxis];
    total = total + resultCount * product(reduction.extents) * (1 + countArithmetic(reduction.term));
  }
  return total;
}

bool Kernel::isView() const { return reductions.empty() && countArithmetic(body) == 0; }

bool Kernel::operator==(const Kernel& other) const {
  return areIdentical(shape, other.shape) && body.equals(other.body) && reductions == other.reductions &&
         rowAxis == other.rowAxis;
}

Hash Kernel::hash() const {
  Hash result = combineHash(hashDims(shape), body.hash());
  for (const Reduction& reduction : reductions) result = combineHash(result, reduction.term.hash());
  return result;
}

Expr makeOperandLoad(int slot, ir::Index index, const Expr& prototype) {
  if (index.empty()) index.emplace_back(0);
  return makeIntrinsic(Intrinsic::OperandLoad,
                       {.type = isFloat(prototype.type()) ? DataType::Float32 : prototype.type(),
                        .slot = slot,
                        .args = std::move(index),
                        .range = prototype->range,
                        .stableRange = prototype->stableRange});
}

Expr findMainLoad(const Kernel& kernel, std::span<const Operand> operands) {
  Expr best;
  int64_t bestSize = 0;
  for (const Expr& load : kernel.findLoads()) {
    const Operand& operand = operands[load->slot];
    const int64_t size = getSizeHint(product(operand.shape));
    if (!operand.layout || size <= bestSize) continue;
    best = load;
    bestSize = size;
  }
  return best;
}

std::vector<Expr> findLoads(const Expr& expr) { return findLoadsInAll(std::span(&expr, 1)); }

int countArithmetic(const Expr& root) {
  ir::ExprSet dataExpressions(kInitialBucketCount);
  const auto isData = [&](const Expr& arg) { return dataExpressions.contains(arg); };
  int count = 0;
  forEachSubexpression(root, [&](const Expr& expr) {
    const Intrinsic intrinsic = getIntrinsic(expr);
    if (intrinsic == Intrinsic::OperandLoad || intrinsic == Intrinsic::ReductionResult) {
      dataExpressions.insert(expr);
      count += std::ranges::any_of(expr->args, isData) ? 1 : 0;
    } else if (std::ranges::any_of(expr->args, isData) || (isFloat(expr.type()) && expr->axes != 0)) {
      dataExpressions.insert(expr);
      count += expr.op() == Op::Select && !isData(expr.arg(0)) ? 0 : 1;
    }
  });
  return count;
}

int findUnitStrideAxis(const Expr& index) {
  if (index.op() == Op::Linear) {
    for (size_t i = index->args.size(); i-- > 0;) {
      if (index->coefficients[i] == 1 && index.arg(i)->axes != 0) return findUnitStrideAxis(index.arg(i));
    }
  }
  if (index.op() == Op::FloorMod || index.op() == Op::FloorDiv) return findUnitStrideAxis(index.arg(0));
  return static_cast<int>(std::bit_width(index->axes)) - 1;
}

bool readsWholeTexels(const Expr& load, const texture::Layout& layout, const AxisSteps& steps) {
  uint64_t steppedAxes = 0;
  for (const auto& [axis, step] : steps) steppedAxes |= axis < 0 ? 0 : getAxisBit(axis);
  ir::Rewriter alignToSteps([&](const Expr& expr) {
    if (expr.op() != Op::Index) return expr;
    const auto found = std::ranges::find(steps, expr->slot, &std::pair<int, int>::first);
    if (found == steps.end()) return expr;
    return ir::makeIndexVariable(expr->slot, ceilDiv(expr->dim, found->second)) * found->second;
  });
  for (size_t axis = 0; axis < load->args.size(); ++axis) {
    const int components = layout.getTiling().components[axis];
    if (components == 1 || layout.getShape()[axis].is(1)) continue;
    if ((load.arg(axis)->axes & steppedAxes) == 0 || (alignToSteps(load.arg(axis)) % components).op() != Op::Literal)
      return false;
  }
  return true;
}

}  // namespace texelrt::compiler
