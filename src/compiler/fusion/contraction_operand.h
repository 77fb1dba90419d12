// What a contraction's inner loop needs of its left or right operand: whether the operand can be computed in the loop,
// and otherwise which layout it should be materialized in.
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

/// Whether `expr` is within `limits`, and has no costly operation but those in `allowedOps`.
bool isCheap(const ir::Expr& expr, const target::ExpressionLimits& limits,
             std::initializer_list<ir::Op> allowedOps = {});
/// Whether `body` is a Concat of which the device fetches only the selected input.
bool fetchesOnlySelectedInput(const ir::Expr& body, const Target& target);
/// How many positions along a row the consumer of `load` is likely to advance at a time.
int estimatePositionStep(const ir::Expr& load, const Target& target);

class ContractionOperand {
 public:
  ContractionOperand(const ir::Node& node, const Reduction& sum, bool isRight, const Target& target);

  /// Whether to compute `source` in the loop, as `body` with `loads`, rather than materialize it first.
  bool isCheaperInLoop(ir::Value source, const ir::Expr& body, const std::vector<ir::Expr>& loads) const;
  /// Whether `load`, a part of `source`, is fast enough from a tensor in `layout`.
  bool readsEfficiently(ir::Value source, const ir::Expr& load, const texture::Layout& layout) const;

  // For the LayoutPreference of the value that `load` reads.
  std::vector<int> chooseComponents(const ir::Expr& load) const;
  int chooseQuadLaneAxis(const ir::Expr& load) const;

 private:
  int64_t countPositions() const;
  int64_t countColumns() const;
  bool isWorthRepacking(const ir::Expr& load, const texture::Layout& layout) const;
  bool readsImageInPlace(ir::Value source, const texture::Layout& layout) const;

  const ir::Node& node_;
  const Reduction& sum_;
  bool isRight_;
  const Target& target_;
  AxisSteps steps_;
};

}  // namespace texelrt::compiler
