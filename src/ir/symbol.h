// The expressions behind dynamic Dims, and the guards on them.
#pragma once

#include <span>
#include <unordered_set>
#include <utility>

#include "ir/dim.h"

namespace texelrt::ir {

/// What a Symbol or an instruction of a shape program computes.
struct ShapeOperation {
  enum class Kind : uint8_t {
    Variable,  ///< The variable whose index is the operand.
    Sum,
    Product,
    CeilLog2,
    Scalar,  ///< `op`.
    Opaque,  ///< The first operand. The second is only its identity.
  };
  Kind kind = Kind::Sum;
  Op op = Op::Literal;
  DataType type = DataType::Int64;
  DataType operandType = DataType::Int64;  ///< Of the last operand.

  bool operator==(const ShapeOperation&) const = default;
};

/// For any operation but a Variable. Sums and products saturate, so that an overflow fails the guards on sizes.
int64_t evaluateOperation(const ShapeOperation& operation, std::span<const int64_t> operands);

/// Sums and products are canonical: flattened, sorted by hash, and with their common factor in the Dim's coefficient.
/// A product is not distributed over a sum, so that a division can cancel its factors.
struct Symbol {
  ShapeOperation operation;
  Dims operands;
  int64_t value = 0;
  int64_t sizeHint = 0;
  Hash hash = 0;
  GuardRecorder* guards = nullptr;  ///< Null if no variable occurs in it.
};

/// For containers keyed by a Dim's expression.
struct DimIdentity {
  size_t operator()(const Dim& dim) const { return dim.hash(); }
  bool operator()(const Dim& a, const Dim& b) const { return areIdentical(a, b); }
};

/// The outcomes of the comparisons that a compilation has made.
class GuardRecorder {
 public:
  struct Guard {
    Relation relation;
    Dim left;
    Dim right;

    bool operator==(const Guard& other) const {
      return relation == other.relation && areIdentical(left, other.left) && areIdentical(right, other.right);
    }
    Hash hash() const { return combineHash(left.hash(), right.hash(), relation); }
  };

  GuardRecorder() = default;
  GuardRecorder(const GuardRecorder&) = delete;
  GuardRecorder& operator=(const GuardRecorder&) = delete;

  void addGuard(const Guard& guard) {
    if (distinctGuards_.insert(guard).second) newGuards_.push_back(guard);
  }
  /// Those added since the last call.
  std::vector<Guard> takeNewGuards() { return std::exchange(newGuards_, {}); }

 private:
  std::unordered_set<Guard, MemberHash> distinctGuards_;
  std::vector<Guard> newGuards_;
};

}  // namespace texelrt::ir
