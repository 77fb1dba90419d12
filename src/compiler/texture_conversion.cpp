// Between texels and a tensor stands an image: float32 [height, width, channels], in the units of a texel.
#include "compiler/texture_conversion.h"

#include <utility>

#include "base/fail.h"
#include "compiler/color_conversion.h"
#include "ops/nn/resize.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Value;

namespace {

constexpr int kAlphaComponent = 3;

/// Selects among `count` values by `index`. Shaders get constant indices, so only one of them remains.
Expr selectByIndex(const Expr& index, int64_t count, const std::function<Expr(int)>& getValue) {
  Expr value = getValue(static_cast<int>(count - 1));
  for (int i = static_cast<int>(count - 2); i >= 0; --i) value = select(equal(index, i), getValue(i), value);
  return value;
}

/// The indices [begin, begin + count) of `image` after resizing `axis` to `scaledSize`.
Value resizeImageAxis(ir::Graph& graph, Value image, int axis, int64_t scaledSize, int64_t begin, int64_t count,
                      ResizeFilter filter, bool antialias, const ir::Graph::Element& computeInput = {}) {
  if (image.dim(axis) == scaledSize) return ops::slice(graph, image, axis, begin, count);
  ops::ResizeAxis resized = ops::ResizeAxis::fromSize(axis, image.dim(axis), scaledSize);
  resized.outputBegin = begin;
  resized.outputSize = count;
  const bool isCubic = filter == ResizeFilter::Cubic;
  const ops::Filter interpolation = isCubic ? ops::Filter::Cubic : ops::Filter::Linear;
  // With antialiasing these are Pillow's conventions, and without it OpenCV's.
  return ops::resample(graph, image, {resized},
                       {.filter = filter == ResizeFilter::Nearest ? ops::Filter::Nearest : interpolation,
                        .coordinateMode = ops::CoordinateMode::HalfPixel,
                        .rounding = ops::Rounding::HalfUp,
                        .cubicCoefficient = antialias ? -0.5 : -0.75,
                        .antialias = antialias,
                        .excludeOutside = antialias && (isCubic || resized.isShrinking()),
                        .computeInput = computeInput});
}

Expr isWithinImage(Value image, const Expr& y, const Expr& x) {
  return inBounds(y, image.dim(0)) && inBounds(x, image.dim(1));
}

Expr loadClamped(Value image, const Expr& y, const Expr& x, int channel) {
  return image.at({clamp(y, 0, image.dim(0) - 1), clamp(x, 0, image.dim(1) - 1), channel});
}

int countComponents(const TextureSpec& spec) { return spec.texture.chromaName != 0 ? 3 : spec.format.componentCount; }

/// One channel of the tensor, from the components of a color.
Expr computeChannel(const TextureSpec& spec, int channel, const std::function<Expr(int)>& getComponent) {
  const Texture& texture = spec.texture;
  const int componentCount = countComponents(spec);
  if (spec.layout.channels == 1 && texture.channels >= 3 && componentCount >= 3) {
    return getComponent(0) * io::kLumaWeights[0] + getComponent(1) * io::kLumaWeights[1] +
           getComponent(2) * io::kLumaWeights[2];
  }
  const int component = texture.order.at(channel);
  return getComponent(componentCount == 1 && component != kAlphaComponent ? 0 : component);
}

/// The RGBA components of the texture's region, whose size is `height` × `width`, by row, column and component.
ir::Graph::Element makeTexelDecoder(ir::Graph& graph, const PlanRequest& request, int position, ir::Dim height,
                                    ir::Dim width) {
  const TextureSpec& spec = request.inputs[position].texture;
  const Texture& texture = spec.texture;
  const ir::Dims texelShape =
      coversTexture(texture) ? ir::Dims{height, width, 4} : ir::Dims{texture.height, texture.width, 4};
  const Value texels = graph.input(position, DataType::Float32, texelShape, {});
  const Value chroma = texture.chromaName == 0 ? Value()
                                               : graph.input(request.getChromaPosition(position), DataType::Float32,
                                                             {(texelShape[0] + 1) / 2, (texelShape[1] + 1) / 2, 4}, {});
  return [&spec, &texture, texels, chroma, height](const ir::Index& index) {
    const Expr y = (texture.flipY ? height - 1 - index[0] : index[0]) + texture.region.y;
    const Expr x = index[1] + texture.region.x;
    if (!chroma) {
      const Expr sample = texels.at({y, x, index[2]});
      return spec.format.isSrgb ? select(index[2] < kAlphaComponent, encodeSrgb(sample), sample) : sample;
    }
    return selectByIndex(index[2], 4, [&](int component) -> Expr {
      if (component == kAlphaComponent) return 1.0;
      return convertYCbCr(texels.at({y, x, 0}), chroma.at({y / 2, x / 2, 0}), chroma.at({y / 2, x / 2, 1}), component,
                          texture.colorMatrix, texture.fullRange);
    });
  };
}

/// The part of the scaled region that lies within the tensor. It keeps a texel's components, so that a tap is one
/// fetch.
Value scaleInput(ir::Graph& graph, ir::Graph::Element decodeTexel, const TextureSpec& spec) {
  const Texture& texture = spec.texture;
  const ResizeFilter filter = texture.filter == ResizeFilter::Auto ? ResizeFilter::Cubic : texture.filter;
  const bool needsOnlyRed =
      countComponents(spec) == 1 &&
      !std::ranges::contains(std::span(texture.order).first(spec.layout.channels), kAlphaComponent);
  Value image = graph.map({texture.region.height, texture.region.width, needsOnlyRed ? 1 : 4}, decodeTexel);
  for (const auto& [axis, geometry] : {std::pair(1, spec.geometry.x), std::pair(0, spec.geometry.y)}) {
    // Decoding in each tap of the first axis costs less than storing the whole frame as floats.
    image = resizeImageAxis(graph, image, axis, geometry.scaledSize, std::max<int64_t>(-geometry.offset, 0),
                            std::min(geometry.scaledSize, geometry.tensorSize), filter, texture.antialias,
                            std::exchange(decodeTexel, nullptr));
    // A cubic overshoots. Image files are clamped after each axis too.
    if (filter == ResizeFilter::Cubic && !spec.format.isFloat)
      image = ops::mapElementwise(graph, image, [](const Expr& value) { return clamp(value, 0.0, 1.0); });
  }
  return image;
}

/// The tensor's value for a texel's value of 1.
double getWhiteLevel(DataType type) { return isInteger(type) ? 255 : 1; }

Expr convertToElement(const Expr& value, DataType type) {
  if (type == DataType::Bool) return value >= 0.5;
  if (!isInteger(type)) return cast(value, type);
  // Shaders have no 64-bit integers, and these bounds are exact in float32.
  constexpr int64_t kLimit = int64_t{1} << 24;
  const ir::Range range = ir::getRange(type);
  const int64_t low = std::max(range.low, -kLimit),
                high = type == DataType::UInt64 ? kLimit : std::min(range.high, kLimit);
  const Expr rounded =
      roundEven(clamp(value * getWhiteLevel(type), static_cast<double>(low), static_cast<double>(high)));
  return cast(clamp(cast(rounded, DataType::Int32), low, high), type);
}

Value convertToImage(ir::Graph& graph, Value output, const io::ImageLayout& layout, const TextureSpec& spec) {
  // A float texture holds class indices as they are.
  const double whiteLevel = spec.format.isFloat && byteSize(output.type()) > 1 ? 1 : getWhiteLevel(output.type());
  const int rowAxis = layout.getRowAxis();
  return graph.map({output.dim(rowAxis), output.dim(rowAxis + 1), layout.channels}, [&](const ir::Index& pixel) {
    return selectByIndex(pixel[2], layout.channels, [&](int channel) {
      ir::Index index(layout.rank, 0);
      index[rowAxis] = pixel[0];
      index[rowAxis + 1] = pixel[1];
      if (layout.rank > 2) index[layout.getChannelAxis()] = channel;
      return cast(output.at(index), DataType::Float32) * (1 / (spec.texture.scale.at(channel) * whiteLevel)) +
             spec.texture.mean.at(channel);
    });
  });
}

/// An output's image at the texture's scale, and its offset in the region.
struct ScaledOutput {
  Value image;
  std::array<int64_t, 2> offsets{};  ///< By axis.
};

/// Inverts `geometry`: padding is removed, and what was cropped stays uncovered.
ScaledOutput scaleOutput(ir::Graph& graph, Value image, const io::ImageGeometry& imageGeometry, ResizeFilter filter,
                         bool antialias) {
  ScaledOutput result{image};
  for (const auto& [axis, geometry] : {std::pair(1, imageGeometry.x), std::pair(0, imageGeometry.y)}) {
    const int64_t count = std::min(geometry.scaledSize, geometry.tensorSize);
    const auto toTexels = [&](int64_t length) {
      return (2 * length * geometry.imageSize + geometry.scaledSize) / (2 * geometry.scaledSize);
    };
    const int64_t first = std::max<int64_t>(-geometry.offset, 0);
    result.offsets.at(axis) = toTexels(first);
    const int64_t texelCount = std::max<int64_t>(toTexels(first + count) - toTexels(first), 1);
    const Value visible = ops::slice(graph, result.image, axis, std::max<int64_t>(geometry.offset, 0), count);
    result.image = resizeImageAxis(graph, visible, axis, texelCount, 0, texelCount, filter, antialias);
  }
  return result;
}

ResizeFilter chooseOutputFilter(const Texture& texture, DataType type, const io::ImageLayout& layout) {
  if (texture.filter != ResizeFilter::Auto) return texture.filter;
  return !isFloat(type) && layout.channels == 1 ? ResizeFilter::Nearest : ResizeFilter::Linear;
}

}  // namespace

