// A vectorized expression interpreter: each instruction computes a column of points at a time.
#pragma once

#include "ir/expr_map.h"
#include "ir/host/affine.h"

namespace texelrt::ir {

/// The tensor that each Load reads.
using Operands = std::unordered_map<const Node*, const Tensor*>;

class ColumnProgram {
 public:
  /// The points are those of `axes`, in row-major order. `extents` has every axis of the iteration space.
  ColumnProgram(const Expr& expr, const Operands& operands, const Shape& extents, const std::vector<int>& axes);

  /// Writes the expression's values at `count` points, from point `first` on.
  void run(int64_t first, size_t count, Scalar* result);

 private:
  /// Computes one column. A Linear or a Load starts from an affine sum and adds its arguments times `factors`.
  struct Instruction {
    Op op = Op::Linear;
    DataType type = DataType::Int64;
    DataType argumentType = DataType::Int64;
    std::vector<size_t> arguments{};
    std::vector<uint64_t> factors{};
    Affine affine{};                ///< Over `axes_`.
    std::vector<uint64_t> jumps{};  ///< The change in `affine` when an axis advances and the later ones restart.
    const Tensor* tensor = nullptr;
    Scalar value{.integer = 0};
  };

  size_t compile(const Expr& expr, const Operands& operands);
  void compileSum(Instruction& sum, const Affine& start, std::span<const Expr> terms, std::span<const int64_t> factors,
                  const Operands& operands);
  void seekColumn(int64_t first, size_t count);
  void runSum(const Instruction& sum, Scalar* result, size_t count);
  Scalar* getColumn(size_t instruction) { return columns_.data() + instruction * length_; }

  std::vector<int> axes_;  ///< The iterated axes: those longer than 1.
  Shape extents_;          ///< Of `axes_`.
  std::vector<Instruction> instructions_;
  ExprMap<size_t> compiled_;
  size_t length_ = 1;
  std::vector<Scalar> columns_;
  Shape start_;                   ///< The index of the current column's first point.
  Shape index_;                   ///< Scratch for `seekColumn`.
  std::vector<uint8_t> advance_;  ///< The axis that advances after each of the column's points.
};

}  // namespace texelrt::ir
