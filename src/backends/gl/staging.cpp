#include "backends/gl/staging.h"

#include <array>

#include "base/rounding.h"

namespace texelrt::gl {

namespace {

/// The granularity of a chunk: a whole layer if that fits in `maxBytes`, and otherwise one row.
size_t getRowsPerGroup(size_t rowBytes, size_t layerRows, size_t maxBytes) {
  return layerRows > 0 && layerRows * rowBytes <= maxBytes ? layerRows : 1;
}

}  // namespace

StagingBuffers::~StagingBuffers() {
  gl_.DeleteSync(lastUploadFence_);
  gl_.DeleteBuffers(1, &uploadBuffer_.name);
  gl_.DeleteBuffers(1, &downloadBuffer_.name);
}

void StagingBuffers::bindBuffer(GLenum target, Buffer& buffer) const {
  const bool isNew = buffer.name == 0;
  if (isNew) gl_.GenBuffers(1, &buffer.name);
  gl_.BindBuffer(target, buffer.name);
  if (!isNew) return;
  constexpr GLsizeiptr kCapacity = kRingChunkCount * kChunkBytes;
  if (gl_.BufferStorage == nullptr) {
    gl_.BufferData(target, kCapacity, nullptr, GL_STREAM_DRAW);
    return;
  }
  const GLbitfield access = (target == GL_PIXEL_PACK_BUFFER ? GL_MAP_READ_BIT : GL_MAP_WRITE_BIT) |
                            GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
  gl_.BufferStorage(target, kCapacity, nullptr, access | GL_CLIENT_STORAGE_BIT);
  buffer.mapped = static_cast<std::byte*>(gl_.MapBufferRange(target, 0, kCapacity, access));
}

// Returns whether `fence` is signaled.
bool StagingBuffers::pollAndDeleteFence(GLsync fence, bool shouldWait) const {
  constexpr GLuint64 kTimeoutNanoseconds = 1'000'000'000;
  GLenum status = GL_TIMEOUT_EXPIRED;
  do {
    status = gl_.ClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, shouldWait ? kTimeoutNanoseconds : 0);
  } while (shouldWait && status == GL_TIMEOUT_EXPIRED);
  gl_.DeleteSync(fence);
  return status != GL_TIMEOUT_EXPIRED;
}

// Rewinds the ring buffer as soon as the GPU has consumed it, which keeps the same pages in the CPU cache.
void StagingBuffers::reserveUploadChunk() {
  const bool isFull = uploadOffset_ > (kRingChunkCount - 1) * kChunkBytes;
  if (lastUploadFence_ != nullptr && pollAndDeleteFence(lastUploadFence_, isFull)) uploadOffset_ = 0;
}

void StagingBuffers::upload(std::span<const std::byte> bytes, size_t rowBytes, size_t layerRows,
                            const TransferRows& unpack) {
  bindBuffer(GL_PIXEL_UNPACK_BUFFER, uploadBuffer_);
  const size_t rowsPerGroup = getRowsPerGroup(rowBytes, layerRows, kChunkBytes);
  const size_t chunkBytes = kChunkBytes / (rowsPerGroup * rowBytes) * rowsPerGroup * rowBytes;
  for (size_t offset = 0; offset < bytes.size(); offset += chunkBytes) {
    const std::span chunk = bytes.subspan(offset, std::min(chunkBytes, bytes.size() - offset));
    reserveUploadChunk();
    if (uploadBuffer_.mapped != nullptr) {
      copier_.copy(chunk, uploadBuffer_.mapped + uploadOffset_);
    } else {
      gl_.BufferSubData(GL_PIXEL_UNPACK_BUFFER, static_cast<GLintptr>(uploadOffset_), std::ssize(chunk), chunk.data());
    }
    const size_t rowCount = divideUp(chunk.size(), rowsPerGroup * rowBytes) * rowsPerGroup;
    unpack(static_cast<int>(offset / rowBytes), static_cast<int>(rowCount), uploadOffset_);
    lastUploadFence_ = gl_.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    uploadOffset_ += divideUp(rowCount * rowBytes, 256) * 256;
  }
  gl_.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
}

bool StagingBuffers::download(std::span<std::byte> bytes, size_t rowBytes, size_t layerRows, const TransferRows& pack) {
  // With fewer threads, the driver's own copy is as fast.
  if (gl_.BufferStorage == nullptr || ParallelCopier::getMaxThreadCount() < minThreadCount_ ||
      bytes.size() < kChunkBytes / 8)
    return false;
  bindBuffer(GL_PIXEL_PACK_BUFFER, downloadBuffer_);
  // Small chunks reduce the wait before the host can copy the first one.
  const size_t preferredChunkBytes = std::clamp(bytes.size() / 4, kChunkBytes / 2, kChunkBytes);
  const size_t groupBytes = getRowsPerGroup(rowBytes, layerRows, preferredChunkBytes) * rowBytes;
  const size_t chunkBytes = preferredChunkBytes / groupBytes * groupBytes;
  const size_t chunkCount = downloadBuffer_.mapped == nullptr ? 0 : divideUp(bytes.size(), chunkBytes);
  const auto getChunk = [&](size_t i) {
    return bytes.subspan(i * chunkBytes, std::min(chunkBytes, bytes.size() - i * chunkBytes));
  };
  std::array<GLsync, kRingChunkCount> fences{};
  for (size_t requestedCount = 0, chunkIndex = 0; chunkIndex < chunkCount; ++chunkIndex) {
    for (; requestedCount < std::min(chunkCount, chunkIndex + kRingChunkCount); ++requestedCount) {
      pack(static_cast<int>(requestedCount * chunkBytes / rowBytes),
           static_cast<int>(divideUp(getChunk(requestedCount).size(), rowBytes)),
           requestedCount % kRingChunkCount * kChunkBytes);
      fences.at(requestedCount % kRingChunkCount) = gl_.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    }
    gl_.Flush();
    pollAndDeleteFence(fences.at(chunkIndex % kRingChunkCount), true);
    copier_.copy({downloadBuffer_.mapped + chunkIndex % kRingChunkCount * kChunkBytes, getChunk(chunkIndex).size()},
                 getChunk(chunkIndex).data());
  }
  gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
  return chunkCount > 0;
}

}  // namespace texelrt::gl
