#include "compiler/dequantization.h"

#include <cmath>

namespace texelrt::compiler {

using ir::Expr;
using ir::Op;

namespace {

bool isSmallInteger(const Expr& expr) {
  if (expr.op() == Op::Literal)
    return std::abs(expr->value.real) <= UINT16_MAX && expr->value.real == std::trunc(expr->value.real);
  return convertsLoadedInteger(expr);
}

bool isOffsetInteger(const Expr& expr) {
  return convertsLoadedInteger(expr) ||
         (expr.op() == Op::Sub && convertsLoadedInteger(expr.arg(0)) && isSmallInteger(expr.arg(1)));
}

}  // namespace

bool convertsLoadedInteger(const Expr& expr) {
  return expr.op() == Op::Cast && expr.type() == DataType::Float32 &&
         getIntrinsic(expr.arg(0)) == Intrinsic::OperandLoad && isInteger(expr.arg(0).type()) &&
         byteSize(expr.arg(0).type()) <= 2;
}

std::optional<Dequantization> matchDequantization(const Reduction& reduction) {
  if (reduction.contraction == ir::Contraction::None) return std::nullopt;
  const Expr& right = reduction.getRight();
  if (isOffsetInteger(right)) return Dequantization{right, {}};
  if (right.op() != Op::Mul || !isOffsetInteger(right.arg(0))) return std::nullopt;
  const Expr& scale = right.arg(1);
  const bool isOrdinaryLiteral = scale.op() == Op::Literal && std::isnormal(scale->value.real);
  if (!isOrdinaryLiteral && getIntrinsic(scale) != Intrinsic::OperandLoad) return std::nullopt;
  return Dequantization{right.arg(0), scale};
}

}  // namespace texelrt::compiler
