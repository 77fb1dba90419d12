#include "backends/gl/parallel_copier.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/rounding.h"

namespace texelrt::gl {
namespace {

constexpr size_t kChunkBytes = size_t{32} << 10;

/// Threads claim chunks from a shared counter, so a thread that wakes late delays nothing.
struct CopyJob {
  void copyChunks() {
    for (size_t offset = 0; (offset = nextOffset.fetch_add(kChunkBytes)) < source.size();) {
      std::memcpy(destination + offset, source.data() + offset, std::min(kChunkBytes, source.size() - offset));
      incrementAndNotify(copiedChunkCount);
    }
  }

  std::span<const std::byte> source;
  std::byte* destination = nullptr;
  std::atomic<size_t> nextOffset = 0;
  EventCounter copiedChunkCount = 0;
};

}  // namespace

size_t ParallelCopier::getMaxThreadCount() {
  static const size_t kMaxThreadCount = std::min(1 + std::thread::hardware_concurrency() / 3, 6U);
  return kMaxThreadCount;
}

void ParallelCopier::copy(std::span<const std::byte> source, std::byte* destination) {
  // Copying less than this takes less time than waking a thread.
  constexpr size_t kMinBytesPerThread = size_t{128} << 10;
  const size_t threadCount = std::min(source.size() / kMinBytesPerThread, getMaxThreadCount());
  if (threadCount < 2) {
    std::memcpy(destination, source.data(), source.size());
    return;
  }
  while (workers_.size() < threadCount - 1) workers_.emplace_back().enableSpinWait();
  const auto job = std::make_shared<CopyJob>();
  job->source = source;
  job->destination = destination;
  for (size_t i = 1; i < threadCount; ++i) workers_[i - 1].post([job] { job->copyChunks(); });
  job->copyChunks();
  waitUntilReached(job->copiedChunkCount, static_cast<uint32_t>(divideUp(source.size(), kChunkBytes)),
                   std::chrono::milliseconds(1));
}

}  // namespace texelrt::gl
