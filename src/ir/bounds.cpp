#include "ir/bounds.h"

#include <bit>

namespace texelrt::ir {
namespace {

using RangeField = Range ExprData::*;
constexpr Range kNegate{-1, -1};

Range makeBoolRange(bool isAlwaysTrue, bool isAlwaysFalse) { return {isAlwaysTrue ? 1 : 0, isAlwaysFalse ? 0 : 1}; }

Range inferAbsRange(Range x) {
  const Range negated = x * kNegate;
  return {std::max({int64_t{0}, x.low, negated.low}), std::max(x.high, negated.high)};
}

Range inferQuotientRange(Range a, Range b) {
  if (b.low < 0 || (b.low == 0 && a.low < 0)) return inferAbsRange(a).unite(inferAbsRange(a) * kNegate);
  if (b.low == 0) return {0, a.high};
  return {std::min(floorDivide(a.low, b.low), floorDivide(a.low, b.high)),
          std::max(floorDivide(a.high, b.low), floorDivide(a.high, b.high))};
}

Range inferLinearRange(const ExprData& expr, RangeField field) {
  Range sum{expr.value.integer, expr.value.integer};
  for (size_t i = 0; i < expr.args.size(); ++i) {
    const Range term = (*expr.args[i]).*field * Range{expr.coefficients[i], expr.coefficients[i]};
    sum = sum + term;
    if (field == &ExprData::range && !(term.isBounded() && sum.isBounded())) return {};
  }
  return sum;
}

// For operations that select or round an argument, which preserve a one-sided bound.
std::optional<Range> inferSelectionRange(const ExprData& expr, RangeField field) {
  const Range a = (*expr.args.front()).*field;
  const Range b = (*expr.args.back()).*field;
  switch (expr.op) {
    case Op::Min:
    case Op::And: return Range{std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::Max:
    case Op::Or: return Range{std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::Select: return b.unite((*expr.args[1]).*field);
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return a;
    default: return std::nullopt;
  }
}

// The range in unbounded integer arithmetic.
Range inferExactRange(const ExprData& expr, RangeField field) {
  const Range a = (*expr.args.front()).*field;
  const Range b = (*expr.args.back()).*field;
  const DataType argumentType = expr.args.back().type();
  const bool isOrdered = !isFloat(argumentType) && argumentType != DataType::UInt64;
  const auto getCoveringMask = [](int64_t x) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(x) + 1) - 1);
  };
  switch (expr.op) {
    case Op::Linear: return inferLinearRange(expr, field);
    case Op::Add: return a.isBounded() && b.isBounded() ? a + b : Range{};
    case Op::Sub: return a.isBounded() && b.isBounded() ? a + b * kNegate : Range{};
    case Op::Mul: return a * b;
    case Op::Neg: return a * kNegate;
    case Op::Abs: return inferAbsRange(a);
    case Op::Div: return b.low >= 1 ? a.unite({0, 0}) : Range{};
    case Op::FloorDiv: return inferQuotientRange(a, b);
    case Op::TruncDiv:
      return inferAbsRange(a).unite(a.low >= 0 && b.low >= 0 ? Range{0, 0} : inferAbsRange(a) * kNegate);
    case Op::FloorMod: return {b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
    case Op::Pow: {
      if (isFloat(expr.type) || b.high > 63) return {};
      Range power{1, 1};
      for (int64_t i = 0; i < b.high; ++i) power = power.unite(power * a);
      return power.unite({-1, 1});
    }
    case Op::BitAnd:
      if (a.low >= 0 || b.low >= 0) return {0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
      [[fallthrough]];
    case Op::BitOr:
    case Op::BitXor: {
      const int64_t mask = getCoveringMask(std::max({a.high, b.high, ~a.low, ~b.low}));
      return {a.low >= 0 && b.low >= 0 ? 0 : ~mask, mask};
    }
    case Op::BitNot: return {~a.high, ~a.low};
    case Op::ShiftLeft: return b.isWithin({0, 62}) ? a * Range{int64_t{1} << b.low, int64_t{1} << b.high} : Range{};
    case Op::ShiftRight:
      return (a.isBounded() && b.isWithin({0, 62}) ? Range{a.low >> b.low, a.high >> b.low} : a).unite({0, 0});
    case Op::Less: return makeBoolRange(isOrdered && a.high < b.low, isOrdered && a.low >= b.high);
    case Op::LessEqual: return makeBoolRange(isOrdered && a.high <= b.low, isOrdered && a.low > b.high);
    case Op::Equal: return makeBoolRange(false, isOrdered && (a.high < b.low || a.low > b.high));
    case Op::Not: return {1 - a.high, 1 - a.low};
    case Op::Cast: return expr.type == DataType::Bool || expr.type == DataType::Float16 ? Range{} : a;
    default: return {};
  }
}

// Allows for the rounding error of floats too large to be exact integers.
Range addRoundingMargin(Range range) {
  const int64_t margin = inferAbsRange(range).high >> 22;
  return range + Range{-margin, margin};
}

}  // namespace

bool mayWrap(const ExprData& expr) {
  if (inferSelectionRange(expr, &ExprData::range)) return false;
  const bool variesBetweenRuns = std::ranges::any_of(expr.args, [](const Expr& x) { return x->hasDynamicRange; });
  const Range exact = inferExactRange(expr, variesBetweenRuns ? &ExprData::stableRange : &ExprData::range);
  return !exact.isBounded() || !exact.isWithin(getRange(expr.type));
}

void inferRanges(ExprData& expr) {
  const Range typeRange = getRange(expr.type);
  expr.range = expr.stableRange = typeRange;
  if (expr.type == DataType::UInt64 || expr.componentCount != 1) return;
  if (const auto selection = inferSelectionRange(expr, &ExprData::range)) {
    expr.range = *selection;
    expr.stableRange = inferSelectionRange(expr, &ExprData::stableRange).value_or(typeRange);
    return;
  }
  const Range exact = inferExactRange(expr, &ExprData::range);
  if (!exact.isBounded() || !exact.isWithin(typeRange)) return;
  expr.range = exact;
  const Range stable = inferExactRange(expr, &ExprData::stableRange);
  const bool mayWrapInOtherRuns = expr.hasDynamicRange && expr.type != DataType::Int64 && !stable.isWithin(typeRange);
  if (!mayWrapInOtherRuns)
    expr.stableRange = {std::max(stable.low, typeRange.low), std::min(stable.high, typeRange.high)};
  if (isFloat(expr.type)) {
    expr.range = addRoundingMargin(expr.range);
    expr.stableRange = stable.isBounded() ? addRoundingMargin(stable) : typeRange;
  }
}

}  // namespace texelrt::ir
