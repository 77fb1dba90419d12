#include "shader/evaluation_order.h"

#include <cmath>

#include "ir/rewrite.h"
#include "shader/builder.h"
#include "shader/components.h"

namespace texelrt::shader {

using ir::Expr;
using ir::Op;

namespace {

bool isSum(const Expr& expr) { return expr.op() == Op::Add || expr.op() == Op::Sub; }
bool isZeroLiteral(const Expr& expr) { return expr.op() == Op::Literal && expr->value.real == 0; }

/// Whether the result depends on the exact float values of the operands in a way that a driver may rewrite.
bool isRewritable(const Expr& expr) {
  if (expr->args.empty() || !isFloat(expr->args.back().type())) return false;
  switch (expr.op()) {
    // These move or test bits, and do not round.
    case Op::Neg:
    case Op::Abs:
    case Op::Min:
    case Op::Max:
    case Op::Select:
    case Op::IsNaN:
    case Op::Bitcast: return false;
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal: return std::ranges::none_of(expr->args, isZeroLiteral);
    case Op::Cast: return isInteger(expr.type());
    default: return true;
  }
}

/// The slot of the input or function argument that `expr` loads, ignoring its sign.
std::optional<int> findLoadedSlot(const Expr& expr) {
  if (expr.op() == Op::Neg || expr.op() == Op::Abs) return findLoadedSlot(expr.arg(0));
  return getIntrinsic(expr) == Intrinsic::OperandLoad || getIntrinsic(expr) == Intrinsic::Variable
             ? std::optional(expr->slot)
             : std::nullopt;
}

/// The same, also ignoring a literal factor.
std::optional<int> findScaledSlot(const Expr& expr) {
  if (expr.op() != Op::Mul) return findLoadedSlot(expr);
  return expr.arg(0).op() == Op::Literal   ? findLoadedSlot(expr.arg(1))
         : expr.arg(1).op() == Op::Literal ? findLoadedSlot(expr.arg(0))
                                           : std::nullopt;
}

/// A load, a literal, or a choice among those, as in padding and Concat.
bool isSelectedLoad(const Expr& expr) {
  if (expr.op() == Op::Select) return isSelectedLoad(expr.arg(1)) && isSelectedLoad(expr.arg(2));
  return isZeroLiteral(expr) || findLoadedSlot(expr);
}

/// The two variants differ, so that a driver cannot cancel barrier(x) - barrier(x).
Expr addBarrier(const Expr& value, int variant = 0) {
  return makeOperation(Intrinsic::Opaque, value.type(), {Builder::makeOpaqueUniform(0), value}, variant);
}

}  // namespace

BarrierInserter::BarrierInserter(std::span<const Expr> roots, bool allowsSumReordering)
    : allowsSumReordering_(allowsSumReordering) {
  forEachSubexpression(roots, [&](const Expr& expr) {
    for (const Expr& arg : expr->args) ++useCounts_[arg];
  });
  for (const Expr& root : roots) ++useCounts_[root];
}

// A product with a second use must be rounded: otherwise t - floor(t) would see two different values of t.
bool BarrierInserter::isFusableProduct(const Expr& expr) const {
  return expr.op() == Op::Mul && useCounts_.at(expr) == 1;
}

bool BarrierInserter::needsBarrier(const Expr& consumer, size_t operandIndex) const {
  const Expr& operand = consumer.arg(operandIndex);
  const Expr& other = consumer.arg(consumer->args.size() - 1 - operandIndex);
  const bool isProduct = consumer.op() == Op::Mul;
  // Drivers fold x * 0 to 0, and assume that no value is infinite or NaN.
  if (operand.op() == Op::Literal) return !std::isfinite(operand->value.real) || (isProduct && isZeroLiteral(operand));
  if (isSum(consumer) && allowsSumReordering_) return false;
  // x - x, x / x and x == x are not constant if x is infinite or NaN.
  const std::optional<int> slot = findScaledSlot(operand);
  if (operandIndex == 1 && !isProduct && slot && slot == findScaledSlot(other)) return true;
  if (findLoadedSlot(operand)) return false;
  // Only one of two products may be fused, or a driver could factor them.
  if (isSum(consumer)) return !isFusableProduct(operand) || (operandIndex == 1 && isFusableProduct(other));
  if (!isProduct) return true;
  if (other.op() == Op::Literal) return !isSelectedLoad(operand);
  const bool isHornerStep =
      operand.op() == Op::Add && isFusableProduct(operand.arg(0)) && operand.arg(1).op() == Op::Literal;
  return !isHornerStep;
}

Expr BarrierInserter::rewrite(const Expr& expr) {
  if (expr->args.empty() || getIntrinsic(expr) == Intrinsic::ReductionResult) return expr;
  if (const Expr* found = findValue(rewritten_, expr)) return *found;
  std::vector<Expr> args;
  for (size_t i = 0; i < expr->args.size(); ++i) {
    const Expr arg = rewrite(expr.arg(i));
    const int variant = expr.op() == Op::Mul ? 0 : static_cast<int>(i);
    args.push_back(isRewritable(expr) && needsBarrier(expr, i) ? addBarrier(arg, variant) : arg);
  }
  return rewritten_[expr] = replaceArguments(expr, std::move(args));
}

Expr BarrierInserter::rewriteTerm(const Expr& term, ir::Combiner combiner, bool isContraction) {
  if (!isFloat(term.type()) || combiner == ir::Combiner::Min || combiner == ir::Combiner::Max) return rewrite(term);
  if (isContraction) {
    const auto rewriteFactor = [&](const Expr& x) { return isSelectedLoad(x) ? rewrite(x) : addBarrier(rewrite(x)); };
    return replaceArguments(term, {rewriteFactor(term.arg(0)), rewriteFactor(term.arg(1))});
  }
  const bool isFused = combiner == ir::Combiner::Sum && term.op() == Op::Mul;
  return isFused || isSelectedLoad(term) ? rewrite(term) : addBarrier(rewrite(term));
}

}  // namespace texelrt::shader
