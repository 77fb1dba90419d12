#include "backends/gl/storage.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/fail.h"
#include "base/rounding.h"

namespace texelrt::gl {
namespace {

using device::Region;
using texture::StorageSpec;
using texture::TexelFormat;

struct PixelFormat {
  GLenum internal;
  GLenum layout;
  GLenum type;
};

PixelFormat getPixelFormat(TexelFormat format) {
  switch (format) {
    case TexelFormat::Float32: return {GL_RGBA32F, GL_RGBA, GL_FLOAT};
    case TexelFormat::Bits32: return {GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT};
    case TexelFormat::Float16: return {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT};
    case TexelFormat::Bits16: break;
  }
  return {GL_RG32UI, GL_RG_INTEGER, GL_UNSIGNED_INT};
}

/// Below this size, an extra memcpy is cheaper than a second driver call.
constexpr size_t kSmallTransferBytes = size_t{64} << 10;

/// Splits a transfer into rows that use the caller's memory directly, and trailing rows that use a padded temporary
/// buffer because the data ends inside a row.
struct RowSplit {
  RowSplit(Region region, TexelFormat format, size_t bytes) : rowBytes(region.width * getTexelBytes(format)) {
    const bool endsMidRow = bytes % rowBytes != 0;
    directRowCount = static_cast<GLsizei>(endsMidRow && bytes < kSmallTransferBytes ? 0 : bytes / rowBytes);
    bufferedRowCount = static_cast<GLsizei>(divideUp(bytes, rowBytes)) - directRowCount;
  }
  size_t getDirectBytes() const { return directRowCount * rowBytes; }
  size_t getBufferedBytes() const { return bufferedRowCount * rowBytes; }

  size_t rowBytes;
  GLsizei directRowCount;
  GLsizei bufferedRowCount;
};

/// GL passes an offset into a bound pixel buffer as a pointer.
void* toPointer(uintptr_t address) { return reinterpret_cast<void*>(address); }  // NOLINT(performance-no-int-to-ptr)

}  // namespace

void clearAttachment(const Api& gl, int index, TexelFormat format, int value) {
  if (isIntegerFormat(format)) {
    const auto component = static_cast<GLuint>(value);
    gl.ClearBufferuiv(GL_COLOR, index, std::array{component, component, component, component}.data());
  } else {
    const auto component = static_cast<GLfloat>(value);
    gl.ClearBufferfv(GL_COLOR, index, std::array{component, component, component, component}.data());
  }
}

void GlStorage::upload(Region /*region*/, std::span<const std::byte> /*bytes*/) {
  failDevice("cannot upload to texture {}, which the caller owns", name_);
}

void GlStorage::download(Region /*region*/, std::span<std::byte> /*bytes*/) {
  failDevice("cannot download texture {}, which the caller owns", name_);
}

TextureArray::TextureArray(const Api& gl, const StorageSpec& spec, StagingBuffers* staging, int64_t maxPaddedSide)
    : GlStorage(gl, spec), staging_(staging), textureSize_{spec.width, spec.height} {
  for (int64_t& side : textureSize_) {
    if (side < maxPaddedSide && std::has_single_bit<uint64_t>(side)) side = std::max<int64_t>(side + 1, 3);
  }
  const PixelFormat format = getPixelFormat(spec.format);
  const auto width = static_cast<GLsizei>(textureSize_[0]);
  const auto height = static_cast<GLsizei>(textureSize_[1]);
  const auto layers = static_cast<GLsizei>(spec.layers);
  gl.GenTextures(1, &name_);
  gl.BindTexture(GL_TEXTURE_2D_ARRAY, name_);
  gl.TexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl.TexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  if (gl.TexStorage3D != nullptr) {
    gl.TexStorage3D(GL_TEXTURE_2D_ARRAY, 1, format.internal, width, height, layers);
  } else {
    gl.TexImage3D(GL_TEXTURE_2D_ARRAY, 0, static_cast<GLint>(format.internal), width, height, layers, 0, format.layout,
                  format.type, nullptr);
  }
}

TextureArray::~TextureArray() {
  for (const auto& [layers, framebuffer] : framebuffers_) gl_.DeleteFramebuffers(1, &framebuffer);
  gl_.DeleteTextures(1, &name_);
}

void TextureArray::checkBounds(Region region, size_t bytes) const {
  const StorageSpec& textureSpec = getSpec();
  const int64_t rows = region.layerRows > 0 ? region.layerRows * (textureSpec.layers - region.layer)
                                            : textureSpec.height - region.atlasOffset.y;
  if (region.width < 1 || region.atlasOffset.x + region.width > textureSpec.width || region.layer < 0 ||
      region.layer >= textureSpec.layers || region.atlasOffset.y + region.layerRows > textureSpec.height ||
      bytes > region.width * rows * getTexelBytes(textureSpec.format)) {
    failDevice("{} bytes in rows of {} texels do not fit layer {} of a {}×{}×{} texture", bytes, region.width,
               region.layer, textureSpec.width, textureSpec.height, textureSpec.layers);
  }
}

void TextureArray::writeRows(Region region, int firstRow, int rowCount, uintptr_t address) {
  const PixelFormat format = getPixelFormat(getSpec().format);
  const auto layerRows = static_cast<int>(region.layerRows > 0 ? region.layerRows : getSpec().height);
  for (int row = firstRow, end = firstRow + rowCount; row < end;) {
    const int height = std::min(end - row, layerRows - row % layerRows);
    const int layers = height == layerRows ? (end - row) / layerRows : 1;
    gl_.TexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, region.atlasOffset.x, region.atlasOffset.y + row % layerRows,
                      static_cast<GLint>(region.layer) + row / layerRows, static_cast<GLsizei>(region.width), height,
                      layers, format.layout, format.type,
                      toPointer(address + (row - firstRow) * region.width * getTexelBytes(getSpec().format)));
    row += height * layers;
  }
}

