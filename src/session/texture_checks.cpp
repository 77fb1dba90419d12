#include "session/texture_checks.h"

#include <fmt/format.h>

#include "base/fail.h"

namespace texelrt::session {
namespace {

void checkTextureFields(const Texture& texture, int maxSide) {
  if (texture.width < 1 || texture.height < 1 || texture.width > maxSide || texture.height > maxSide)
    failInvalid("a texture's sides are from 1 to {} on this device, not {}x{}", maxSide, texture.width, texture.height);
  if (texture.channels < 1 || texture.channels > 4)
    failInvalid("a texture has 1 to 4 channels, not {}", texture.channels);
  if (!std::ranges::all_of(texture.order, [](int component) { return component >= 0 && component < 4; }))
    failInvalid("a texture's channel order holds numbers from 0 to 3, not [{}]", fmt::join(texture.order, ", "));
  if (std::min({texture.tensorWidth, texture.tensorHeight, texture.shorterSide}) < 0) {
    failInvalid("tensorWidth {}, tensorHeight {} and shorterSide {} must not be negative", texture.tensorWidth,
                texture.tensorHeight, texture.shorterSide);
  }
}

Rectangle resolveRegion(const Texture& texture) {
  const auto [x, y, width, height] = texture.region;
  if (x == 0 && y == 0 && width == 0 && height == 0) return {0, 0, texture.width, texture.height};
  if (x < 0 || y < 0 || width < 1 || height < 1 || width > texture.width - x || height > texture.height - y) {
    failInvalid("the region of {}x{} at ({}, {}) is empty or exceeds the texture's {}x{}", width, height, x, y,
                texture.width, texture.height);
  }
  return texture.region;
}

compiler::TextureSpec describeTexture(const Texture& texture, device::Device& device) {
  if (device.info().backend != Backend::Gl)
    failUnsupported("textures can be bound only on the gl backend, not on {}", toString(device.info().backend));
  checkTextureFields(texture, device.getCapabilities().maxTextureSide);
  compiler::TextureSpec spec{texture, device.borrow(texture)->getCallerFormat()};
  spec.texture.region = resolveRegion(texture);
  return spec;
}

void checkNv12Planes(const compiler::TextureSpec& spec, device::Device& device) {
  if (spec.format.isSrgb) failInvalid("the luma plane, texture {}, must be R8, not sRGB", spec.texture.name);
  if (device.borrow(compiler::getChromaPlane(spec.texture))->getCallerFormat().componentCount != 2)
    failInvalid("the chroma plane, texture {}, must be RG8", spec.texture.chromaName);
}

}  // namespace

compiler::TextureSpec describeInputTexture(const Texture& texture, const ValueInfo& declared, device::Device& device) {
  compiler::TextureSpec spec = describeTexture(texture, device);
  if (texture.chromaName != 0) checkNv12Planes(spec, device);
  spec.layout = io::getDeclaredLayout(declared, compiler::getLayoutHint(texture));
  spec.geometry = io::fitLayoutToImage(spec.layout, spec.texture.region.width, spec.texture.region.height,
                                       {texture.tensorWidth, texture.tensorHeight, texture.fit, texture.shorterSide});
  return spec;
}

compiler::TextureSpec describeOutputTexture(const Texture& texture, device::Device& device) {
  if (texture.chromaName != 0) failUnsupported("an output cannot be NV12, but chromaName is {}", texture.chromaName);
  return describeTexture(texture, device);
}

void appendToKey(CacheKey& key, const compiler::TextureSpec& spec) {
  const Texture& texture = spec.texture;
  // Otherwise its size is among the plan's variables.
  const bool isSizeInKey = spec.isScaled() || !compiler::coversTexture(texture);
  key.append(isSizeInKey);
  if (isSizeInKey) key.append(texture.width, texture.height, texture.region);
  key.append(spec.format, texture.channels, texture.order, texture.mean, texture.scale, texture.flipY,
             texture.channelsLast, texture.fit, texture.shorterSide, texture.tensorWidth, texture.tensorHeight,
             texture.padding, texture.filter, texture.antialias, texture.chromaName != 0, texture.colorMatrix,
             texture.fullRange);
}

}  // namespace texelrt::session
