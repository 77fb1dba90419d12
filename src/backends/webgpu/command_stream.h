// Records copies and dispatches in order, and batches them into few queue submissions.
#pragma once

#include <deque>
#include <span>

#include "backends/webgpu/context.h"
#include "base/rounding.h"

namespace texelrt::webgpu {

constexpr size_t roundUp(size_t bytes, size_t multiple) { return divideUp(bytes, multiple) * multiple; }

class CommandStream {
 public:
  explicit CommandStream(Context& context) : context_(context) {}

  /// Both start at offset 0 and copy a multiple of 4 bytes, so the buffer must have room for that padding.
  void upload(WGPUBuffer target, std::span<const std::byte> bytes);
  void download(WGPUBuffer source, std::span<std::byte> bytes);

  /// Ends any open compute pass and returns the command encoder.
  WGPUCommandEncoder getEncoder();
  /// Starts a new compute pass, which writes `timestamps` unless null.
  void beginPass(const WGPUComputePassTimestampWrites* timestamps);
  void dispatch(WGPUComputePipeline pipeline, WGPUBindGroup bindings, uint32_t width, uint32_t height);

  /// Submits the recorded commands, if any.
  void submit();
  void finish();  ///< Submits and waits.

 private:
  /// A mappable buffer. These are reused; wgpuQueueWriteBuffer would allocate one for each write.
  struct StagingBuffer {
    enum class State : uint8_t { Unmapped, Mapping, Mapped, Failed };
    BufferHandle buffer;
    std::shared_ptr<State> state =
        std::make_shared<State>(State::Unmapped);  ///< Shared with the map callback, which may run after destruction.
  };

  static void mapAsync(StagingBuffer& staging, WGPUMapMode mode, size_t bytes);
  static void unmap(StagingBuffer& staging);
  void waitUntilMapped(StagingBuffer& staging);
  StagingBuffer& acquireUploadBuffer();

  Context& context_;
  CommandEncoderHandle encoder_;
  ComputePassEncoderHandle pass_;
  WGPUComputePipeline pipeline_ = nullptr;  ///< The pipeline currently set in `pass_`.

  std::deque<StagingBuffer> uploadBuffers_;
  std::deque<StagingBuffer> downloadBuffers_;
  StagingBuffer* activeUpload_ = nullptr;  ///< Holds the uploads that are recorded but not yet submitted.
  std::span<std::byte> freeUploadRange_;
};

}  // namespace texelrt::webgpu
