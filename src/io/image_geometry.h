// How an image maps to a tensor. Image files and textures share these rules.
#pragma once

#include <array>

#include "texelrt/bindings.h"
#include "texelrt/model.h"

namespace texelrt::io {

/// The weights of red, green and blue in grey, from ITU-R BT.601.
inline constexpr std::array<float, 3> kLumaWeights{0.299F, 0.587F, 0.114F};

/// The axes of an image in a tensor. An extent of -1 is dynamic.
struct ImageLayout {
  int rank = 4;
  bool channelsLast = false;
  int64_t channels = 3;
  int64_t height = -1;
  int64_t width = -1;

  int getRowAxis() const { return rank - (channelsLast ? 3 : 2); }
  int getChannelAxis() const { return rank - (channelsLast ? 1 : 3); }  ///< Negative if there is none.
  Shape getShape() const;
};

/// Absent unless `shape` is that of a single image. The channel axis and count of `hint` resolve an ambiguous shape.
std::optional<ImageLayout> inferImageLayout(const Shape& shape, const std::optional<ImageLayout>& hint = {});
/// The same for a model's input; throws instead of returning nothing.
ImageLayout getDeclaredLayout(const ValueInfo& input, const std::optional<ImageLayout>& hint = {});

/// Along one axis, the image is resized to `scaledSize` and starts at index `offset` of the tensor. A negative offset
/// crops it, and a positive one pads it.
struct AxisGeometry {
  int64_t imageSize = 0;
  int64_t tensorSize = 0;
  int64_t scaledSize = 0;
  int64_t offset = 0;

  bool isIdentity() const { return imageSize == tensorSize && scaledSize == tensorSize; }
};

struct ImageGeometry {
  AxisGeometry x;
  AxisGeometry y;
};

/// As the fields of the same names in Preprocessing.
struct FitOptions {
  int64_t width = 0;
  int64_t height = 0;
  ImageFit fit = ImageFit::Stretch;
  int64_t shorterSide = 0;
};

/// Also sets the extents of `layout`: to those of `options`, or else, where they are dynamic, to the scaled image's.
ImageGeometry fitLayoutToImage(ImageLayout& layout, int64_t imageWidth, int64_t imageHeight, const FitOptions& options);

}  // namespace texelrt::io
