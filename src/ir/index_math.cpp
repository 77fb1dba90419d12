#include "ir/index_math.h"

#include <numeric>

namespace texelrt::ir {
namespace {

constexpr DataType kIndex = DataType::Int64;

// Wraps on overflow, since Int64 tensor arithmetic is also simplified here.
int64_t multiplyAdd(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b) + static_cast<uint64_t>(c));
}

Expr makeUnsimplified(Op op, const Expr& a, const Expr& b) { return make({.op = op, .type = kIndex, .args = {a, b}}); }

/// The positive literal that `expr` divides by, if it is an `op`; else zero.
int64_t getLiteralDivisor(const Expr& expr, Op op) {
  return expr.op() == op ? std::max<int64_t>(expr.arg(1).asInteger().value_or(0), 0) : 0;
}

/// x = factor × multiple + remainder.
struct Split {
  Expr multiple;
  Expr remainder;
};

Split splitByFactor(const Expr& x, int64_t factor) {
  LinearSum multiple;
  LinearSum remainder;
  if (x.op() != Op::Linear) return {0, x};
  for (size_t i = 0; i < x->args.size(); ++i) {
    const int64_t coefficient = x->coefficients[i];
    coefficient % factor == 0 ? multiple.add(x.arg(i), coefficient / factor) : remainder.add(x.arg(i), coefficient);
  }
  multiple.offset = floorDivide(x->value.integer, factor);
  remainder.offset = x->value.integer - multiple.offset * factor;
  return {multiple.build(), remainder.build()};
}

// Dividing a value that may be negative costs more, so an offset that keeps it non-negative is not removed.
bool isSimpler(const Expr& remainder, const Expr& x) {
  const bool onlyLostOffset = remainder.op() == Op::Linear && remainder->args.size() == x->args.size();
  return !remainder.equals(x) && !(onlyLostOffset && remainder->stableRange.low < 0 && x->stableRange.low >= 0);
}

/// A factor of `divisor` that bounds the other terms of `x`, as in (4a + b) / 8 with b < 4; else 1.
int64_t findSeparatingFactor(const Expr& x, int64_t divisor) {
  int64_t best = 1;
  for (const int64_t coefficient : x->coefficients) {
    const int64_t factor = std::gcd(coefficient % divisor, divisor);
    if (factor > best && factor < divisor && splitByFactor(x, factor).remainder->stableRange.isWithin({0, factor - 1}))
      best = factor;
  }
  return best;
}

int64_t findCoefficientGcd(const Expr& sum) {
  int64_t factor = sum->coefficients[0] == Range{}.low ? 1 : sum->coefficients[0];
  for (const int64_t coefficient : sum->coefficients) factor = std::gcd(factor, coefficient % std::abs(factor));
  return factor;
}

std::optional<int64_t> findConstantQuotient(const Expr& x, int64_t divisor) {
  const int64_t quotient = floorDivide(x->stableRange.low, divisor);
  return quotient == floorDivide(x->stableRange.high, divisor) ? std::optional(quotient) : std::nullopt;
}

// Cancels a reshape and its inverse: x % d + d × (x / d) is x, and x % d + d × (x / d % e) is x % (d × e).
bool mergeDivModPair(LinearSum& sum) {
  for (size_t low = 0; low < sum.terms.size(); ++low) {
    const int64_t radix = getLiteralDivisor(sum.terms[low], Op::FloorMod);
    const int64_t weight = sum.coefficients[low];
    if (radix == 0 || weight == 0) continue;
    for (size_t high = 0; high < sum.terms.size(); ++high) {
      if (high == low || sum.coefficients[high] != multiplyAdd(weight, radix, 0)) continue;
      const Expr dividend = sum.terms[low].arg(0);
      const Expr quotient = divideIndex(dividend, radix);
      const int64_t nextRadix = getLiteralDivisor(sum.terms[high], Op::FloorMod);
      Expr merged;
      if (sum.terms[high].equals(quotient)) {
        merged = dividend;
      } else if (nextRadix > 0 && nextRadix <= kMaxTensorElements / radix && sum.terms[high].arg(0).equals(quotient)) {
        merged = computeIndexRemainder(dividend, radix * nextRadix);
      } else {
        continue;
      }
      sum.coefficients[low] = sum.coefficients[high] = 0;
      sum.add(merged, weight);
      return true;
    }
  }
  return false;
}

}  // namespace

LinearSum& LinearSum::add(const Expr& expr, int64_t coefficient) {
  if (expr.op() == Op::Literal || expr.op() == Op::Linear) {
    offset = multiplyAdd(expr->value.integer, coefficient, offset);
    for (size_t i = 0; i < expr->args.size(); ++i) add(expr.arg(i), multiplyAdd(expr->coefficients[i], coefficient, 0));
    return *this;
  }
  for (size_t i = 0; i < terms.size(); ++i) {
    if (terms[i].equals(expr)) {
      coefficients[i] = multiplyAdd(1, coefficient, coefficients[i]);
      return *this;
    }
  }
  terms.push_back(expr);
  coefficients.push_back(coefficient);
  return *this;
}

