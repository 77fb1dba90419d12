// Sorting and searching, lowered to gathers.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// The Int64 indices of the first `count` keys in a stable sort along the last axis. NaN is the largest key.
Value computeSortedIndices(Graph& graph, Value keys, Dim count, bool descending);

/// The elements of `x` [batch..., n, rest...] at `indices` [batch..., count].
Value takeAlong(Graph& graph, Value x, Value indices);

/// Binary search for the last index in (low, high] at which `predicate` is true, or `low` if there is none. `predicate`
/// must be true for a prefix of the range, and high - low must be at most `span`.
Expr searchLastTrue(const Expr& low, const Expr& high, const Dim& span,
                    const std::function<Expr(const Expr&)>& predicate);

}  // namespace texelrt::ops
