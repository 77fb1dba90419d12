// The variables of a plan's shape program, in order:
//
// 1. For each input: its extents, then the largest absolute value of its elements if it is Int64, else 0.
// 2. For each output that is a caller's texture: its height and width.
// 3. For each earlier segment of the run whose result `providesVariables`: the elements of that result.
#pragma once

#include <algorithm>

#include "base/data_type.h"

namespace texelrt::plan {

/// Whether a segment's result is a short list of integers. Later segments are specialized to any other result.
inline bool providesVariables(const Tensor& result) {
  constexpr int64_t kMaxElements = 64;
  return (isInteger(result.type()) || result.type() == DataType::Bool) && result.size() <= kMaxElements;
}

inline void appendVariables(const Tensor& result, std::vector<int64_t>& variables) {
  const Tensor integers = result.cast(DataType::Int64);
  std::ranges::copy(integers.data<int64_t>(), std::back_inserter(variables));
}

}  // namespace texelrt::plan
