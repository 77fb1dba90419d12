#include "base/data_type.h"
#include "base/error_context.h"
#include "io/image_view.h"
#include "io/narrowing.h"

namespace texelrt {
namespace {

/// The affine map for one channel: tensor = image[source] * scale + offset.
struct ChannelTransform {
  int64_t source;
  float scale;
  float offset;
};

std::vector<ChannelTransform> computeChannelTransforms(const Preprocessing& preprocessing, int64_t channels,
                                                       DataType type) {
  const auto getChannelValue = [&](const std::vector<float>& values, int64_t channel, std::string_view parameterName) {
    if (values.size() != 1 && values.size() != channels) {
      failInvalid("the {} has {} values, but the tensor has {} channel(s)", parameterName, values.size(), channels);
    }
    return values[values.size() == 1 ? 0 : channel];
  };
  const float range = preprocessing.range.value_or(isInteger(type) ? 255 : 1);
  std::vector<ChannelTransform> transforms;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float deviation = getChannelValue(preprocessing.deviation, channel, "standard deviation");
    const float mean = getChannelValue(preprocessing.mean, channel, "mean");
    const bool swapped = preprocessing.bgr && channels >= 3 && channel < 3;
    const ChannelTransform transform{swapped ? 2 - channel : channel, range / deviation, -mean / deviation};
    if (!(deviation > 0 && transform.scale > 0) || !std::isfinite(transform.scale + transform.offset)) {
      failInvalid(
          "range {}, mean {} and standard deviation {} are invalid: the range and standard deviation must be "
          "positive, and (range - mean) / deviation must be finite in float32",
          range, mean, deviation);
    }
    transforms.push_back(transform);
  }
  return transforms;
}

Tensor fitImage(const Tensor& image, const io::ImageLayout& layout, const io::ImageGeometry& geometry) {
  Tensor scaled = resizeImage(image, geometry.x.scaledSize, geometry.y.scaledSize);
  const io::ImageView pixels(scaled);
  if (pixels.width == layout.width && pixels.height == layout.height) return scaled;
  return io::generateTensor({layout.height, layout.width, pixels.channels}, [&](int64_t y, int64_t x, int64_t channel) {
    y -= geometry.y.offset;
    x -= geometry.x.offset;
    if (y >= 0 && y < pixels.height && x >= 0 && x < pixels.width) return pixels.at(y, x, channel);
    const bool isAlpha = pixels.channels % 2 == 0 && channel == pixels.channels - 1;
    return isAlpha ? 1.0F : 0.0F;
  });
}

}  // namespace

Tensor pictureToTensor(const Tensor& image, const ValueInfo& input, const Preprocessing& preprocessing) {
  io::ImageLayout layout = io::getDeclaredLayout(input);
  const DataType type = input.type.value_or(DataType::Float32);
  const std::vector<ChannelTransform> transforms = computeChannelTransforms(preprocessing, layout.channels, type);
  const io::ImageView original(image);
  const io::ImageGeometry geometry =
      io::fitLayoutToImage(layout, original.width, original.height,
                           {preprocessing.width, preprocessing.height, preprocessing.fit, preprocessing.shorterSide});
  const Tensor fitted = fitImage(image, layout, geometry);
  const io::ImageView pixels(fitted);
  const auto sample = [&](int64_t y, int64_t x, int64_t channel) {
    const ChannelTransform& transform = transforms[channel];
    const float value = (layout.channels == 1 ? pixels.getLuma(y, x) : pixels.getRgbaChannel(y, x, transform.source)) *
                            transform.scale +
                        transform.offset;
    return isFloat(type) ? value : std::round(value);
  };
  const Tensor tensor =
      layout.channelsLast
          ? io::generateTensor({pixels.height, pixels.width, layout.channels}, sample)
          : io::generateTensor({layout.channels, pixels.height, pixels.width},
                               [&](int64_t channel, int64_t y, int64_t x) { return sample(y, x, channel); });
  const Shape shape = layout.getShape();
  if (type == DataType::Bool) return tensor.reshaped(shape).cast(type);
  return withErrorContext("after applying range, mean and standard deviation",
                          [&] { return io::narrowInput(tensor.reshaped(shape), type, input.name); });
}

Tensor tensorToPicture(const Tensor& tensor, const Preprocessing& preprocessing) {
  const std::optional<io::ImageLayout> found = io::inferImageLayout(tensor.shape());
  if (!found || tensor.size() == 0) failInvalid("a tensor of shape {} is not a single image", toString(tensor.shape()));
  const io::ImageLayout layout = *found;
  const std::vector<ChannelTransform> transforms =
      computeChannelTransforms(preprocessing, layout.channels, tensor.type());
  const Tensor floats = tensor.cast(DataType::Float32);
  const std::span<const float> values = floats.data<float>();
  return io::generateTensor({layout.height, layout.width, layout.channels}, [&](int64_t y, int64_t x, int64_t channel) {
    const int64_t source = transforms[channel].source;  // Swapping red and blue is its own inverse.
    const int64_t pixel = y * layout.width + x;
    const float value =
        values[layout.channelsLast ? pixel * layout.channels + source : source * layout.height * layout.width + pixel];
    return (value - transforms[source].offset) / transforms[source].scale;
  });
}

}  // namespace texelrt
