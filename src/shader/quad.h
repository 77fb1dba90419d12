// Reductions across the four lanes of a 2×2 fragment quad. Derivatives are their only way to exchange values.
#pragma once

#include <span>

#include "ir/graph.h"
#include "shader/builder.h"

namespace texelrt::shader {

/// Only for floats, and only on a device that has `hasExactDerivatives`.
class Quad {
 public:
  explicit Quad(Builder& builder);

  /// This fragment's quad lane: 2 × x + y.
  ir::Expr getLane() const { return x_ * 2 + y_; }
  /// The lanes form groups of `size` (1, 2 or 4). The first lane of this fragment's group, and its index in the group.
  ir::Expr getGroupStart(int size) const { return getLane() / size * size; }
  ir::Expr getIndexInGroup(int size) const { return getLane() % size; }

  /// Reduces each of `values` over a group of `size` lanes (all-reduce). With `scatter`, value i belongs to lane i %
  /// size, and only this lane's results are returned (reduce-scatter).
  std::vector<ir::Expr> combine(std::vector<ir::Expr> values, ir::Combiner combiner, int size, bool scatter);

 private:
  ir::Expr combinePair(const ir::Expr& value, ir::Combiner combiner, Intrinsic derivative, const ir::Expr& isFirst);

  Builder& builder_;
  ir::Expr x_;
  ir::Expr y_;
};

}  // namespace texelrt::shader
