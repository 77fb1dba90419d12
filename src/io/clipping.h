// The values of an image that an 8-bit file cannot represent.
#pragma once

#include <limits>
#include <string>

#include "texelrt/tensor.h"

namespace texelrt::io {

struct ClippingStatistics {
  int64_t valueCount = 0;
  int64_t nanCount = 0;
  int64_t clippedCount = 0;  ///< Excludes the slight overshoot that a network produces on white or black areas.
  float minimum = std::numeric_limits<float>::infinity();
  float maximum = -std::numeric_limits<float>::infinity();

  double getLostFraction() const { return static_cast<double>(nanCount + clippedCount) / valueCount; }
};

ClippingStatistics measureClipping(const Tensor& image);
std::string describeClipping(const ClippingStatistics& statistics);

/// A copy with its values clamped to [0, 1], and 0 for NaN.
Tensor clampImage(const Tensor& image);

}  // namespace texelrt::io
