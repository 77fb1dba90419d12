#include "io/image_geometry.h"

#include <cmath>

#include "io/image_view.h"

namespace texelrt::io {
namespace {

bool isCommonChannelCount(int64_t extent) { return extent == 1 || extent == 3 || extent == 4; }

/// The scaled width and height.
std::pair<int64_t, int64_t> computeScaledSize(int64_t width, int64_t height, const ImageLayout& layout, ImageFit fit,
                                              int64_t shorterSide) {
  if (shorterSide > 0) {
    requireImageSize(shorterSide, shorterSide);
    const int64_t shorter = std::min(width, height);
    return {width * shorterSide / shorter, height * shorterSide / shorter};
  }
  if (fit == ImageFit::Stretch || (layout.width < 0 && layout.height < 0))
    return {layout.width < 0 ? width : layout.width, layout.height < 0 ? height : layout.height};
  const double xScale = static_cast<double>(layout.width) / static_cast<double>(width);
  const double yScale = static_cast<double>(layout.height) / static_cast<double>(height);
  // The scale of a dynamic extent is negative, so the maximum is the other one.
  const bool takesLarger = fit == ImageFit::Crop || xScale < 0 || yScale < 0;
  const double scale = takesLarger ? std::max(xScale, yScale) : std::min(xScale, yScale);
  const auto scaleSide = [&](int64_t side) {
    return std::max<int64_t>(std::llround(static_cast<double>(side) * scale), 1);
  };
  return {scaleSide(width), scaleSide(height)};
}

AxisGeometry centreAxis(int64_t imageSize, int64_t declaredSize, int64_t scaledSize) {
  const int64_t tensorSize = declaredSize < 0 ? scaledSize : declaredSize;
  return {imageSize, tensorSize, scaledSize, (tensorSize - scaledSize) / 2};
}

}  // namespace

Shape ImageLayout::getShape() const {
  Shape shape(rank, 1);
  shape[getRowAxis()] = height;
  shape[getRowAxis() + 1] = width;
  if (rank > 2) shape[getChannelAxis()] = channels;
  return shape;
}

std::optional<ImageLayout> inferImageLayout(const Shape& shape, const std::optional<ImageLayout>& hint) {
  const int rank = static_cast<int>(shape.size());
  if (rank < 2 || rank > 4 || (rank == 4 && std::abs(shape[0]) != 1)) return std::nullopt;
  if (rank == 2) return ImageLayout{rank, false, 1, shape[0], shape[1]};
  const int64_t first = shape[rank - 3];
  const int64_t middle = shape[rank - 2];
  const int64_t last = shape[rank - 1];
  const auto makeLayout = [&](bool channelsLast, int64_t channels) {
    return channelsLast ? ImageLayout{rank, true, channels, first, middle}
                        : ImageLayout{rank, false, channels, middle, last};
  };
  if (hint && rank == 4) {
    const int64_t hinted = hint->channelsLast ? last : first;
    if (hinted >= 1 && hinted <= 4) return makeLayout(hint->channelsLast, hinted);
    if (hinted < 0 && !isCommonChannelCount(hint->channelsLast ? first : last))
      return makeLayout(hint->channelsLast, hint->channels);
  }
  if (isCommonChannelCount(first)) return makeLayout(false, first);
  if (isCommonChannelCount(last)) return makeLayout(true, last);
  if (first >= 0) return std::nullopt;
  return makeLayout(false, rank == 3 && last >= 0 ? 1 : 3);  // [batch, 28, 28] is grey.
}

ImageLayout getDeclaredLayout(const ValueInfo& input, const std::optional<ImageLayout>& hint) {
  if (!input.shape) return hint.value_or(ImageLayout{});
  Shape shape;
  for (const Dimension& dimension : *input.shape) shape.push_back(dimension.size.value_or(-1));
  const std::optional<ImageLayout> layout = inferImageLayout(shape, hint);
  if (!layout) failInvalid("input '{}' has shape {}, which is not that of a single image", input.name, toString(shape));
  return *layout;
}

ImageGeometry fitLayoutToImage(ImageLayout& layout, int64_t imageWidth, int64_t imageHeight,
                               const FitOptions& options) {
  if (options.width > 0) layout.width = options.width;
  if (options.height > 0) layout.height = options.height;
  requireImageSize(std::abs(layout.width), std::abs(layout.height));
  const auto [width, height] = computeScaledSize(imageWidth, imageHeight, layout, options.fit, options.shorterSide);
  const ImageGeometry geometry{centreAxis(imageWidth, layout.width, width),
                               centreAxis(imageHeight, layout.height, height)};
  layout.width = geometry.x.tensorSize;
  layout.height = geometry.y.tensorSize;
  if (options.shorterSide > 0 && (layout.width > width || layout.height > height)) {
    failInvalid("the resized image is {} x {}, too small for the input's {} x {}", width, height, layout.width,
                layout.height);
  }
  return geometry;
}

}  // namespace texelrt::io
