#include "io/image_view.h"

namespace texelrt {
namespace {

/// Keys' cubic with a = -0.5.
double computeCubicWeight(double distance) {
  const double x = std::abs(distance);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// The first source index and the filter weights for one output index.
struct FilterTaps {
  int64_t first = 0;
  std::vector<float> weights;
};

std::vector<FilterTaps> computeFilterTaps(int64_t sourceLength, int64_t targetLength) {
  const double step = static_cast<double>(sourceLength) / static_cast<double>(targetLength);
  const double filterScale = std::max(step, 1.0);
  std::vector<FilterTaps> filters(targetLength);
  for (int64_t position = 0; position < targetLength; ++position) {
    const double centre = (static_cast<double>(position) + 0.5) * step;
    FilterTaps& taps = filters[position];
    taps.first = std::max<int64_t>(std::llround(centre - 2 * filterScale), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + 2 * filterScale), sourceLength);
    float total = 0;
    for (int64_t source = taps.first; source < end; ++source) {
      total +=
          taps.weights.emplace_back(computeCubicWeight((static_cast<double>(source) + 0.5 - centre) / filterScale));
    }
    for (float& weight : taps.weights) weight /= total;
  }
  return filters;
}

/// Resamples each row to `length` and transposes the result, so that two calls resize both axes.
Tensor resampleRows(const Tensor& image, int64_t length) {
  const io::ImageView pixels(image);
  const std::vector<FilterTaps> taps = computeFilterTaps(pixels.width, length);
  return io::generateTensor({length, pixels.height, pixels.channels}, [&](int64_t x, int64_t y, int64_t channel) {
    float sum = 0;
    int64_t source = taps[x].first;
    for (const float weight : taps[x].weights) sum += weight * pixels.at(y, source++, channel);
    return std::clamp(sum, 0.0F, 1.0F);
  });
}

}  // namespace

Tensor resizeImage(const Tensor& image, int64_t width, int64_t height) {
  const io::ImageView pixels(image);
  if (pixels.width == width && pixels.height == height) return image;
  io::requireImageSize(width, height);
  return resampleRows(resampleRows(image, width), height);
}

double psnr(const Tensor& image, const Tensor& reference) {
  const io::ImageView a(image);
  const io::ImageView b(reference);
  if (a.width != b.width || a.height != b.height) {
    failInvalid("the image is {} x {}, but its reference is {} x {}", a.width, a.height, b.width, b.height);
  }
  double squaredErrorSum = 0;
  for (int64_t y = 0; y < a.height; ++y) {
    for (int64_t x = 0; x < a.width; ++x) {
      for (int channel = 0; channel < 3; ++channel) {
        const int error =
            io::quantizeToByte(a.getRgbaChannel(y, x, channel)) - io::quantizeToByte(b.getRgbaChannel(y, x, channel));
        squaredErrorSum += error * error;
      }
    }
  }
  return 10 * std::log10(255.0 * 255.0 * static_cast<double>(a.height * a.width * 3) / squaredErrorSum);
}

}  // namespace texelrt
