// The index simplifier. It keeps Int64 sums flat and distributes divisions over them, which lets the vectorizer prove
// that four adjacent loads share a texel.
#pragma once

#include "ir/expr.h"

namespace texelrt::ir {

/// A linear combination of Int64 expressions. Terms keep their insertion order, so that shader sources are stable.
struct LinearSum {
  std::vector<Expr> terms{};
  std::vector<int64_t> coefficients{};
  int64_t offset = 0;

  LinearSum& add(const Expr& expr, int64_t coefficient = 1);
  Expr build();
};

/// `x` < `bound` or `bound` <= `x`, with the sum's offset and common factor moved into the bound. The four components
/// of a texel then often share one comparison. Undefined if there is nothing to move.
Expr compareIndex(const Expr& x, int64_t bound, bool isUpperBound);

Expr multiplyIndices(const Expr& a, const Expr& b);
Expr divideIndex(const Expr& x, int64_t divisor);            ///< Rounds down; `divisor` is positive.
Expr computeIndexRemainder(const Expr& x, int64_t divisor);  ///< Not negative; `divisor` is positive.

}  // namespace texelrt::ir
