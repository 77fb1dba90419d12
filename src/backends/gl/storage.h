// Textures and buffers. Everything here, destructors included, needs the context to be current.
#pragma once

#include <array>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "backends/device.h"
#include "backends/gl/staging.h"

namespace texelrt::gl {

inline bool isIntegerFormat(texture::TexelFormat format) {
  return format == texture::TexelFormat::Bits32 || format == texture::TexelFormat::Bits16;
}

/// Sets every component of color attachment `index` of the bound draw framebuffer to `value`.
void clearAttachment(const Api& gl, int index, texture::TexelFormat format, int value);

class GlStorage : public device::Storage {
 public:
  GlStorage(const Api& gl, const texture::StorageSpec& spec) : Storage(spec), gl_(gl) {}
  GlStorage(const GlStorage&) = delete;
  GlStorage& operator=(const GlStorage&) = delete;

  GLuint getName() const { return name_; }
  /// Of a texture as the driver has it, which may exceed its spec.
  virtual std::array<int64_t, 2> getTextureSize() const { return {getSpec().width, getSpec().height}; }
  virtual void upload(device::Region region, std::span<const std::byte> bytes);
  virtual void download(device::Region region, std::span<std::byte> bytes);

 protected:
  const Api& gl_;
  GLuint name_ = 0;
};

class TextureArray final : public GlStorage {
 public:
  /// Transfers use `staging` unless it is null. A side below `maxPaddedSide` that is a power of two is padded.
  TextureArray(const Api& gl, const texture::StorageSpec& spec, StagingBuffers* staging, int64_t maxPaddedSide = 0);
  ~TextureArray() override;

  std::array<int64_t, 2> getTextureSize() const override { return textureSize_; }
  void upload(device::Region region, std::span<const std::byte> bytes) override;
  void download(device::Region region, std::span<std::byte> bytes) override;

  /// Returns a cached framebuffer that draws to `layerCount` layers from `firstLayer` and reads from the first.
  GLuint getFramebuffer(int firstLayer, int layerCount);

 private:
  void checkBounds(device::Region region, size_t bytes) const;
  void writeRows(device::Region region, int firstRow, int rowCount, uintptr_t address);
  void readRows(device::Region region, int firstRow, int rowCount, uintptr_t address);

  StagingBuffers* staging_;
  std::array<int64_t, 2> textureSize_;
  std::map<std::pair<int, int>, GLuint> framebuffers_;
};

/// A uniform buffer or a shader storage buffer.
class Buffer final : public GlStorage {
 public:
  /// With `usesReadbackBuffer`, downloads map a copy: mapping the buffer itself would make a GPU driver migrate it to
  /// host memory.
  Buffer(const Api& gl, const texture::StorageSpec& spec, bool usesReadbackBuffer);
  ~Buffer() override;

  void upload(device::Region region, std::span<const std::byte> bytes) override;
  void download(device::Region region, std::span<std::byte> bytes) override;

  /// Rounds up to std140's 16-byte array stride.
  static int64_t getPaddedSize(int64_t bytes) { return (bytes + 15) / 16 * 16; }

 private:
  void checkBounds(size_t bytes) const;

  bool usesReadbackBuffer_;
  GLuint readbackBuffer_ = 0;
  GLsizeiptr readbackBytes_ = 0;
};

/// Level 0 of a texture that the caller owns.
class CallerTexture final : public GlStorage {
 public:
  /// Throws unless `texture` is a GL_TEXTURE_2D of the stated size with a float or normalized format.
  CallerTexture(const Api& gl, const Texture& texture);

  texture::CallerFormat getCallerFormat() const override { return format_; }

  /// Temporarily sets base level 0, nearest filtering and the identity swizzle; the device's sampler object overrides
  /// the other parameters. The constructor and destructor change the active unit's GL_TEXTURE_2D binding.
  class DefaultParameterScope {
   public:
    explicit DefaultParameterScope(const CallerTexture& texture);
    DefaultParameterScope(const DefaultParameterScope&) = delete;
    DefaultParameterScope& operator=(const DefaultParameterScope&) = delete;
    ~DefaultParameterScope();

   private:
    const CallerTexture& texture_;
    std::vector<std::pair<GLenum, GLint>> savedParameters_;
  };

 private:
  void checkSize() const;
  texture::CallerFormat queryFormat() const;

  texture::CallerFormat format_;
};

}  // namespace texelrt::gl
