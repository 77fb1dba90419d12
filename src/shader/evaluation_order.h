// Shader compilers treat floats as real numbers: they reassociate, distribute and cancel. An optimization barrier
// (Intrinsic::Opaque) between two operations prevents that, for one integer instruction.
#pragma once

#include "ir/expr_map.h"
#include "ir/graph.h"

namespace texelrt::shader {

/// Inserts barriers into scalar expressions so that a driver evaluates them as written.
///
/// Every computed operand of a float operation gets a barrier, except a product that only feeds one sum (a fused
/// multiply-add) and a step of Horner's scheme. Loaded operands get none, so a contraction's inner loop is unchanged.
class BarrierInserter {
 public:
  /// `roots` are all expressions that will be rewritten. `allowsSumReordering` omits the barriers within sums.
  explicit BarrierInserter(std::span<const ir::Expr> roots, bool allowsSumReordering = false);

  ir::Expr rewrite(const ir::Expr& expr);
  /// For the term of a reduction, which is also an operand of `combiner`.
  ir::Expr rewriteTerm(const ir::Expr& term, ir::Combiner combiner, bool isContraction);

 private:
  bool needsBarrier(const ir::Expr& consumer, size_t operandIndex) const;
  bool isFusableProduct(const ir::Expr& expr) const;

  bool allowsSumReordering_;
  ir::ExprMap<int> useCounts_;
  ir::ExprMap<ir::Expr> rewritten_;
};

}  // namespace texelrt::shader