Expr LinearSum::build() {
  while (mergeDivModPair(*this)) continue;
  size_t termCount = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (coefficients[i] == 0) continue;
    std::swap(terms[termCount], terms[i]);
    coefficients[termCount++] = coefficients[i];
  }
  terms.resize(termCount);
  coefficients.resize(termCount);
  if (termCount == 0) return offset;
  if (termCount == 1 && coefficients[0] == 1 && offset == 0) return terms[0];
  return make({.op = Op::Linear,
               .type = kIndex,
               .args = std::move(terms),
               .value = {.integer = offset},
               .coefficients = std::move(coefficients)});
}

Expr compareIndex(const Expr& x, int64_t bound, bool isUpperBound) {
  const Range int32Range = getRange(DataType::Int32);
  if (x.op() != Op::Linear || !x->range.isWithin(int32Range) ||
      !Range{bound, bound}.unite({x->value.integer, x->value.integer}).isWithin(int32Range))
    return {};
  const int64_t factor = findCoefficientGcd(x);
  if (factor == 1 && x->value.integer == 0) return {};
  const Expr reduced = divideIndex(x - x->value.integer, factor);
  const int64_t limit = -floorDivide(x->value.integer - bound, factor);
  return isUpperBound ? reduced < limit : reduced >= limit;
}

Expr multiplyIndices(const Expr& a, const Expr& b) {
  if (const auto factor = a.asInteger()) return LinearSum().add(b, *factor).build();
  if (const auto factor = b.asInteger()) return LinearSum().add(a, *factor).build();
  // Common factors move outside the product, where a later division can see them.
  const auto findCommonFactor = [](const Expr& x) {
    if (x.op() != Op::Linear || !x->range.isBounded()) return int64_t{1};
    const int64_t factor = findCoefficientGcd(x);
    return std::gcd(factor, x->value.integer % factor);
  };
  const int64_t left = findCommonFactor(a);
  const int64_t right = findCommonFactor(b);
  const Expr product = makeUnsimplified(Op::Mul, divideIndex(a, left), divideIndex(b, right));
  return LinearSum().add(product, multiplyAdd(left, right, 0)).build();
}

Expr divideIndex(const Expr& x, int64_t divisor) {
  if (divisor == 1) return x;
  if (const auto quotient = findConstantQuotient(x, divisor)) return *quotient;
  if (!x->range.isBounded()) return makeUnsimplified(Op::FloorDiv, x, divisor);
  if (x.op() == Op::Linear) {
    const Split parts = splitByFactor(x, divisor);
    if (isSimpler(parts.remainder, x))
      return LinearSum().add(parts.multiple).add(divideIndex(parts.remainder, divisor)).build();
    const int64_t factor = findSeparatingFactor(x, divisor);
    if (factor > 1) return divideIndex(splitByFactor(x, factor).multiple, divisor / factor);
  }
  const int64_t inner = getLiteralDivisor(x, Op::FloorDiv);
  if (inner > 0 && inner <= Range{}.high / divisor) return divideIndex(x.arg(0), inner * divisor);
  const int64_t modulus = getLiteralDivisor(x, Op::FloorMod);
  if (modulus > 0 && modulus % divisor == 0)
    return computeIndexRemainder(divideIndex(x.arg(0), divisor), modulus / divisor);
  return makeUnsimplified(Op::FloorDiv, x, divisor);
}

Expr computeIndexRemainder(const Expr& x, int64_t divisor) {
  if (divisor == 1) return 0;
  if (const auto quotient = findConstantQuotient(x, divisor))
    return LinearSum().add(x).add(*quotient, -divisor).build();
  if (!x->range.isBounded()) return makeUnsimplified(Op::FloorMod, x, divisor);
  if (x.op() == Op::Linear) {
    const Expr remainder = splitByFactor(x, divisor).remainder;
    if (isSimpler(remainder, x)) return computeIndexRemainder(remainder, divisor);
    const int64_t factor = findSeparatingFactor(x, divisor);
    if (factor > 1) {
      const Split parts = splitByFactor(x, factor);
      return LinearSum()
          .add(computeIndexRemainder(parts.multiple, divisor / factor), factor)
          .add(parts.remainder)
          .build();
    }
  }
  const int64_t modulus = getLiteralDivisor(x, Op::FloorMod);
  if (modulus > 0 && modulus % divisor == 0) return computeIndexRemainder(x.arg(0), divisor);
  return makeUnsimplified(Op::FloorMod, x, divisor);
}

}  // namespace texelrt::ir
