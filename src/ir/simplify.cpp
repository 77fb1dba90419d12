// `apply` and `rebuildWithArguments`: type checking, constant folding and identities.
#include <array>

#include "base/fail.h"
#include "ir/arithmetic.h"
#include "ir/float_rounding.h"
#include "ir/graph.h"
#include "ir/index_math.h"

namespace texelrt::ir {
namespace {

bool isWeaklyTyped(const Expr& x) {
  if (x.op() == Op::Linear) return x->args.size() == 1 && x.arg(0).op() == Op::Extent;
  return x.op() == Op::Literal || x.op() == Op::Extent;
}

// Of two literals, the more specific type wins: Int64 and Float32 are only the defaults for C++ numbers.
int getPromotionRank(const Expr& x) {
  if (!isWeaklyTyped(x)) return 4;
  if (isFloat(x.type())) return x.type() == DataType::Float32 ? 2 : 3;
  return x.type() == DataType::Int64 ? 0 : 1;
}

void unifyTypes(Expr& a, Expr& b) {
  if (a.type() != b.type()) {
    if (!isWeaklyTyped(a) && !isWeaklyTyped(b))
      failInvalid("operands of types {} and {} do not match", toString(a.type()), toString(b.type()));
    const bool isMixedKind = isFloat(a.type()) != isFloat(b.type());
    const bool usesTypeOfA = isMixedKind ? isFloat(a.type()) : getPromotionRank(a) >= getPromotionRank(b);
    Expr& promoted = usesTypeOfA ? b : a;
    promoted = castUnrounded(promoted, (usesTypeOfA ? a : b).type());
  }
  // A literal from a C++ double keeps double precision until its type is known to be Float32.
  for (Expr* x : {&a, &b}) {
    if (x->op() == Op::Literal && x->type() == DataType::Float32) *x = literal(x->type(), (*x)->value.real);
  }
}

void checkOperandType(Op op, DataType type) {
  constexpr std::array kExpectedNames = {"any type", "a numeric type", "a float type", "an integer type", "bool"};
  const OperandTypes expected = getProperties(op).operands;
  if ((expected == OperandTypes::Float && !isFloat(type)) || (expected == OperandTypes::Integer && !isInteger(type)) ||
      (expected == OperandTypes::Bool && type != DataType::Bool) ||
      (expected == OperandTypes::Numeric && type == DataType::Bool)) {
    failInvalid("operand type {} is not allowed; expected {}", toString(type),
                kExpectedNames.at(static_cast<size_t>(expected)));
  }
}

bool isLiteralEqualTo(const Expr& x, int value) {
  return x.op() == Op::Literal && (isFloat(x.type()) ? x->value.real == value : x->value.integer == value);
}

Expr foldConstants(Op op, DataType type, const std::vector<Expr>& args) {
  std::array<const Scalar*, 3> columns{};
  for (size_t i = 0; i < args.size(); ++i) {
    if (args[i].op() != Op::Literal) return {};
    columns.at(i) = &args[i]->value;
  }
  Scalar result{};
  computeColumn(op, type, args.back().type(), std::span(columns).first(args.size()), &result, 1);
  return literal(type, result);
}

Expr simplifyIndex(Op op, const Expr& a, const Expr& b) {
  const int64_t divisor = b.asInteger().value_or(0);
  switch (op) {
    case Op::Add: return LinearSum().add(a).add(b).build();
    case Op::Sub: return LinearSum().add(a).add(b, -1).build();
    case Op::Neg: return LinearSum().add(a, -1).build();
    case Op::Mul: return multiplyIndices(a, b);
    case Op::FloorDiv: return divisor > 0 ? divideIndex(a, divisor) : isLiteralEqualTo(a, 0) ? a : Expr();
    case Op::FloorMod: return divisor > 0 ? computeIndexRemainder(a, divisor) : isLiteralEqualTo(a, 0) ? a : Expr();
    case Op::Less:
      if (a.op() == Op::Index && a->dim.isDynamic() && b.equals(a->dim)) return boolean(true);
      return b.op() == Op::Literal ? compareIndex(a, b->value.integer, true) : Expr();
    case Op::LessEqual: return a.op() == Op::Literal ? compareIndex(b, a->value.integer, false) : Expr();
    default: return {};
  }
}

Expr simplify(Op op, const std::vector<Expr>& args) {
  const Expr& a = args.front();
  const Expr& b = args.back();
  const Range left = a->stableRange;
  const Range right = b->stableRange;
  const bool isOrdered = isInteger(b.type()) && b.type() != DataType::UInt64;
  switch (op) {
    case Op::Add: return isLiteralEqualTo(a, 0) ? b : isLiteralEqualTo(b, 0) ? a : Expr();
    case Op::Sub: return isLiteralEqualTo(b, 0) ? a : Expr();
    case Op::Mul: return isLiteralEqualTo(a, 1) ? b : isLiteralEqualTo(b, 1) ? a : Expr();
    case Op::Div:
    case Op::FloorDiv: return isLiteralEqualTo(b, 1) ? a : Expr();
    case Op::Pow:
      return isLiteralEqualTo(b, 1) ? a : isLiteralEqualTo(b, 2) ? a * a : isLiteralEqualTo(b, 3) ? a * a * a : Expr();
    case Op::TruncDiv: return isOrdered && left.low >= 0 && right.low >= 0 ? a / b : Expr();
    case Op::Abs: return isOrdered && left.low >= 0 ? a : Expr();
    case Op::Min: return !isOrdered ? Expr() : left.high <= right.low ? a : right.high <= left.low ? b : Expr();
    case Op::Max: return !isOrdered ? Expr() : left.low >= right.high ? a : right.low >= left.high ? b : Expr();
    case Op::And: return isLiteralEqualTo(a, 1) || a.equals(b) ? b : isLiteralEqualTo(b, 1) ? a : Expr();
    case Op::Or: return isLiteralEqualTo(a, 0) || a.equals(b) ? b : isLiteralEqualTo(b, 0) ? a : Expr();
    case Op::Not: return a.op() == Op::Not ? a.arg(0) : Expr();
    case Op::Select: return isLiteralEqualTo(a, 1) || args[1].equals(b) ? args[1] : isLiteralEqualTo(a, 0) ? b : Expr();
    default: return {};
  }
}

Expr buildOperation(Op op, DataType type, std::vector<Expr> args) {
  if (Expr folded = foldConstants(op, type, args); folded.isDefined()) return folded;
  uint8_t componentCount = 1;
  for (const Expr& arg : args) componentCount = std::max(componentCount, arg->componentCount);
  Expr result = make({.op = op, .type = type, .componentCount = componentCount, .args = std::move(args)});
  const Range range = result->stableRange;
  return !isFloat(type) && range.low == range.high ? literal(type, Scalar{.integer = range.low}) : result;
}

}  // namespace

Expr apply(Op op, std::vector<Expr> args) {
  if (args.size() > 1) unifyTypes(args[args.size() - 2], args.back());
  const DataType type = args.back().type();
  if (type == DataType::Bool && (op == Op::Min || op == Op::Max)) op = op == Op::Min ? Op::And : Op::Or;
  checkOperandType(op, type);
  if (op == Op::Select) checkOperandType(Op::Not, args[0].type());
  if (type == DataType::Int64) {
    if (Expr result = simplifyIndex(op, args.front(), args.back()); result.isDefined()) return result;
  }
  if (Expr result = simplify(op, args); result.isDefined()) return result;
  return buildOperation(op, getProperties(op).returnsBool ? DataType::Bool : type, std::move(args));
}

Expr cast(const Expr& x, DataType type) {
  if (x.type() == type) return x;
  if (isFloat(type) && isEncoded(type)) return castUnrounded(roundToFormat(cast(x, DataType::Float32), type), type);
  const bool undoesWidening =
      x.op() == Op::Cast && x.arg(0).type() == type && isInteger(type) && x.type() == DataType::Int64;
  return undoesWidening ? x.arg(0) : buildOperation(Op::Cast, type, {x});
}

Expr castUnrounded(const Expr& x, DataType type) {
  if (!isNarrowFloat(type) || x.type() == type) return cast(x, type);
  return buildOperation(Op::Retype, type, {cast(x, DataType::Float32)});
}

Expr bitcast(const Expr& x, DataType type) {
  if (getBitWidth(x.type()) != getBitWidth(type)) {
    failInvalid("bitcast types {} and {} differ in size", toString(x.type()), toString(type));
  }
  return x.type() == type ? x : buildOperation(Op::Bitcast, type, {x});
}

Expr rebuildWithArguments(const Expr& expr, std::vector<Expr> args) {
  switch (expr.op()) {
    case Op::Cast: return cast(args[0], expr.type());
    case Op::Retype: return castUnrounded(args[0], expr.type());
    case Op::Bitcast: return bitcast(args[0], expr.type());
    case Op::Load: return Value(expr->source).at(std::move(args));
    case Op::Linear: {
      LinearSum sum{.offset = expr->value.integer};
      for (size_t i = 0; i < args.size(); ++i) sum.add(args[i], expr->coefficients[i]);
      return sum.build();
    }
    default:
      return getProperties(expr.op()).isArithmetic ? apply(expr.op(), std::move(args))
                                                   : replaceArguments(expr, std::move(args));
  }
}

}  // namespace texelrt::ir