void TextureArray::readRows(Region region, int firstRow, int rowCount, uintptr_t address) {
  const PixelFormat format = getPixelFormat(getSpec().format);
  const auto layerRows = static_cast<int>(region.layerRows > 0 ? region.layerRows : getSpec().height);
  for (int row = firstRow, end = firstRow + rowCount; row < end;) {
    const int height = std::min(end - row, layerRows - row % layerRows);
    gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, getFramebuffer(static_cast<int>(region.layer) + row / layerRows, 1));
    gl_.ReadPixels(region.atlasOffset.x, region.atlasOffset.y + row % layerRows, static_cast<GLsizei>(region.width),
                   height, format.layout, format.type,
                   toPointer(address + (row - firstRow) * region.width * getTexelBytes(getSpec().format)));
    row += height;
  }
}

void TextureArray::upload(Region region, std::span<const std::byte> bytes) {
  checkBounds(region, bytes.size());
  const RowSplit rows(region, getSpec().format, bytes.size());
  const auto write = std::bind_front(&TextureArray::writeRows, this, region);
  gl_.BindTexture(GL_TEXTURE_2D_ARRAY, name_);
  if (staging_ != nullptr) {
    staging_->upload(bytes, rows.rowBytes, region.layerRows, write);
    return;
  }
  write(0, rows.directRowCount, reinterpret_cast<uintptr_t>(bytes.data()));
  if (rows.bufferedRowCount > 0) {
    // Staged uploads leave the rest of the row undefined. Filling it with NaN exposes any dependence on it without a
    // GPU.
    std::vector<std::byte> padded(rows.getBufferedBytes(), std::byte{0xFF});
    std::memcpy(padded.data(), bytes.data() + rows.getDirectBytes(), bytes.size() - rows.getDirectBytes());
    write(rows.directRowCount, rows.bufferedRowCount, reinterpret_cast<uintptr_t>(padded.data()));
  }
}

void TextureArray::download(Region region, std::span<std::byte> bytes) {
  checkBounds(region, bytes.size());
  const RowSplit rows(region, getSpec().format, bytes.size());
  const auto read = std::bind_front(&TextureArray::readRows, this, region);
  if (staging_ != nullptr && staging_->download(bytes, rows.rowBytes, region.layerRows, read)) return;
  read(0, rows.directRowCount, reinterpret_cast<uintptr_t>(bytes.data()));
  if (rows.bufferedRowCount > 0) {
    std::vector<std::byte> padded(rows.getBufferedBytes());
    read(rows.directRowCount, rows.bufferedRowCount, reinterpret_cast<uintptr_t>(padded.data()));
    const std::span remainingBytes = bytes.subspan(rows.getDirectBytes());
    std::memcpy(remainingBytes.data(), padded.data(), remainingBytes.size());
  }
}

