// Affine integer expressions of the index variables.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace texelrt::ir {

/// `offset` + the sum of index i times `strides[i]`. Unsigned, so that it wraps as Int64 does.
struct Affine {
  uint64_t offset = 0;
  std::vector<uint64_t> strides{};

  uint64_t getStride(size_t axis) const { return axis < strides.size() ? strides[axis] : 0; }
  void add(const Affine& term, uint64_t factor);
};

/// Dynamic extents are replaced by their current values.
std::optional<Affine> asAffine(const Expr& expr);

/// The strides of a row-major array, in elements.
Shape computeStrides(const Shape& shape);

}  // namespace texelrt::ir