Value readTexture(ir::Graph& graph, const PlanRequest& request, int position, const ir::Dims& shape) {
  const InputSpec& input = request.inputs[position];
  const TextureSpec& spec = input.texture;
  const Texture& texture = spec.texture;
  const int rowAxis = spec.layout.getRowAxis();
  const bool isScaled = spec.isScaled();
  // Without scaling the extents may stay dynamic, so that textures of several sizes share a plan.
  const ir::Graph::Element decodeTexel =
      isScaled ? makeTexelDecoder(graph, request, position, texture.region.height, texture.region.width)
               : makeTexelDecoder(graph, request, position, shape[rowAxis], shape[rowAxis + 1]);
  const Value image = isScaled ? scaleInput(graph, decodeTexel, spec) : Value();
  return graph.map(isScaled ? ir::toDims(spec.layout.getShape()) : shape, [&](const ir::Index& index) {
    const Expr y = index[rowAxis] - std::max<int64_t>(spec.geometry.y.offset, 0);
    const Expr x = index[rowAxis + 1] - std::max<int64_t>(spec.geometry.x.offset, 0);
    const Expr channelIndex = spec.layout.rank > 2 ? index[spec.layout.getChannelAxis()] : Expr(0);
    const auto getComponent = [&](int component) {
      if (!isScaled) return decodeTexel({y, x, component});
      return select(isWithinImage(image, y, x), loadClamped(image, y, x, component), texture.padding.at(component));
    };
    const Expr value = selectByIndex(channelIndex, spec.layout.channels, [&](int channel) {
      return (computeChannel(spec, channel, getComponent) - texture.mean.at(channel)) * texture.scale.at(channel);
    });
    return convertToElement(value, input.type);
  });
}