GLuint TextureArray::getFramebuffer(int firstLayer, int layerCount) {
  const std::pair key(firstLayer, layerCount);
  if (const auto found = framebuffers_.find(key); found != framebuffers_.end()) return found->second;

  GLuint framebuffer = 0;
  gl_.GenFramebuffers(1, &framebuffer);
  gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffer);
  std::vector<GLenum> attachments;
  for (int i = 0; i < layerCount; ++i) {
    attachments.push_back(GL_COLOR_ATTACHMENT0 + i);
    gl_.FramebufferTextureLayer(GL_DRAW_FRAMEBUFFER, attachments.back(), name_, 0, firstLayer + i);
  }
  gl_.DrawBuffers(layerCount, attachments.data());
  if (const GLenum status = gl_.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER); status != GL_FRAMEBUFFER_COMPLETE) {
    gl_.DeleteFramebuffers(1, &framebuffer);
    gl_.checkErrors("creating a framebuffer");
    // These formats are renderable, so this status usually means that a lazy allocation failed.
    if (status == GL_FRAMEBUFFER_UNSUPPORTED)
      failDevice("the device ran out of memory for a texture of {} MiB, or cannot render to {} of its layers at once",
                 getSpec().getByteCount() >> 20, layerCount);
    failDevice("the driver cannot render to {} layers of format {:#x} at once (status {:#x})", layerCount,
               getPixelFormat(getSpec().format).internal, status);
  }
  return framebuffers_[key] = framebuffer;
}

Buffer::Buffer(const Api& gl, const StorageSpec& spec, bool usesReadbackBuffer)
    : GlStorage(gl, spec), usesReadbackBuffer_(usesReadbackBuffer) {
  // Drivers choose the memory type from the first binding target and the usage hint.
  const bool isUniformBlock = spec.kind == texture::StorageKind::UniformBlock;
  const GLenum target = isUniformBlock ? GL_UNIFORM_BUFFER : GL_SHADER_STORAGE_BUFFER;
  gl.GenBuffers(1, &name_);
  gl.BindBuffer(target, name_);
  gl.BufferData(target, getPaddedSize(spec.getByteCount()), nullptr, isUniformBlock ? GL_STATIC_DRAW : GL_DYNAMIC_DRAW);
}

Buffer::~Buffer() {
  gl_.DeleteBuffers(1, &readbackBuffer_);
  gl_.DeleteBuffers(1, &name_);
}

void Buffer::checkBounds(size_t bytes) const {
  if (bytes > getSpec().getByteCount())
    failDevice("{} bytes do not fit a buffer of {} bytes", bytes, getSpec().getByteCount());
}

void Buffer::upload(Region /*region*/, std::span<const std::byte> bytes) {
  checkBounds(bytes.size());
  gl_.BindBuffer(GL_COPY_WRITE_BUFFER, name_);
  gl_.BufferSubData(GL_COPY_WRITE_BUFFER, 0, std::ssize(bytes), bytes.data());
}

void Buffer::download(Region /*region*/, std::span<std::byte> bytes) {
  checkBounds(bytes.size());
  const GLsizeiptr size = std::ssize(bytes);
  if (usesReadbackBuffer_ && readbackBuffer_ == 0) gl_.GenBuffers(1, &readbackBuffer_);
  gl_.BindBuffer(GL_COPY_WRITE_BUFFER, usesReadbackBuffer_ ? readbackBuffer_ : name_);
  if (usesReadbackBuffer_) {
    if (readbackBytes_ < size) {
      gl_.BufferData(GL_COPY_WRITE_BUFFER, size, nullptr, GL_STREAM_READ);
      gl_.checkErrors("allocating memory for a download");
      readbackBytes_ = size;
    }
    gl_.BindBuffer(GL_COPY_READ_BUFFER, name_);
    gl_.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, size);
  }
  const void* mapped = gl_.MapBufferRange(GL_COPY_WRITE_BUFFER, 0, size, GL_MAP_READ_BIT);
  if (mapped != nullptr) std::memcpy(bytes.data(), mapped, size);
  if (mapped == nullptr || gl_.UnmapBuffer(GL_COPY_WRITE_BUFFER) == GL_FALSE) {
    gl_.checkErrors("downloading");
    failDevice("the driver lost the contents of a mapped buffer of {} bytes", size);
  }
}

}  // namespace texelrt::gl
