#include "ir/arithmetic.h"

#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "base/data_type.h"
#include "base/fail.h"
#include "ir/host/elements.h"

namespace texelrt::ir {
namespace {

template <class T>
T fromScalar(Scalar scalar) {
  if constexpr (std::is_floating_point_v<T>) {
    return scalar.real;
  } else {
    return static_cast<T>(scalar.integer);
  }
}

template <class T>
Scalar toScalar(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return {.real = value};
  } else {
    return {.integer = static_cast<int64_t>(value)};
  }
}

/// Applies functions to argument columns that hold T.
template <class T>
struct Columns {
  std::span<const Scalar* const> arguments;
  Scalar* result;
  size_t count;

  template <class Function>
  void transform(Function function) const {
    const Scalar* a = arguments[0];
    if constexpr (std::is_invocable_v<Function, T>) {
      for (size_t i = 0, n = count; i < n; ++i) result[i] = toScalar(function(fromScalar<T>(a[i])));
    } else {
      const Scalar* b = arguments[1];
      for (size_t i = 0, n = count; i < n; ++i)
        result[i] = toScalar(function(fromScalar<T>(a[i]), fromScalar<T>(b[i])));
    }
  }
};

[[noreturn]] void failUndefinedOp(Op op) {
  failInvalid("operation {} is not defined for the type of its operands", static_cast<int>(op));
}

void computeReal(Op op, Columns<double> columns) {
  const auto applyMathFunction = [&](double (*function)(double)) { columns.transform(function); };
  switch (op) {
    case Op::Add: return columns.transform(std::plus<double>{});
    case Op::Sub: return columns.transform(std::minus<double>{});
    case Op::Mul: return columns.transform(std::multiplies<double>{});
    case Op::Div: return columns.transform(std::divides<double>{});
    case Op::Neg: return columns.transform(std::negate<double>{});
    case Op::Abs: return columns.transform([](double x) { return std::abs(x); });
    case Op::Min: return columns.transform([](double a, double b) { return std::isnan(a) ? a : a < b ? a : b; });
    case Op::Max: return columns.transform([](double a, double b) { return std::isnan(a) ? a : a > b ? a : b; });
    case Op::Pow: return columns.transform([](double a, double b) { return std::pow(a, b); });
    case Op::Reciprocal: return columns.transform([](double x) { return 1 / x; });
    case Op::FMod: return columns.transform([](double a, double b) { return std::fmod(a, b); });
    case Op::Floor: return applyMathFunction(std::floor);
    case Op::Ceil: return applyMathFunction(std::ceil);
    case Op::Trunc: return applyMathFunction(std::trunc);
    case Op::Round: return applyMathFunction(std::nearbyint);
    case Op::Sqrt: return applyMathFunction(std::sqrt);
    case Op::Exp: return applyMathFunction(std::exp);
    case Op::Expm1: return applyMathFunction(std::expm1);
    case Op::Log: return applyMathFunction(std::log);
    case Op::Log1p: return applyMathFunction(std::log1p);
    case Op::Erf: return applyMathFunction(std::erf);
    case Op::Sin: return applyMathFunction(std::sin);
    case Op::Cos: return applyMathFunction(std::cos);
    case Op::Tan: return applyMathFunction(std::tan);
    case Op::Asin: return applyMathFunction(std::asin);
    case Op::Acos: return applyMathFunction(std::acos);
    case Op::Atan: return applyMathFunction(std::atan);
    case Op::Sinh: return applyMathFunction(std::sinh);
    case Op::Cosh: return applyMathFunction(std::cosh);
    case Op::Tanh: return applyMathFunction(std::tanh);
    case Op::Asinh: return applyMathFunction(std::asinh);
    case Op::Acosh: return applyMathFunction(std::acosh);
    case Op::Atanh: return applyMathFunction(std::atanh);
    case Op::Less: return columns.transform(std::less<double>{});
    case Op::LessEqual: return columns.transform(std::less_equal<double>{});
    case Op::Equal: return columns.transform(std::equal_to<double>{});
    case Op::IsNaN: return columns.transform([](double x) { return std::isnan(x); });
    default: failUndefinedOp(op);
  }
}

template <class T>
bool isNegative(T x) {
  return std::cmp_less(x, 0);
}

template <class T>
T negate(T x) {
  return static_cast<T>(0 - static_cast<uint64_t>(x));
}

template <class T>
T truncDiv(T a, T b) {
  if (b == 0) return 0;
  return std::cmp_equal(b, -1) ? negate(a) : a / b;
}

template <class T>
T floorDiv(T a, T b) {
  if (b == 0 || std::cmp_equal(b, -1)) return truncDiv(a, b);
  return a / b - (a % b != 0 && isNegative(a) != isNegative(b) ? 1 : 0);
}

template <class T>
T floorMod(T a, T b) {
  if (b == 0 || std::cmp_equal(b, -1)) return 0;
  const T remainder = a % b;
  return remainder != 0 && isNegative(remainder) != isNegative(b) ? remainder + b : remainder;
}

template <class T>
uint64_t computeIntegerPower(T base, T exponent) {
  if (isNegative(exponent)) return base == 1 || std::cmp_equal(base, -1) ? (exponent % 2 == 0 ? 1 : base) : 0;
  uint64_t result = 1;
  for (auto square = static_cast<uint64_t>(base); exponent != 0; exponent /= 2, square *= square) {
    if (exponent % 2 != 0) result *= square;
  }
  return result;
}

/// T is int64_t, or uint64_t for UInt64. Operations that may overflow use unsigned arithmetic, which wraps.
template <class T>
void computeInteger(Op op, Columns<T> columns) {
  switch (op) {
    case Op::Add: return columns.transform(std::plus<uint64_t>{});
    case Op::Sub: return columns.transform(std::minus<uint64_t>{});
    case Op::Mul: return columns.transform(std::multiplies<uint64_t>{});
    case Op::Neg: return columns.transform(negate<T>);
    case Op::Abs: return columns.transform([](T x) { return isNegative(x) ? negate(x) : x; });
    case Op::Min: return columns.transform([](T a, T b) { return std::min(a, b); });
    case Op::Max: return columns.transform([](T a, T b) { return std::max(a, b); });
    case Op::Pow: return columns.transform(computeIntegerPower<T>);
    case Op::FloorDiv: return columns.transform([](T a, T b) { return floorDiv(a, b); });
    case Op::FloorMod: return columns.transform([](T a, T b) { return floorMod(a, b); });
    case Op::TruncDiv: return columns.transform(truncDiv<T>);
    case Op::And:
    case Op::BitAnd: return columns.transform(std::bit_and<T>{});
    case Op::Or:
    case Op::BitOr: return columns.transform(std::bit_or<T>{});
    case Op::BitXor: return columns.transform(std::bit_xor<T>{});
    case Op::BitNot: return columns.transform(std::bit_not<T>{});
    case Op::Not: return columns.transform(std::logical_not<T>{});
    case Op::ShiftLeft: return columns.transform([](uint64_t a, uint64_t b) { return a << (b % 64); });
    case Op::ShiftRight: return columns.transform([](T a, uint64_t b) { return a >> (b % 64); });
    case Op::Less: return columns.transform(std::less<T>{});
    case Op::LessEqual: return columns.transform(std::less_equal<T>{});
    case Op::Equal: return columns.transform(std::equal_to<T>{});
    case Op::IsNaN: return columns.transform([](T) { return false; });
    default: failUndefinedOp(op);
  }
}

/// Saturates where C++ leaves the conversion undefined.
template <class Integer>
Integer truncate(double x) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(x)) return 0;
  if (x >= static_cast<double>(Limits::max())) return Limits::max();
  return x <= static_cast<double>(Limits::min()) ? Limits::min() : static_cast<Integer>(x);
}

