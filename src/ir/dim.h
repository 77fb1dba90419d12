// Extents, which may be expressions of a model's dynamic dimensions.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "base/hash.h"
#include "ir/op.h"
#include "texelrt/tensor.h"

namespace texelrt::ir {

struct Symbol;
class GuardRecorder;

enum class Relation : uint8_t { Equal, NotEqual, Less, LessEqual };

/// An integer with a value in the run that is being compiled. A dynamic one is also an expression, which a plan
/// evaluates in each run and passes to shaders as a uniform.
///
/// Arithmetic builds the expression. A comparison uses the values, and records its outcome as a guard: the plan serves
/// only runs with the same outcome. Converting to int64_t guards the value itself. That is always correct, but costs
/// one plan for each value.
class Dim {
 public:
  Dim() = default;
  template <std::integral T>
  Dim(T value) : value_(static_cast<int64_t>(value)), coefficient_(value_) {}  // NOLINT: implicit
  /// `coefficient` × `symbol`.
  Dim(int64_t coefficient, std::shared_ptr<const Symbol> symbol);

  /// Variable `index` of a shape program. `guards` must outlive every Dim that is derived from it. Schedules use
  /// `sizeHint`, so that they are the same for every value.
  static Dim makeVariable(int index, int64_t value, int64_t sizeHint, GuardRecorder& guards);
  /// Hides `value` from the simplifier, so that it becomes a uniform even if it is static. Calls with equal `value`
  /// and `identity` share the uniform.
  static Dim makeDynamic(const Dim& value, int64_t sizeHint, Hash identity);
  /// Any scalar operation, as computeColumn defines it. A float is represented by the bits of its Scalar.
  static Dim apply(Op op, DataType type, DataType operandType, std::vector<Dim> operands);

  operator int64_t() const { return value(); }  // NOLINT: implicit
  int64_t value() const { return symbol_ ? guardValue() : value_; }
  /// Records no guard, so no decision that affects a result may depend on it.
  int64_t getUnguardedValue() const { return value_; }
  int64_t getSizeHint() const;
  int64_t getDivisor() const { return coefficient_; }  ///< Known to divide every value that this extent takes.
  const std::shared_ptr<const Symbol>& getSymbol() const { return symbol_; }
  bool isDynamic() const { return symbol_ != nullptr; }
  bool variesBetweenRuns() const;  ///< It depends on a variable.
  bool is(int64_t literal) const { return !isDynamic() && value_ == literal; }
  bool isMultipleOf(int64_t factor) const { return coefficient_ % factor == 0; }
  Hash hash() const;  ///< Of the expression: independent of the variables' values.

  // Arithmetic throws on overflow and on division by zero. Division rounds down.
  static Dim add(const Dim& a, const Dim& b);
  static Dim multiply(const Dim& a, const Dim& b);
  static Dim divide(const Dim& a, const Dim& b);
  static bool isEqual(const Dim& a, const Dim& b) { return recordOutcome(a.value_ == b.value_, Relation::Equal, a, b); }
  static bool isLess(const Dim& a, const Dim& b) { return recordOutcome(a.value_ < b.value_, Relation::Less, a, b); }

 private:
  static bool recordOutcome(bool holds, Relation relation, const Dim& a, const Dim& b) {
    if (a.symbol_ || b.symbol_) addGuard(holds, relation, a, b);
    return holds;
  }
  static void addGuard(bool holds, Relation relation, const Dim& a, const Dim& b);
  int64_t guardValue() const;

  int64_t value_ = 0;
  int64_t coefficient_ = 0;
  std::shared_ptr<const Symbol> symbol_;
};

template <class T>
concept DimLike = std::same_as<T, Dim> || std::integral<T>;
template <class A, class B>
concept DimOperands = DimLike<A> && DimLike<B> && (std::same_as<A, Dim> || std::same_as<B, Dim>);

// clang-format off
template <class A, class B> requires DimOperands<A, B> Dim operator+(const A& a, const B& b) { return Dim::add(a, b); }
template <class A, class B> requires DimOperands<A, B> Dim operator*(const A& a, const B& b) { return Dim::multiply(a, b); }
template <class A, class B> requires DimOperands<A, B> Dim operator/(const A& a, const B& b) { return Dim::divide(a, b); }
template <class A, class B> requires DimOperands<A, B> Dim operator-(const A& a, const B& b) { return a + Dim(b) * -1; }
template <class A, class B> requires DimOperands<A, B> Dim operator%(const A& a, const B& b) { return a - a / b * b; }
template <class A, class B> requires DimOperands<A, B> bool operator==(const A& a, const B& b) { return Dim::isEqual(a, b); }
template <class A, class B> requires DimOperands<A, B> bool operator!=(const A& a, const B& b) { return !Dim::isEqual(a, b); }
template <class A, class B> requires DimOperands<A, B> bool operator<(const A& a, const B& b) { return Dim::isLess(a, b); }
template <class A, class B> requires DimOperands<A, B> bool operator<=(const A& a, const B& b) { return !Dim::isLess(b, a); }
template <class A, class B> requires DimOperands<A, B> bool operator>(const A& a, const B& b) { return Dim::isLess(b, a); }
template <class A, class B> requires DimOperands<A, B> bool operator>=(const A& a, const B& b) { return !Dim::isLess(a, b); }
// clang-format on

inline Dim ceilDiv(const Dim& a, const Dim& b) { return (a + b - 1) / b; }
inline Dim roundUp(const Dim& a, const Dim& b) { return ceilDiv(a, b) * b; }

// Unlike std::min and std::max, these compare nothing, and so add no guard.
Dim minDim(const Dim& a, const Dim& b);
Dim maxDim(const Dim& a, const Dim& b);
/// The smallest n ≥ 0 with 2ⁿ ≥ `x`.
Dim ceilLog2(const Dim& x);

using Dims = std::vector<Dim>;

/// The same expression, and so equal in every run. It adds no guard.
bool areIdentical(const Dim& a, const Dim& b);
inline bool areIdentical(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return areIdentical(x, y); });
}

Dim product(const Dims& dims);
Dim product(const Dims& dims, size_t first, size_t last);  ///< Of the axes in [first, last).
/// As elementCount: throws for a negative extent or too many elements.
Dim countElements(const Dims& dims);
/// Restricts the plan to the present values of `dims`.
void guardValues(const Dims& dims);
Shape toShape(const Dims& dims);
Dims toDims(const Shape& shape);
std::string toString(const Dims& dims);
Hash hashDims(const Dims& dims);
inline int64_t format_as(const Dim& dim) { return dim.value(); }  // NOLINT: fmt's name

/// Text in which each "{}" stands for the next of `arguments`.
struct DimText {
  std::string format;
  Dims arguments{};
};

}  // namespace texelrt::ir
