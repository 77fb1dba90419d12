// The kinds of device memory that shaders read and write.
#pragma once

#include <cstdint>

namespace texelrt::texture {

enum class StorageKind : uint8_t {
  TextureArray,   ///< Addressed by (x, y, layer).
  CallerTexture,  ///< The caller's 2-D texture, addressed by (x, y).
  UniformBlock,   ///< Addressed by texel, from the start of the range that a launch binds.
  Buffer,         ///< A storage buffer, addressed by texel.
};

/// How a texel's four components are stored.
enum class TexelFormat : uint8_t {
  Float32,  ///< RGBA32F.
  Bits32,   ///< RGBA32UI: integers, or the bits of floats where floats cannot be rendered.
  Float16,  ///< RGBA16F.
  Bits16,   ///< Four halves in two 32-bit words: RG32UI, or a buffer's uvec2.
};

constexpr int64_t getTexelBytes(TexelFormat format) {
  return format == TexelFormat::Float32 || format == TexelFormat::Bits32 ? 16 : 8;
}

/// Where a tensor starts in each layer of its texture.
struct AtlasOffset {
  int32_t x = 0;
  int32_t y = 0;
  bool operator==(const AtlasOffset&) const = default;
};

/// Buffers and uniform blocks are `width` texels in one row.
struct StorageSpec {
  StorageKind kind = StorageKind::TextureArray;
  TexelFormat format = TexelFormat::Float32;
  int64_t width = 1;
  int64_t height = 1;
  int64_t layers = 1;

  int64_t getByteCount() const { return width * height * layers * getTexelBytes(format); }
  /// Whether this storage can stand in for `other`.
  bool canHold(const StorageSpec& other) const {
    return kind == other.kind && format == other.format && width >= other.width && height >= other.height &&
           layers >= other.layers;
  }
  bool operator==(const StorageSpec&) const = default;
};

}  // namespace texelrt::texture
