#include "shader/library.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <unordered_map>

#include "ir/rewrite.h"
#include "shader/intrinsics.h"

namespace texelrt::shader {
namespace {

using ir::Expr;
using ir::Op;
using Arguments = std::span<const Expr>;
using std::numbers::pi;

Expr toBits(const Expr& x) { return bitcast(x, DataType::Int32); }
Expr fromBits(const Expr& bits) { return bitcast(bits, DataType::Float32); }
Expr getMagnitudeBits(const Expr& x) { return toBits(x) & 0x7fffffff; }
// Drivers assume that no float is NaN, but cannot assume that of its bit pattern.
Expr hasNaNBits(const Expr& x) { return getMagnitudeBits(x) > 0x7f800000; }
Expr applySign(const Expr& magnitude, const Expr& x) {
  return fromBits(toBits(magnitude) ^ toBits(x) ^ getMagnitudeBits(x));
}
Expr propagateNaN(const Expr& x, const Expr& result) { return select(hasNaNBits(x), x, result); }
Expr makeNaN() { return std::nan(""); }

/// The sum of coefficient(i) × x^i for i below `terms`.
Expr evaluatePolynomial(const Expr& x, int terms, double (*coefficient)(int)) {
  Expr sum = coefficient(terms - 1);
  for (int i = terms - 2; i >= 0; --i) sum = sum * x + coefficient(i);
  return sum;
}
double computeFactorial(int n) { return std::tgamma(n + 1); }
double getAlternatingSign(int i) { return i % 2 == 0 ? 1 : -1; }

Expr computeMin(Arguments x) { return propagateNaN(x[0], propagateNaN(x[1], minimum(x[0], x[1]))); }
Expr computeMax(Arguments x) { return propagateNaN(x[0], propagateNaN(x[1], maximum(x[0], x[1]))); }
Expr clampToMax(Arguments x) { return propagateNaN(x[0], minimum(x[0], x[1])); }
Expr clampToMin(Arguments x) { return propagateNaN(x[0], maximum(x[0], x[1])); }
Expr clampToRange(Arguments x) { return propagateNaN(x[0], clamp(x[0], x[1], x[2])); }
Expr testNaN(Arguments x) { return hasNaNBits(x[0]); }

// Drivers turn !(a < b) into a >= b, which is wrong for NaN.
Expr areOrdered(Arguments x) { return !hasNaNBits(x[0]) && !hasNaNBits(x[1]); }
Expr isLess(Arguments x) { return areOrdered(x) && x[0] < x[1]; }
Expr isLessOrEqual(Arguments x) { return areOrdered(x) && x[0] <= x[1]; }
Expr isEqual(Arguments x) { return areOrdered(x) && equal(x[0], x[1]); }

// Comparisons with zero test the bits, since a float comparison may flush a denormal.
Expr isPositive(Arguments x) { return bitcast(x[0], DataType::UInt32) - 1 < 0x7f800000; }
Expr isNegative(Arguments x) { return bitcast(x[0], DataType::UInt32) - int64_t{0x80000001} < 0x7f800000; }
Expr isZero(Arguments x) { return equal(getMagnitudeBits(x[0]), 0); }
Expr isNonZero(Arguments x) { return !isZero(x); }
Expr isPositiveOrZero(Arguments x) { return isPositive(x) || isZero(x); }
Expr isNegativeOrZero(Arguments x) { return isNegative(x) || isZero(x); }

// GPUs multiply by a reciprocal, which is off by a few ULPs, and Floor or Round may amplify that. The remainder
// corrects the quotient. It is computed on the integer mantissas: it is small, so its low 32 bits are exact.
Expr divide(Arguments x) {
  const auto bits = [](const Expr& value) { return bitcast(value, DataType::UInt32); };
  const auto exponent = [&](const Expr& value) { return (bits(value) >> 23) & 0xff; };
  const auto mantissa = [&](const Expr& value) { return (bits(value) & 0x7fffff) | 0x800000; };
  // The reciprocal of a huge divisor would be flushed to zero.
  const Expr scale = select(abs(x[1]) > 0x1p120, 0x1p-8, 1.0);
  const Expr quotient = x[0] * scale / (x[1] * scale);
  const Expr shift = (exponent(x[0]) + 150 - exponent(quotient) - exponent(x[1])) & 31;
  const Expr remainder =
      cast(toBits((mantissa(x[0]) << shift) - mantissa(quotient) * mantissa(x[1])), DataType::Float32);
  const Expr errorUlps = remainder / cast(toBits(mantissa(x[1])), DataType::Float32);
  const Expr corrected = quotient + errorUlps * 0x1p-23 * fromBits(toBits(quotient) & ~0x7fffff);
  return select(exponent(quotient) - 1 < 254 && abs(errorUlps) < 4.0, corrected, quotient);
}

Expr computeFmod(Arguments x) {
  const Expr divisor = abs(x[1]);
  const auto getUpperHalf = [](const Expr& value) { return fromBits(toBits(value) & ~0xfff); };
  Expr remainder = abs(x[0]);
  // Products of 12-bit halves are exact. Each iteration removes about 22 bits of the quotient, which can have 254.
  // Where the quotient could overflow, the divisor is scaled by a power of two.
  for (int iteration = 0; iteration < 12; ++iteration) {
    const Expr excess = maximum((getMagnitudeBits(remainder) >> 23) - (toBits(divisor) >> 23) - 100, 0);
    const Expr step = fromBits(toBits(divisor) + (excess << 23));
    const Expr quotient = apply(Op::Trunc, {remainder / step});
    const Expr q = getUpperHalf(quotient);
    const Expr d = getUpperHalf(step);
    remainder = remainder - q * d - q * (step - d) - (quotient - q) * d - (quotient - q) * (step - d);
  }
  remainder =
      select(remainder < 0.0, remainder + divisor, select(remainder >= divisor, remainder - divisor, remainder));
  const Expr undefined = equal(divisor, 0.0) || getMagnitudeBits(x[0]) >= 0x7f800000 || hasNaNBits(x[1]);
  return select(undefined, makeNaN(), select(abs(x[0]) < divisor, x[0], applySign(remainder, x[0])));
}

Expr exponentiateBySquaring(Expr base, const Expr& exponent, int bits) {
  Expr result = ir::literal(base.type(), 1.0);
  for (int bit = 0; bit < bits; ++bit, base = base * base) {
    result = select(equal(exponent & (int64_t{1} << bit), 0), result, result * base);
  }
  return result;
}

Expr computePow(Arguments x) {
  const Expr& base = x[0];
  const Expr& exponent = x[1];
  const Expr isIntegral = equal(floor(exponent), exponent);
  const Expr isOdd = isIntegral && !equal(floor(exponent * 0.5) * 2.0, exponent);
  // Near 1, a GPU's log() has a small absolute error but a large relative one.
  const Expr logarithm = select(abs(abs(base) - 1.0) < 0.25, apply(Op::Log1p, {abs(base) - 1.0}), log(abs(base)));
  const Expr general = select(equal(abs(base), 1.0), 1.0, exp(exponent * logarithm));
  const Expr product = exponentiateBySquaring(abs(base), cast(minimum(abs(exponent), 32.0), DataType::Int32), 5);
  const Expr magnitude =
      select(isIntegral && abs(exponent) < 32.0, select(exponent < 0.0, reciprocal(product), product), general);
  const Expr isComplex = base < 0.0 && !isIntegral && getMagnitudeBits(base) < 0x7f800000;
  const Expr result = select(isComplex, makeNaN(), select(isOdd, applySign(magnitude, base), magnitude));
  return select(equal(getMagnitudeBits(exponent), 0) || equal(toBits(base), 0x3f800000), 1.0,
                propagateNaN(base, propagateNaN(exponent, result)));
}

// Some compilers drop abs() from a value that is read and stored as unsigned bits.
Expr computeIntAbs(Arguments x) {
  if (x[0].type() == DataType::UInt32) return x[0];
  const Expr sign = x[0] >> 31;
  return (x[0] ^ sign) - sign;
}

Expr computeIntPow(Arguments x) {
  const Expr product = exponentiateBySquaring(x[0], x[1], 31);
  return select(x[1] < 0 && !equal(abs(x[0]), 1), 0, product);
}

Expr computeExpm1(Arguments x) {
  return select(abs(x[0]) < 0.35, x[0] * evaluatePolynomial(x[0], 7, [](int i) { return 1 / computeFactorial(i + 1); }),
                exp(x[0]) - 1.0);
}

Expr computeLog1p(Arguments x) {
  const Expr s = x[0] / (x[0] + 2.0);
  return select(abs(x[0]) < 0.3, s * evaluatePolynomial(s * s, 5, [](int i) { return 2.0 / (2 * i + 1); }),
                log(x[0] + 1.0));
}

// Taylor's series near zero; elsewhere formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
Expr computeErf(Arguments x) {
  const Expr square = x[0] * x[0];
  const Expr nearResult =
      x[0] * evaluatePolynomial(square, 5, [](int i) {
        return 2 * std::numbers::inv_sqrtpi * getAlternatingSign(i) / (computeFactorial(i) * (2 * i + 1));
      });
  const Expr t = reciprocal(abs(x[0]) * 0.3275911 + 1.0);
  const Expr tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
  return select(square < 0.16, nearResult, applySign(1.0 - tail * exp(-square), x[0]));
}

// The angle x, for |x| >= 0.5, in units of 2π / 2^32. This is Payne-Hanek range reduction: the exponent selects the
// bits of 1/2π that contribute to the fractional part, so accuracy does not depend on |x|.
Expr reduceAngle(const Expr& x) {
  constexpr uint32_t kInverseTwoPiBits[] = {0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410};
  const Expr firstBit = cast((getMagnitudeBits(x) >> 23) - 118, DataType::UInt32);
  const auto getWord = [&](int offset) {
    Expr found = ir::literal(DataType::UInt32, kInverseTwoPiBits[4 + offset]);
    for (int i = 3; i >= 0; --i) found = select(firstBit < 32 * (i + 1), kInverseTwoPiBits[i + offset], found);
    return found;
  };
  const auto getBitWindow = [&](int offset) {
    return (getWord(offset) << (firstBit & 31)) | (getWord(offset + 1) >> 1 >> (31 - (firstBit & 31)));
  };
  const Expr mantissa = (toBits(x) & 0x7fffff) | 0x800000;
  const Expr carry =
      cast(mantissa, DataType::Float32) * cast(toBits(getBitWindow(1) >> 8), DataType::Float32) * 0x1p-24;
  const Expr phase = mantissa * toBits(getBitWindow(0)) + cast(carry, DataType::Int32);
  return select(x < 0.0, -phase, phase);
}

// sin(x + quadrantOffset × π/2). The built-in sin() is accurate only near zero, and on some devices not even there.
Expr computeShiftedSin(const Expr& x, int quadrantOffset) {
  const Expr isSmall = abs(x) < 0.5;
  const Expr phase = select(isSmall, 0, reduceAngle(x));
  const Expr quadrantCount = (phase + (1 << 29)) >> 30;
  const Expr remainder = select(isSmall, x, cast(phase - (quadrantCount << 30), DataType::Float32) * (pi * 0x1p-31));
  const Expr square = remainder * remainder;
  const Expr sine = remainder * evaluatePolynomial(square, 5, [](int i) {
                      return getAlternatingSign(i) / computeFactorial(2 * i + 1);
                    });
  const Expr cosine =
      evaluatePolynomial(square, 6, [](int i) { return getAlternatingSign(i) / computeFactorial(2 * i); });
  const Expr quadrant = quadrantCount + quadrantOffset;
  const Expr value = select(equal(quadrant & 1, 0), sine, cosine);
  return select(getMagnitudeBits(x) >= 0x7f800000, makeNaN(), select(equal(quadrant & 2, 0), value, -value));
}
Expr computeSin(Arguments x) { return computeShiftedSin(x[0], 0); }
Expr computeCos(Arguments x) { return computeShiftedSin(x[0], 1); }
Expr computeTan(Arguments x) { return apply(Op::Sin, {x[0]}) / apply(Op::Cos, {x[0]}); }

Expr computeAtan(Arguments x) {
  const Expr isSteep = abs(x[0]) > 1.0;
  const Expr slope = select(isSteep, reciprocal(abs(x[0])), abs(x[0]));
  const Expr isShifted = slope > std::numbers::sqrt2 - 1;
  const Expr t = select(isShifted, (slope - 1.0) / (slope + 1.0), slope);
  const Expr angle = t * evaluatePolynomial(t * t, 8, [](int i) { return getAlternatingSign(i) / (2 * i + 1); }) +
                     select(isShifted, pi / 4, 0.0);
  return applySign(select(isSteep, pi / 2 - angle, angle), x[0]);
}
Expr restrictToUnitRange(const Expr& x, const Expr& result) { return select(abs(x) > 1.0, makeNaN(), result); }
Expr computeAsin(Arguments x) {
  return restrictToUnitRange(x[0], apply(Op::Atan, {x[0] / sqrt((1.0 - x[0]) * (1.0 + x[0]))}));
}
Expr computeAcos(Arguments x) {
  return restrictToUnitRange(x[0], 2.0 * apply(Op::Atan, {sqrt((1.0 - x[0]) / (1.0 + x[0]))}));
}

Expr computeHalfExp(const Expr& x) { return exp(abs(x) - std::numbers::ln2); }
Expr computeCosh(Arguments x) { return computeHalfExp(x[0]) + 0.25 / computeHalfExp(x[0]); }
Expr computeSinh(Arguments x) {
  const Expr nearResult =
      x[0] * evaluatePolynomial(x[0] * x[0], 5, [](int i) { return 1 / computeFactorial(2 * i + 1); });
  return select(abs(x[0]) < 1.0, nearResult, applySign(computeHalfExp(x[0]) - 0.25 / computeHalfExp(x[0]), x[0]));
}
Expr computeTanh(Arguments x) {
  const Expr expm1 = apply(Op::Expm1, {abs(x[0]) * -2.0});
  return applySign(abs(expm1 / (expm1 + 2.0)), x[0]);
}

Expr computeAsinh(Arguments x) {
  const Expr a = abs(x[0]);
  const Expr nearResult = apply(Op::Log1p, {a + a * a / (sqrt(a * a + 1.0) + 1.0)});
  return applySign(select(a > 1e4, log(a) + std::numbers::ln2, nearResult), x[0]);
}
Expr computeAcosh(Arguments x) {
  const Expr nearResult = apply(Op::Log1p, {x[0] - 1.0 + sqrt((x[0] - 1.0) * (x[0] + 1.0))});
  return select(x[0] < 1.0, makeNaN(), select(x[0] > 1e4, log(x[0]) + std::numbers::ln2, nearResult));
}
Expr computeAtanh(Arguments x) { return 0.5 * (apply(Op::Log1p, {x[0]}) - apply(Op::Log1p, {-x[0]})); }

// Some drivers truncate when they store a half, which biases a deep network.
Expr roundToHalf(Arguments x) {
  const Expr bits = getMagnitudeBits(x[0]);
  const Expr normal = fromBits((bits + 0xfff + ((bits >> 13) & 1)) & ~0x1fff);
  const Expr subnormal = roundEven(abs(x[0]) * 0x1p24) * 0x1p-24;
  const Expr rounded = select(abs(x[0]) < 0x1p-14, subnormal, select(normal > 65504.0, HUGE_VAL, normal));
  return propagateNaN(x[0], applySign(rounded, x[0]));
}

// The languages leave / and % of negative numbers undefined.
Expr computeTruncDiv(Arguments x) {
  const auto magnitude = [](const Expr& value) { return cast(abs(value), DataType::UInt32); };
  const Expr quotient = cast(magnitude(x[0]) / magnitude(x[1]), x[0].type());
  return select((x[0] ^ x[1]) < 0, -quotient, quotient);
}
Expr computeFloorDiv(Arguments x) {
  const Expr quotient = computeTruncDiv(x);
  return select((x[0] ^ x[1]) < 0 && !equal(quotient * x[1], x[0]), quotient - 1, quotient);
}
Expr computeFloorMod(Arguments x) { return x[0] - computeFloorDiv(x) * x[1]; }

struct TableEntry {
  Op op;
  LibraryFunction function;
};
constexpr TableEntry kFloatFunctions[] = {
    {Op::Min, {"computeMin", computeMin}},
    {Op::Max, {"computeMax", computeMax}},
    {Op::IsNaN, {"isNotANumber", testNaN}},
    {Op::Less, {"isLess", isLess}},
    {Op::LessEqual, {"isLessOrEqual", isLessOrEqual}},
    {Op::Equal, {"isEqual", isEqual}},
    {Op::Div, {"divide", divide}},
    {Op::FMod, {"computeFmod", computeFmod}},
    {Op::Pow, {"computePow", computePow}},
    {Op::Expm1, {"computeExpm1", computeExpm1}},
    {Op::Log1p, {"computeLog1p", computeLog1p}},
    {Op::Erf, {"computeErf", computeErf}},
    {Op::Sin, {"computeSin", computeSin}},
    {Op::Cos, {"computeCos", computeCos}},
    {Op::Tan, {"computeTan", computeTan}},
    {Op::Asin, {"computeAsin", computeAsin}},
    {Op::Acos, {"computeAcos", computeAcos}},
    {Op::Atan, {"computeAtan", computeAtan}},
    {Op::Sinh, {"computeSinh", computeSinh}},
    {Op::Cosh, {"computeCosh", computeCosh}},
    {Op::Tanh, {"computeTanh", computeTanh}},
    {Op::Asinh, {"computeAsinh", computeAsinh}},
    {Op::Acosh, {"computeAcosh", computeAcosh}},
    {Op::Atanh, {"computeAtanh", computeAtanh}},
};
constexpr TableEntry kIntegerFunctions[] = {
    {Op::Abs, {"computeIntAbs", computeIntAbs}},          {Op::Pow, {"computeIntPow", computeIntPow}},
    {Op::TruncDiv, {"computeTruncDiv", computeTruncDiv}}, {Op::FloorDiv, {"computeFloorDiv", computeFloorDiv}},
    {Op::FloorMod, {"computeFloorMod", computeFloorMod}},
};
constexpr LibraryFunction kClampToMax{"clampToMax", clampToMax};
constexpr LibraryFunction kClampToMin{"clampToMin", clampToMin};
constexpr LibraryFunction kClampToRange{"clampToRange", clampToRange};
constexpr LibraryFunction kRoundToHalf{"roundToHalf", roundToHalf};

constexpr LibraryFunction kIsNonZero{"isNonZero", isNonZero};

std::optional<LibraryCall> findComparisonWithZero(const Expr& expr) {
  struct Comparison {
    Op op;
    size_t zeroIndex;
    LibraryFunction function;
  };
  static constexpr Comparison kComparisons[] = {
      {Op::Less, 0, {"isPositive", isPositive}},
      {Op::Less, 1, {"isNegative", isNegative}},
      {Op::LessEqual, 0, {"isPositiveOrZero", isPositiveOrZero}},
      {Op::LessEqual, 1, {"isNegativeOrZero", isNegativeOrZero}},
      {Op::Equal, 0, {"isZero", isZero}},
      {Op::Equal, 1, {"isZero", isZero}},
  };
  if (expr.op() == Op::Cast && expr.type() == DataType::Bool) return LibraryCall{&kIsNonZero, expr->args};
  for (const auto& [op, zeroIndex, function] : kComparisons) {
    if (expr.op() == op && expr.arg(zeroIndex).op() == Op::Literal && expr.arg(zeroIndex)->value.real == 0)
      return LibraryCall{&function, {expr.arg(1 - zeroIndex)}};
  }
  return std::nullopt;
}

// Min or Max with a literal bound, which needs no NaN test of its own.
std::optional<LibraryCall> findClampCall(const Expr& expr) {
  if (expr.op() != Op::Min && expr.op() != Op::Max) return std::nullopt;
  const auto isNumber = [](const Expr& x) { return x.op() == Op::Literal && !std::isnan(x->value.real); };
  const size_t bound = isNumber(expr.arg(0)) ? 0 : 1;
  if (!isNumber(expr.arg(bound))) return std::nullopt;
  const Expr& x = expr.arg(1 - bound);
  if (expr.op() == Op::Min && x.op() == Op::Max && isNumber(x.arg(1)))
    return LibraryCall{&kClampToRange, {x.arg(0), x.arg(1), expr.arg(bound)}};
  return LibraryCall{expr.op() == Op::Min ? &kClampToMax : &kClampToMin, {x, expr.arg(bound)}};
}

bool isNativeDivision(const Expr& expr) {
  if (expr.op() != Op::FloorDiv && expr.op() != Op::FloorMod) return false;
  const int64_t divisor = expr.arg(1).asInteger().value_or(0);
  return (divisor > 0 && std::has_single_bit(static_cast<uint64_t>(divisor))) ||
         (expr.arg(0)->stableRange.low >= 0 && expr.arg(1)->stableRange.low >= 0) || expr.type() == DataType::UInt32;
}

int countInlinedOperations(const Expr& root, bool inLibrary) {
  // Fusion calls this for every expression, and building a definition costs far more than looking its size up.
  thread_local std::unordered_map<const LibraryFunction*, int> definitionSizes;
  int count = 0;
  forEachSubexpression(root, [&](const Expr& expr) {
    if (expr->args.empty()) return;
    const std::optional<LibraryCall> call = inLibrary && isNativeInLibrary(expr) ? std::nullopt : findLibraryCall(expr);
    count += inLibrary ? 1 : 0;
    if (!call) return;
    if (!definitionSizes.contains(call->function)) {
      const DataType type = isFloat(call->args[0].type()) ? DataType::Float32 : DataType::Int32;
      std::vector<Expr> arguments;
      for (int slot = 0; slot < std::ssize(call->args); ++slot)
        arguments.push_back(makeIntrinsic(Intrinsic::Variable, {.type = type, .slot = slot}));
      const int size = countInlinedOperations(call->function->define(arguments), true);
      definitionSizes[call->function] = size;
    }
    count += definitionSizes[call->function];
  });
  return count;
}

}  // namespace

std::optional<LibraryCall> findLibraryCall(const Expr& expr) {
  if (expr.op() == Op::Cast && expr.type() == DataType::Float16 && isFloat(expr.arg(0).type()))
    return LibraryCall{&kRoundToHalf, expr->args};
  const bool onFloats = isFloat(expr->args.back().type());
  if (onFloats) {
    if (std::optional<LibraryCall> call = findClampCall(expr)) return call;
    if (std::optional<LibraryCall> call = findComparisonWithZero(expr)) return call;
  } else if (isNativeDivision(expr)) {
    return std::nullopt;
  }
  for (const TableEntry& entry : onFloats ? std::span<const TableEntry>(kFloatFunctions) : kIntegerFunctions) {
    if (entry.op == expr.op()) return LibraryCall{&entry.function, expr->args};
  }
  return std::nullopt;
}

bool isNativeInLibrary(const Expr& expr) {
  constexpr Op kNativeOps[] = {Op::Min, Op::Max, Op::Div, Op::Less, Op::LessEqual, Op::Equal};
  return std::ranges::contains(kNativeOps, expr.op());
}

int countLibraryOperations(const Expr& expr) { return countInlinedOperations(expr, false); }

}  // namespace texelrt::shader
