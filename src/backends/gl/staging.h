// Texture uploads and readbacks through pixel buffer objects.
#pragma once

#include <functional>

#include "backends/gl/api.h"
#include "backends/gl/parallel_copier.h"

namespace texelrt::gl {

/// Ring buffers in host memory that the GPU's copy engine accesses directly. With a client pointer, the driver would
/// convert to the texture's layout on one core, which takes up to ten times as long.
class StagingBuffers {
 public:
  /// Issues the GL calls that transfer `rowCount` rows from `firstRow`, at `offset` in the bound pixel buffer.
  using TransferRows = std::function<void(int firstRow, int rowCount, uintptr_t offset)>;

  /// Downloads are staged only if at least `minThreadCount` copy threads are available.
  explicit StagingBuffers(const Api& gl, size_t minThreadCount = 3) : gl_(gl), minThreadCount_(minThreadCount) {}
  StagingBuffers(const StagingBuffers&) = delete;
  StagingBuffers& operator=(const StagingBuffers&) = delete;
  ~StagingBuffers();

  /// Each `unpack` call has a fixed GPU cost equal to transferring about 0.5 MB, so it receives whole layers where they
  /// fit in a chunk. Texels past the end of `bytes` in the last row or layer become undefined.
  void upload(std::span<const std::byte> bytes, size_t rowBytes, size_t layerRows, const TransferRows& unpack);
  /// Returns false and transfers nothing if a direct glReadPixels is as fast.
  bool download(std::span<std::byte> bytes, size_t rowBytes, size_t layerRows, const TransferRows& pack);

 private:
  /// Chunking overlaps the GPU's transfer of one chunk with the host's copy of the next.
  static constexpr size_t kChunkBytes = size_t{2} << 20;
  static constexpr size_t kRingChunkCount = 4;

  struct Buffer {
    GLuint name = 0;
    std::byte* mapped = nullptr;  ///< A persistent mapping, if supported, which saves one copy.
  };

  void bindBuffer(GLenum target, Buffer& buffer) const;
  bool pollAndDeleteFence(GLsync fence, bool shouldWait) const;
  void reserveUploadChunk();

  const Api& gl_;
  size_t minThreadCount_;
  ParallelCopier copier_;
  Buffer uploadBuffer_;
  Buffer downloadBuffer_;
  GLsync lastUploadFence_ = nullptr;
  size_t uploadOffset_ = 0;
};

}  // namespace texelrt::gl
