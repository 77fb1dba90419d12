// A caller's texture as the compiler sees it.
#pragma once

#include "io/image_geometry.h"
#include "texture/caller_format.h"

namespace texelrt::compiler {

struct TextureSpec {
  Texture texture{};  ///< Its region is never empty.
  texture::CallerFormat format{};
  io::ImageLayout layout{};      ///< Of an input's tensor, with no dynamic extent.
  io::ImageGeometry geometry{};  ///< Of an input.

  bool isScaled() const { return !geometry.x.isIdentity() || !geometry.y.isIdentity(); }
};

inline bool coversTexture(const Texture& texture) {
  return texture.region.width == texture.width && texture.region.height == texture.height;
}

/// The plane of interleaved Cb and Cr samples of an NV12 frame.
inline Texture getChromaPlane(const Texture& frame) {
  return {.name = frame.chromaName, .width = (frame.width + 1) / 2, .height = (frame.height + 1) / 2};
}

inline io::ImageLayout getLayoutHint(const Texture& texture) {
  return {.channelsLast = texture.channelsLast, .channels = texture.channels};
}

}  // namespace texelrt::compiler
