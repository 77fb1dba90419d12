#include "shader/native.h"

#include <bit>

#include "ir/bounds.h"
#include "shader/components.h"

namespace texelrt::shader {

using ir::Expr;
using ir::Op;

namespace {

Expr makeLiteral(DataType type, int64_t value) {
  return isFloat(type) ? ir::literal(type, static_cast<double>(value))
                       : ir::literal(type, ir::Scalar{.integer = value});
}

// Components have 32 bits, so narrower types need explicit wraparound.
Expr wrapInteger(const Expr& x, DataType type) {
  const int bits = getBitWidth(type);
  const auto applyWithLiteral = [&](Op op, const Expr& a, int64_t b) {
    return makeOperation(op, type, {a, makeLiteral(type, b)});
  };
  return isUnsigned(type) ? applyWithLiteral(Op::BitAnd, x, (1 << bits) - 1)
                          : applyWithLiteral(Op::ShiftRight, applyWithLiteral(Op::ShiftLeft, x, 32 - bits), 32 - bits);
}

Expr lowerCast(const Expr& x, DataType from, DataType to) {
  if (to == DataType::Bool)
    return makeOperation(Op::Not, to, {makeOperation(Op::Equal, to, {x, makeLiteral(from, 0)})});
  if (from == DataType::Bool) return makeOperation(Op::Select, to, {x, makeLiteral(to, 1), makeLiteral(to, 0)});
  return isFloat(from) && isFloat(to) ? x : makeOperation(Op::Cast, to, {x});
}

}  // namespace

Expr toNative(const Expr& original, std::vector<Expr> args) {
  const DataType type = original.type();
  const Op op = original.op();
  if (op == Op::Cast || (op == Op::Bitcast && byteSize(type) < 4))
    return lowerCast(args[0], original.arg(0).type(), type);
  if (op == Op::FloorDiv || op == Op::FloorMod) {
    const auto divisor = static_cast<uint64_t>(args[1].asInteger().value_or(0));
    if (std::has_single_bit(divisor)) {
      const int64_t operand = op == Op::FloorDiv ? std::countr_zero(divisor) : static_cast<int64_t>(divisor - 1);
      return makeOperation(op == Op::FloorDiv ? Op::ShiftRight : Op::BitAnd, type,
                           {args[0], makeLiteral(type, operand)});
    }
  }
  return replaceArguments(original, std::move(args));
}

Expr wrapToType(const Expr& original, const Expr& result) {
  const DataType type = original.type();
  const bool isArithmetic = getProperties(original.op()).isArithmetic;
  return isArithmetic && isInteger(type) && byteSize(type) < 4 && mayWrap(*original) ? wrapInteger(result, type)
                                                                                     : result;
}

bool fitsShader(const Expr& expr, ir::BoundsAnalyzer& bounds) {
  const DataType type = expr.type();
  if (type == DataType::Float64 || type == DataType::UInt64) return false;
  if (expr.op() == Op::Bitcast && (isNarrowFloat(type) || isNarrowFloat(expr.arg(0).type()))) return false;
  constexpr ir::Range kInt32Range{INT32_MIN, INT32_MAX};
  const auto fitsInt32 = [&](int64_t value) { return ir::Range{value, value}.isWithin(kInt32Range); };
  return type != DataType::Int64 ||
         (bounds.computeBounds(expr).isWithin({INT32_MIN, INT32_MAX}) && fitsInt32(expr->value.integer) &&
          std::ranges::all_of(expr->coefficients, fitsInt32));
}

}  // namespace texelrt::shader
