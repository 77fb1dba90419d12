// Pixel access to image tensors.
#pragma once

#include <cmath>

#include "base/fail.h"
#include "io/image_geometry.h"
#include "texelrt/picture.h"

namespace texelrt::io {

/// A non-owning view: the image must outlive it.
struct ImageView {
  explicit ImageView(const Tensor& image) : values(image.data<float>()) {
    const Shape& shape = image.shape();
    if (shape.size() != 3 || image.size() == 0 || shape[2] > 4) {
      failInvalid("an image is [height, width, 1 to 4 channels], not {}", toString(shape));
    }
    height = shape[0];
    width = shape[1];
    channels = shape[2];
  }

  float at(int64_t y, int64_t x, int64_t channel) const { return values[(y * width + x) * channels + channel]; }

  /// Channel 0 to 3 as RGBA. Grey is replicated, and a missing alpha is 1.
  float getRgbaChannel(int64_t y, int64_t x, int64_t channel) const {
    if (channel == 3) return channels % 2 == 0 ? at(y, x, channels - 1) : 1;
    return at(y, x, channels < 3 ? 0 : channel);
  }

  float getLuma(int64_t y, int64_t x) const {
    return channels < 3 ? at(y, x, 0)
                        : kLumaWeights[0] * at(y, x, 0) + kLumaWeights[1] * at(y, x, 1) + kLumaWeights[2] * at(y, x, 2);
  }

  std::span<const float> values;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
};

inline void requireImageSize(int64_t width, int64_t height) {
  if (width < 1 || height < 1 || width > kMaxImagePixels / height) {
    failInvalid("an image has 1 to {} pixels, not {} x {}", kMaxImagePixels, width, height);
  }
}

/// A float32 tensor of rank 3 whose element [i, j, k] is `computeElement(i, j, k)`.
template <class ComputeElement>
Tensor generateTensor(const Shape& shape, const ComputeElement& computeElement) {
  Tensor tensor = Tensor::uninitialized(DataType::Float32, shape);
  float* next = tensor.mutableData<float>().data();
  for (int64_t i = 0; i < shape[0]; ++i) {
    for (int64_t j = 0; j < shape[1]; ++j) {
      for (int64_t k = 0; k < shape[2]; ++k) *next++ = computeElement(i, j, k);
    }
  }
  return tensor;
}

inline uint8_t quantizeToByte(float value) {
  return value > 0 ? static_cast<uint8_t>(std::lround(std::min(value, 1.0F) * 255)) : 0;
}

}  // namespace texelrt::io
