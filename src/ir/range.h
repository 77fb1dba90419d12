// Bounds on integer values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "texelrt/tensor.h"

namespace texelrt::ir {

/// Inclusive. The default, every int64, means that nothing is known. Floats are bounded by integers, NaN aside.
struct Range {
  int64_t low = std::numeric_limits<int64_t>::min();
  int64_t high = std::numeric_limits<int64_t>::max();

  bool operator==(const Range&) const = default;
  bool isWithin(Range outer) const { return low >= outer.low && high <= outer.high; }
  bool isBounded() const { return low != Range{}.low && high != Range{}.high; }
  Range unite(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
};

Range getRange(DataType type);
Range getRange(const Tensor& tensor);  ///< Of its elements; scans only 32- and 64-bit signed integers.

/// Rounds down. `divisor` is not zero.
constexpr int64_t floorDivide(int64_t dividend, int64_t divisor) {
  if (divisor == -1) return static_cast<int64_t>(-static_cast<uint64_t>(dividend));
  return dividend / divisor - (dividend % divisor != 0 && (dividend < 0) != (divisor < 0) ? 1 : 0);
}

// Saturating interval arithmetic.
Range operator+(Range a, Range b);
Range operator*(Range a, Range b);

}  // namespace texelrt::ir
