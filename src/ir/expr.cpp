#include "ir/expr.h"

#include <atomic>
#include <bit>
#include <cmath>

#include "base/fail.h"
#include "ir/bounds.h"
#include "ir/graph.h"
#include "ir/index_math.h"

namespace texelrt::ir {
namespace {

constexpr Range kDynamicExtentRange{0, std::numeric_limits<int32_t>::max()};

Expr makeLiteral(DataType type, Scalar value) {
  Range range;
  if (isFloat(type) && std::abs(value.real) < 0x1p62) {
    range = {static_cast<int64_t>(std::floor(value.real)), static_cast<int64_t>(std::ceil(value.real))};
  } else if (!isFloat(type) && type != DataType::UInt64) {
    range = {value.integer, value.integer};
  }
  return make({.op = Op::Literal, .type = type, .value = value, .range = range, .stableRange = range});
}

// Small literals are cached, since a kernel creates thousands.
Expr makeIndexLiteral(int64_t value) {
  static const std::vector<Expr> kCachedLiterals = [] {
    std::vector<Expr> literals;
    for (int64_t i = 0; i <= 64; ++i) literals.push_back(makeLiteral(DataType::Int64, {.integer = i}));
    return literals;
  }();
  return value >= 0 && value < std::ssize(kCachedLiterals) ? kCachedLiterals[value]
                                                           : makeLiteral(DataType::Int64, {.integer = value});
}

// The known divisor becomes a coefficient, where the simplifier can use it.
Expr makeExtent(Dim dim) {
  const int64_t divisor = std::abs(dim.getDivisor());
  const Dim quotient = dim / divisor;
  const bool isSize = quotient >= 0 && quotient <= kDynamicExtentRange.high;
  const Expr extent = make({.op = Op::Extent,
                            .type = DataType::Int64,
                            .dim = quotient,
                            .range = {quotient.getUnguardedValue(), quotient.getUnguardedValue()},
                            .stableRange = isSize ? kDynamicExtentRange : Range{}});
  return LinearSum().add(extent, divisor).build();
}

}  // namespace

Expr::Expr(Dim dim) : Expr(dim.isDynamic() ? makeExtent(dim) : makeIndexLiteral(dim)) {}
Expr::Expr(double real) : Expr(makeLiteral(DataType::Float32, {.real = real})) {}

std::optional<int64_t> Expr::asInteger() const {
  return op() == Op::Literal && !isFloat(type()) ? std::optional(data_->value.integer) : std::nullopt;
}

bool haveEqualStructure(const ExprData& a, const ExprData& b) {
  if (a.equivalenceClass != 0 && a.equivalenceClass == b.equivalenceClass) return true;
  const auto getFields = [](const ExprData& x) {
    return std::tuple(x.op, x.type, x.componentCount, x.intrinsic, x.slot, std::bit_cast<int64_t>(x.value), x.source);
  };
  if (getFields(a) != getFields(b) || !areIdentical(a.dim, b.dim) || a.coefficients != b.coefficients ||
      (a.comparesRanges && (a.range != b.range || a.stableRange != b.stableRange)) ||
      !std::ranges::equal(a.args, b.args, &Expr::equals))
    return false;
  // Leaves compare in constant time, and some are shared between threads.
  if (a.args.empty()) return true;
  static std::atomic<uint64_t> nextClass = 1;
  const uint64_t known = std::max(a.equivalenceClass, b.equivalenceClass);
  a.equivalenceClass = b.equivalenceClass = known != 0 ? known : nextClass.fetch_add(1, std::memory_order_relaxed);
  return true;
}

Expr replaceArguments(const Expr& expr, std::vector<Expr> args) {
  if (std::ranges::equal(args, expr->args, &Expr::equals)) return expr;
  ExprData data = *expr;
  data.args = std::move(args);
  return make(std::move(data));
}

Expr make(ExprData data) {
  const Hash kind = Hash{data.intrinsic} << 56 | static_cast<Hash>(data.op) << 48 | static_cast<Hash>(data.type) << 40 |
                    Hash{data.componentCount} << 32;
  data.hash = combineHash(kind | static_cast<uint32_t>(data.slot), std::bit_cast<int64_t>(data.value));
  if (data.op == Op::Extent || data.op == Op::Index) data.hash = combineHash(data.hash, data.dim.hash());
  if (data.op == Op::Load) data.hash = combineHash(data.hash, data.source->hash);
  data.equivalenceClass = 0;
  for (const int64_t coefficient : data.coefficients) data.hash = combineHash(data.hash, coefficient);
  data.axes = data.op == Op::Index ? uint64_t{1} << data.slot : 0;
  data.hasExtent = data.op == Op::Extent;
  data.hasDynamicRange = data.dim.variesBetweenRuns() || (data.op == Op::Load && data.source->dynamicRange);
  data.size = 1;
  for (const Expr& arg : data.args) {
    data.hash = combineHash(data.hash, arg.hash());
    data.axes |= arg->axes;
    data.hasExtent |= arg->hasExtent;
    data.hasDynamicRange |= arg->hasDynamicRange && data.op != Op::Load;
    data.size = std::min(data.size + arg->size, uint32_t{1} << 30);
  }
  if (data.op == Op::Linear || getProperties(data.op).isArithmetic) inferRanges(data);
  data.hasDynamicRange &= data.range != data.stableRange;
  return Expr(std::make_shared<const ExprData>(std::move(data)));
}

Expr literal(DataType type, double value) {
  if (!isFloat(type)) return cast(makeLiteral(DataType::Float64, {.real = value}), type);
  return makeLiteral(type, {.real = type == DataType::Float64 ? value : static_cast<float>(value)});
}

Expr literal(DataType type, Scalar value) {
  return type == DataType::Int64 ? makeIndexLiteral(value.integer) : makeLiteral(type, value);
}

Expr boolean(bool value) { return makeLiteral(DataType::Bool, {.integer = value ? 1 : 0}); }

Expr lowest(DataType type) {
  if (isFloat(type)) return literal(type, -HUGE_VAL);
  return literal(type, Scalar{.integer = type == DataType::UInt64 ? 0 : getRange(type).low});
}

Expr highest(DataType type) {
  if (isFloat(type)) return literal(type, HUGE_VAL);
  return literal(type, Scalar{.integer = type == DataType::UInt64 ? -1 : getRange(type).high});
}

Expr makeIndexVariable(int axis, Dim extent) {
  if (axis >= kMaxAxes)
    failUnsupported("the iteration space has at least {} axes; the limit is {}", axis + 1, kMaxAxes);
  const Range range{0, std::max<int64_t>(extent.getUnguardedValue() - 1, 0)};
  return make({.op = Op::Index,
               .type = DataType::Int64,
               .slot = axis,
               .dim = extent,
               .range = range,
               .stableRange = extent.isDynamic() ? kDynamicExtentRange : range});
}

Expr operator+(const Expr& a, const Expr& b) { return apply(Op::Add, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return apply(Op::Sub, {a, b}); }
Expr operator*(const Expr& a, const Expr& b) { return apply(Op::Mul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) {
  return apply(isFloat(a.type()) || isFloat(b.type()) ? Op::Div : Op::FloorDiv, {a, b});
}
Expr operator%(const Expr& a, const Expr& b) {
  return apply(isFloat(a.type()) || isFloat(b.type()) ? Op::FMod : Op::FloorMod, {a, b});
}
Expr operator-(const Expr& x) { return apply(Op::Neg, {x}); }
Expr operator&(const Expr& a, const Expr& b) { return apply(Op::BitAnd, {a, b}); }
Expr operator|(const Expr& a, const Expr& b) { return apply(Op::BitOr, {a, b}); }
Expr operator^(const Expr& a, const Expr& b) { return apply(Op::BitXor, {a, b}); }
Expr operator<<(const Expr& a, const Expr& b) { return apply(Op::ShiftLeft, {a, b}); }
Expr operator>>(const Expr& a, const Expr& b) { return apply(Op::ShiftRight, {a, b}); }
Expr operator<(const Expr& a, const Expr& b) { return apply(Op::Less, {a, b}); }
Expr operator<=(const Expr& a, const Expr& b) { return apply(Op::LessEqual, {a, b}); }
Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
Expr operator&&(const Expr& a, const Expr& b) { return apply(Op::And, {a, b}); }
Expr operator||(const Expr& a, const Expr& b) { return apply(Op::Or, {a, b}); }
Expr operator!(const Expr& x) { return apply(Op::Not, {x}); }
Expr equal(const Expr& a, const Expr& b) { return apply(Op::Equal, {a, b}); }
Expr select(const Expr& condition, const Expr& ifTrue, const Expr& ifFalse) {
  return apply(Op::Select, {condition, ifTrue, ifFalse});
}
Expr minimum(const Expr& a, const Expr& b) { return apply(Op::Min, {a, b}); }
Expr maximum(const Expr& a, const Expr& b) { return apply(Op::Max, {a, b}); }
Expr clamp(const Expr& x, const Expr& low, const Expr& high) { return minimum(maximum(x, low), high); }
Expr inBounds(const Expr& position, const Expr& extent) { return position >= 0 && position < extent; }

Expr flatten(std::span<const Expr> index, std::span<const Dim> shape) {
  Expr position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + index[axis];
  return position;
}

Index unflatten(const Expr& position, std::span<const Dim> shape) {
  Index index(shape.size(), 0);
  size_t outermost = 0;
  while (outermost < shape.size() && shape[outermost].is(1)) ++outermost;
  Expr quotient = position;
  for (size_t axis = shape.size(); axis-- > outermost;) {
    index[axis] = axis == outermost ? quotient : quotient % shape[axis];
    quotient = quotient / shape[axis];
  }
  return index;
}

}  // namespace texelrt::ir
