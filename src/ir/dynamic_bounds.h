// Interval analysis in Dims. An expression's `range` holds only for the run that is being compiled, so a decision that
// a plan relies on uses these bounds, whose comparison leaves guards.
#pragma once

#include "ir/expr_map.h"

namespace texelrt::ir {

/// Inclusive.
struct DimRange {
  Dim low = Range{}.low;
  Dim high = Range{}.high;

  bool isWithin(const DimRange& outer) const { return low >= outer.low && high <= outer.high; }
  /// For an optional optimization. It adds no guard, so it is false unless it holds for all sizes.
  bool isAlwaysWithin(const DimRange& outer) const;
  DimRange unite(const DimRange& other) const { return {minDim(low, other.low), maxDim(high, other.high)}; }
};

/// Caches the bounds of subexpressions.
class BoundsAnalyzer {
 public:
  DimRange computeBounds(const Expr& expr);

 private:
  DimRange inferBounds(const Expr& expr);

  ExprMap<DimRange> bounds_;
};

}  // namespace texelrt::ir
