#include "ir/dynamic_bounds.h"

#include <array>

#include "ir/graph.h"

namespace texelrt::ir {
namespace {

/// Bounds beyond this are of no use to a 32-bit device, and their products could overflow.
constexpr Range kTrackedRange{INT32_MIN, int64_t{INT32_MAX} + 1};

bool isTracked(const DimRange& range) {
  return Range{range.low.getUnguardedValue(), range.high.getUnguardedValue()}.isWithin(kTrackedRange);
}

bool isAlwaysAtMost(const Dim& a, const Dim& b) {
  if (!a.isDynamic() && !b.isDynamic()) return a <= b;
  return isTracked({a, a}) && isTracked({b, b}) && !(b - a).isDynamic() && b - a >= 0;
}

Dim computeMagnitude(const DimRange& range) { return range.low.is(0) ? range.high : maxDim(range.high, 0 - range.low); }

DimRange multiplyBounds(const DimRange& a, const DimRange& b) {
  const auto isNonNegative = [](const DimRange& x) { return !x.low.isDynamic() && x.low >= 0; };
  if (isNonNegative(a) && isNonNegative(b)) return {a.low * b.low, a.high * b.high};
  const std::array corners{a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  return {std::ranges::fold_left(corners, corners[0], minDim), std::ranges::fold_left(corners, corners[0], maxDim)};
}

DimRange sumLinearBounds(const Expr& sum, std::span<const DimRange> terms) {
  DimRange total{sum->value.integer, sum->value.integer};
  for (size_t i = 0; i < terms.size(); ++i) {
    const int64_t coefficient = sum->coefficients[i];
    total.low = total.low + (coefficient > 0 ? terms[i].low : terms[i].high) * coefficient;
    total.high = total.high + (coefficient > 0 ? terms[i].high : terms[i].low) * coefficient;
  }
  return total;
}

// For operations that select an argument or are bounded by one, even if the other is unbounded.
std::optional<DimRange> inferSelectionBounds(const Expr& expr, std::span<const DimRange> args) {
  const DimRange& a = args.front();
  const DimRange& b = args.back();
  switch (expr.op()) {
    case Op::Min:
    case Op::And: return DimRange{minDim(a.low, b.low), minDim(a.high, b.high)};
    case Op::Max:
    case Op::Or: return DimRange{maxDim(a.low, b.low), maxDim(a.high, b.high)};
    case Op::Select: return b.unite(args[1]);
    case Op::FloorMod: return b.low >= 1 ? std::optional(DimRange{0, b.high - 1}) : std::nullopt;
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return a;
    default: return std::nullopt;
  }
}

// In unbounded arithmetic.
std::optional<DimRange> inferArithmeticBounds(const Expr& expr, std::span<const DimRange> args) {
  if (!std::ranges::all_of(args, isTracked)) return std::nullopt;
  const DimRange& a = args.front();
  const DimRange& b = args.back();
  switch (expr.op()) {
    case Op::Linear: return sumLinearBounds(expr, args);
    case Op::Add: return DimRange{a.low + b.low, a.high + b.high};
    case Op::Sub: return DimRange{a.low - b.high, a.high - b.low};
    case Op::Mul: return multiplyBounds(a, b);
    case Op::Neg: return DimRange{0 - a.high, 0 - a.low};
    case Op::Abs: return DimRange{0, computeMagnitude(a)};
    case Op::Cast: return expr.type() == DataType::Float16 ? std::nullopt : std::optional(a);
    case Op::Div:
    case Op::TruncDiv:
    case Op::FloorDiv:
      if (b.low < 1) return std::nullopt;
      if (expr.op() == Op::FloorDiv && areIdentical(b.low, b.high)) return DimRange{a.low / b.low, a.high / b.low};
      return a.unite({0, 0});
    default: return std::nullopt;
  }
}

std::optional<DimRange> inferComparisonBounds(const Expr& expr, std::span<const DimRange> args) {
  if (expr.type() != DataType::Bool) return std::nullopt;
  const DataType type = expr.arg(0).type();
  if ((expr.op() != Op::Less && expr.op() != Op::LessEqual) || !isInteger(type) || type == DataType::UInt64)
    return DimRange{0, 1};
  const bool isAlwaysTrue = isAlwaysAtMost(args[0].high, args[1].low) &&
                            (expr.op() == Op::LessEqual || !areIdentical(args[0].high, args[1].low));
  return DimRange{isAlwaysTrue ? 1 : 0, 1};
}

}  // namespace

bool DimRange::isAlwaysWithin(const DimRange& outer) const {
  return isAlwaysAtMost(outer.low, low) && isAlwaysAtMost(high, outer.high);
}

DimRange BoundsAnalyzer::computeBounds(const Expr& expr) {
  if (!expr->hasDynamicRange) return {expr->range.low, expr->range.high};
  if (const DimRange* found = findValue(bounds_, expr)) return *found;
  const DimRange bounds = inferBounds(expr);
  return bounds_[expr] = bounds;
}

DimRange BoundsAnalyzer::inferBounds(const Expr& expr) {
  if (expr.op() == Op::Extent) return {expr->dim, expr->dim};
  if (expr.op() == Op::Index) return {0, expr->dim - 1};
  if (expr.op() == Op::Load) return expr->source->getBounds();
  const Range typeRange = getRange(expr.type());
  if (expr->range == typeRange && expr.type() != DataType::Bool) return {typeRange.low, typeRange.high};
  std::vector<DimRange> args;
  for (const Expr& arg : expr->args) args.push_back(computeBounds(arg));
  if (const auto bounds = inferSelectionBounds(expr, args)) return *bounds;
  if (const auto bounds = inferComparisonBounds(expr, args)) return *bounds;
  if (!expr->range.isWithin(kTrackedRange)) return {typeRange.low, typeRange.high};
  if (auto bounds = inferArithmeticBounds(expr, args); bounds && bounds->isWithin({typeRange.low, typeRange.high})) {
    if (!isFloat(expr.type())) return *bounds;
    const Dim roundingMargin = computeMagnitude(*bounds) / (1 << 22);
    return {bounds->low - roundingMargin, bounds->high + roundingMargin};
  }
  // Interval analysis is monotonic, so `range` holds for as long as the arguments stay within theirs.
  for (size_t i = 0; i < args.size(); ++i) {
    if (!args[i].isWithin({expr.arg(i)->range.low, expr.arg(i)->range.high})) return {typeRange.low, typeRange.high};
  }
  return {expr->range.low, expr->range.high};
}

}  // namespace texelrt::ir
