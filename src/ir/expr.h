// Immutable expressions, simplified as they are built.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/data_type.h"
#include "ir/dim.h"
#include "ir/op.h"
#include "ir/range.h"

namespace texelrt::ir {

struct Node;
struct ExprData;

/// A shared handle. Operands must have one type, except that a literal or a Dim takes the other operand's.
class Expr {
 public:
  Expr() = default;
  Expr(Dim dim);      // NOLINT: implicit, Int64
  Expr(double real);  // NOLINT: implicit, Float32
  template <std::integral T>
  Expr(T integer) : Expr(Dim(integer)) {}  // NOLINT: implicit, Int64
  explicit Expr(std::shared_ptr<const ExprData> data) : data_(std::move(data)) {}

  const ExprData* operator->() const { return data_.get(); }
  const ExprData& operator*() const { return *data_; }
  bool isDefined() const { return data_ != nullptr; }
  inline Op op() const;
  inline DataType type() const;
  inline Hash hash() const;
  inline const Expr& arg(size_t position) const;
  /// Structural equality. It takes constant time, amortized.
  inline bool equals(const Expr& other) const;
  /// The value of an integer or Bool literal.
  std::optional<int64_t> asInteger() const;

 private:
  std::shared_ptr<const ExprData> data_;
};

/// One Int64 expression for each axis.
using Index = std::vector<Expr>;

struct ExprData {
  Op op = Op::Literal;
  DataType type = DataType::Float32;
  uint8_t componentCount = 1;   ///< 4 only in shaders.
  uint8_t intrinsic = 0;        ///< Of an Intrinsic.
  bool comparesRanges = false;  ///< Its ranges are part of its identity.
  int slot = 0;
  std::vector<Expr> args{};
  Scalar value{.integer = 0};           ///< Of a Literal; the offset of a Linear.
  std::vector<int64_t> coefficients{};  ///< Of a Linear.
  Dim dim{};                            ///< Of an Extent; the extent of an Index.
  const Node* source = nullptr;         ///< Of a Load.

  // Derived by `make`, except that the caller sets the ranges of a leaf or a load.
  Range range{};        ///< Holds for the run that is being compiled. See ir/dynamic_bounds.h.
  Range stableRange{};  ///< Holds for every value of the dynamic extents. The simplifier uses only this one.
  Hash hash = 0;
  uint64_t axes = 0;  ///< Bit i is set if Index i occurs.
  uint32_t size = 1;  ///< Operations, counted as a tree and saturating.
  bool hasExtent = false;
  bool hasDynamicRange = false;  ///< `range` differs between runs.
  /// If not zero, shared by expressions that were found equal, so that they are not compared again.
  mutable uint64_t equivalenceClass = 0;
};

bool haveEqualStructure(const ExprData& a, const ExprData& b);

bool Expr::equals(const Expr& other) const {
  return data_ == other.data_ || (data_->hash == other->hash && haveEqualStructure(*data_, *other));
}
Op Expr::op() const { return data_->op; }
DataType Expr::type() const { return data_->type; }
Hash Expr::hash() const { return data_->hash; }
const Expr& Expr::arg(size_t position) const { return data_->args[position]; }

/// The iteration space of a primitive has at most this many axes.
inline constexpr int kMaxAxes = 64;

/// Computes the derived fields of `data`, without simplifying it.
Expr make(ExprData data);
/// Checks the operands' types, simplifies and folds. For the operations from Add to Select.
Expr apply(Op op, std::vector<Expr> args);
/// `expr`'s operation on other arguments, not simplified.
Expr replaceArguments(const Expr& expr, std::vector<Expr> args);
/// `expr`'s operation on other arguments, simplified.
Expr rebuildWithArguments(const Expr& expr, std::vector<Expr> args);

Expr literal(DataType type, double value);
Expr literal(DataType type, Scalar value);
Expr boolean(bool value);
Expr lowest(DataType type);   ///< Minus infinity for floats.
Expr highest(DataType type);  ///< Infinity for floats.
Expr makeIndexVariable(int axis, Dim extent);
Expr cast(const Expr& x, DataType type);
/// As `cast`, except that a narrow float keeps float32 precision and range, as its arithmetic does.
Expr castUnrounded(const Expr& x, DataType type);
Expr bitcast(const Expr& x, DataType type);

// On integers, / rounds down and % takes the divisor's sign. On floats, % is C's fmod.
Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr operator-(const Expr& x);
Expr operator&(const Expr& a, const Expr& b);
Expr operator|(const Expr& a, const Expr& b);
Expr operator^(const Expr& a, const Expr& b);
Expr operator<<(const Expr& a, const Expr& b);
Expr operator>>(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr operator!(const Expr& x);
Expr equal(const Expr& a, const Expr& b);
Expr select(const Expr& condition, const Expr& ifTrue, const Expr& ifFalse);
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);
Expr clamp(const Expr& x, const Expr& low, const Expr& high);  ///< minimum(maximum(x, low), high)
Expr inBounds(const Expr& position, const Expr& extent);       ///< 0 <= position < extent

inline Expr abs(const Expr& x) { return apply(Op::Abs, {x}); }
inline Expr floor(const Expr& x) { return apply(Op::Floor, {x}); }
inline Expr ceil(const Expr& x) { return apply(Op::Ceil, {x}); }
inline Expr roundEven(const Expr& x) { return apply(Op::Round, {x}); }
inline Expr sqrt(const Expr& x) { return apply(Op::Sqrt, {x}); }
inline Expr exp(const Expr& x) { return apply(Op::Exp, {x}); }
inline Expr log(const Expr& x) { return apply(Op::Log, {x}); }
inline Expr reciprocal(const Expr& x) { return apply(Op::Reciprocal, {x}); }
inline Expr isNaN(const Expr& x) { return apply(Op::IsNaN, {x}); }

/// The row-major position of `index` in `shape`, and the reverse.
Expr flatten(std::span<const Expr> index, std::span<const Dim> shape);
Index unflatten(const Expr& position, std::span<const Dim> shape);

}  // namespace texelrt::ir