Value writeTexture(ir::Graph& graph, Value output, const TextureSpec& spec, const ir::Dims& size) {
  const Texture& texture = spec.texture;
  // The layout depends only on which axes are short enough to be channels.
  Shape shape;
  for (const ir::Dim& dim : output.shape()) shape.push_back(dim <= 4 ? dim.value() : dim.getUnguardedValue());
  std::optional<io::ImageLayout> layout = io::inferImageLayout(shape, getLayoutHint(texture));
  if (!layout || output.size() == 0)
    failInvalid("the output's shape {} is not that of a single image with 1 to 4 channels", toString(shape));
  const io::ImageGeometry geometry = io::fitLayoutToImage(*layout, texture.region.width, texture.region.height,
                                                          {.fit = texture.fit, .shorterSide = texture.shorterSide});
  ScaledOutput scaled{convertToImage(graph, output, *layout, spec)};
  const bool isDirect = geometry.x.isIdentity() && geometry.y.isIdentity() && coversTexture(texture) &&
                        scaled.image.dim(0) == size[0] && scaled.image.dim(1) == size[1];
  if (!isDirect || texture.shorterSide) {
    ir::guardValues(output.shape());
    ir::guardValues(size);
  }
  if (!isDirect) {
    scaled = scaleOutput(graph, scaled.image, geometry, chooseOutputFilter(texture, output.type(), *layout),
                         texture.antialias);
  }
  const ir::Dim height = isDirect ? scaled.image.dim(0) : ir::Dim(texture.height);
  const ir::Dim width = isDirect ? scaled.image.dim(1) : ir::Dim(texture.width);
  const int64_t top = scaled.offsets[0] +
                      (texture.flipY ? texture.height - texture.region.y - texture.region.height : texture.region.y);
  const int64_t left = scaled.offsets[1] + texture.region.x;
  return graph.map({height, width, 4}, [&](const ir::Index& texel) {
    const Expr y = texture.flipY ? height - 1 - texel[0] : texel[0];
    const Expr isInside = isDirect ? ir::boolean(true) : isWithinImage(scaled.image, y - top, texel[1] - left);
    return selectByIndex(texel[2], 4, [&](int component) {
      Expr value = component == kAlphaComponent ? 1.0 : 0.0;
      for (int channel = 0; channel < layout->channels; ++channel) {
        if (layout->channels == 1 ? component == kAlphaComponent : component != texture.order.at(channel)) continue;
        value = isDirect ? scaled.image.at({y, texel[1], channel})
                         : loadClamped(scaled.image, y - top, texel[1] - left, channel);
      }
      value = select(isInside, value, texture.padding.at(component));
      return spec.format.isSrgb && component != kAlphaComponent ? decodeSrgb(value) : value;
    });
  });
}

}  // namespace texelrt::compiler
