#include "io/clipping.h"

#include <fmt/core.h>

#include <cmath>

namespace texelrt::io {

ClippingStatistics measureClipping(const Tensor& image) {
  constexpr float kMaxOvershoot = 0.1F;
  ClippingStatistics statistics{.valueCount = image.size()};
  for (const float value : image.data<float>()) {
    statistics.nanCount += std::isnan(value);
    statistics.clippedCount += value < -kMaxOvershoot || value > 1 + kMaxOvershoot;
    // std::min and std::max return their first argument if the second is NaN.
    statistics.minimum = std::min(statistics.minimum, value);
    statistics.maximum = std::max(statistics.maximum, value);
  }
  return statistics;
}

std::string describeClipping(const ClippingStatistics& statistics) {
  std::string text;
  if (statistics.nanCount > 0)
    text = fmt::format("{} of {} values are NaN", statistics.nanCount, statistics.valueCount);
  if (statistics.clippedCount > 0) {
    text += fmt::format("{}{} of {} values are clipped: the image ranges from {:.4g} to {:.4g}, where white is 1",
                        text.empty() ? "" : " and ", statistics.clippedCount, statistics.valueCount, statistics.minimum,
                        statistics.maximum);
  }
  return text;
}

Tensor clampImage(const Tensor& image) {
  Tensor clamped = image.clone();
  for (float& value : clamped.mutableData<float>()) value = value > 0 ? std::min(value, 1.0F) : 0;
  return clamped;
}

}  // namespace texelrt::io