template <class T>
void convertColumn(DataType type, Columns<T> columns) {
  if (type == DataType::Bool) return columns.transform([](T x) { return x != 0; });
  if (type == DataType::Float32) return columns.transform([](T x) { return static_cast<float>(x); });
  if (type == DataType::Float64) return columns.transform([](T x) { return static_cast<double>(x); });
  if (type == DataType::Float16) return columns.transform([](T x) { return float(Float16(static_cast<float>(x))); });
  if (isFloat(type))
    return columns.transform([type](T x) { return decodeFloat(type, encodeFloat(type, static_cast<double>(x))); });
  if constexpr (std::is_integral_v<T>) {
    columns.transform([](T x) { return x; });
  } else if (type == DataType::UInt64) {
    columns.transform([](T x) { return x < 0 ? static_cast<uint64_t>(truncate<int64_t>(x)) : truncate<uint64_t>(x); });
  } else {
    columns.transform([](T x) { return truncate<int64_t>(x); });
  }
}

void bitcastColumn(DataType to, DataType from, const Scalar* argument, Scalar* result, size_t count) {
  Tensor bits = Tensor::uninitialized(from, {static_cast<int64_t>(count)});
  storeColumn(bits, 0, argument, count);
  loadColumn(Tensor::view(to, bits.shape(), bits.bytes().data()), 0, result, count);
}

void narrowColumn(DataType type, Scalar* column, size_t count) {
  if (type == DataType::Float32 || isNarrowFloat(type)) {
    for (size_t i = 0; i < count; ++i) column[i].real = static_cast<float>(column[i].real);
  } else if (isInteger(type) && byteSize(type) < sizeof(int64_t)) {
    for (size_t i = 0; i < count; ++i) column[i].integer = wrapToBitWidth(column[i].integer, type);
  }
}

}  // namespace

void computeColumn(Op op, DataType resultType, DataType argumentType, std::span<const Scalar* const> arguments,
                   Scalar* result, size_t count) {
  if (op == Op::Select) {
    for (size_t i = 0; i < count; ++i) result[i] = arguments[arguments[0][i].integer != 0 ? 1 : 2][i];
    return;
  }
  if (op == Op::Bitcast) return bitcastColumn(resultType, argumentType, arguments[0], result, count);

  const auto run = [&]<class T>(void (*function)(Op, Columns<T>)) {
    const Columns<T> columns{arguments, result, count};
    if (op == Op::Retype) return convertColumn(DataType::Float32, columns);
    op == Op::Cast ? convertColumn(resultType, columns) : function(op, columns);
  };
  if (isFloat(argumentType)) {
    run(computeReal);
  } else if (argumentType == DataType::UInt64) {
    run(computeInteger<uint64_t>);
  } else {
    run(computeInteger<int64_t>);
  }
  narrowColumn(resultType, result, count);
}

Scalar readElement(const Tensor& tensor, int64_t position) {
  Scalar element;
  loadColumn(tensor, position, &element, 1);
  return element;
}

}  // namespace texelrt::ir
