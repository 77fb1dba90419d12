#include "backends/webgpu/command_stream.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "base/fail.h"

namespace texelrt::webgpu {
namespace {

// Chunking overlaps the device's copy of one staging buffer with the host's copy of the next.
constexpr size_t kStagingBytes = size_t{2} << 20;
constexpr size_t kMaxStagingBuffers = 8;  // In each direction.
constexpr size_t kUploadAlignment = 256;

// Waking from a blocking wait can take as long as a small model's run, so short waits for a GPU spin.
constexpr std::chrono::milliseconds kSpinTimeout{5};

}  // namespace

WGPUCommandEncoder CommandStream::getEncoder() {
  if (pass_) getApi().ComputePassEncoderEnd(std::exchange(pass_, nullptr).get());
  if (!encoder_) encoder_.reset(getApi().DeviceCreateCommandEncoder(context_.getDevice(), nullptr));
  return encoder_.get();
}

void CommandStream::beginPass(const WGPUComputePassTimestampWrites* timestamps) {
  const WGPUComputePassDescriptor descriptor{.timestampWrites = timestamps};
  WGPUCommandEncoder commands = getEncoder();
  pass_.reset(getApi().CommandEncoderBeginComputePass(commands, &descriptor));
  pipeline_ = nullptr;
}

void CommandStream::dispatch(WGPUComputePipeline pipeline, WGPUBindGroup bindings, uint32_t width, uint32_t height) {
  const Api& api = getApi();
  if (!pass_) beginPass(nullptr);
  if (std::exchange(pipeline_, pipeline) != pipeline) api.ComputePassEncoderSetPipeline(pass_.get(), pipeline);
  api.ComputePassEncoderSetBindGroup(pass_.get(), 0, bindings, 0, nullptr);
  api.ComputePassEncoderDispatchWorkgroups(pass_.get(), width, height, 1);
}

void CommandStream::submit() {
  if (!encoder_) return;
  StagingBuffer* const submittedUpload = std::exchange(activeUpload_, nullptr);
  freeUploadRange_ = {};
  if (submittedUpload != nullptr) unmap(*submittedUpload);
  const CommandBufferHandle commands(getApi().CommandEncoderFinish(getEncoder(), nullptr));
  encoder_.reset();
  context_.submit(commands.get());
  if (submittedUpload != nullptr) mapAsync(*submittedUpload, WGPUMapMode_Write, kStagingBytes);
}

void CommandStream::finish() {
  submit();
  context_.poll(true);
}

void CommandStream::upload(WGPUBuffer target, std::span<const std::byte> bytes) {
  for (size_t offset = 0; offset < bytes.size();) {
    if (activeUpload_ == nullptr) {
      StagingBuffer& staging = acquireUploadBuffer();
      freeUploadRange_ = {context_.getWritableRange(staging.buffer.get(), kStagingBytes), kStagingBytes};
      activeUpload_ = &staging;
    }
    const size_t chunkBytes = std::min(bytes.size() - offset, freeUploadRange_.size());
    const size_t paddedBytes = roundUp(chunkBytes, 4);
    std::memcpy(freeUploadRange_.data(), bytes.data() + offset, chunkBytes);
    std::memset(freeUploadRange_.data() + chunkBytes, 0, paddedBytes - chunkBytes);
    getApi().CommandEncoderCopyBufferToBuffer(getEncoder(), activeUpload_->buffer.get(),
                                              kStagingBytes - freeUploadRange_.size(), target, offset, paddedBytes);
    freeUploadRange_ = freeUploadRange_.subspan(roundUp(chunkBytes, kUploadAlignment));
    offset += chunkBytes;
    if (freeUploadRange_.empty()) submit();
  }
}

CommandStream::StagingBuffer& CommandStream::acquireUploadBuffer() {
  const auto findIdle = [&] {
    return std::ranges::find_if(
        uploadBuffers_, [](const StagingBuffer& staging) { return *staging.state != StagingBuffer::State::Mapping; });
  };
  if (findIdle() == uploadBuffers_.end()) context_.poll(uploadBuffers_.size() == kMaxStagingBuffers);
  const auto idle = findIdle();
  StagingBuffer& staging = idle != uploadBuffers_.end()
                               ? *idle
                               : uploadBuffers_.emplace_back(StagingBuffer{context_.createBuffer(
                                     WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc, kStagingBytes)});
  if (*staging.state != StagingBuffer::State::Mapped) mapAsync(staging, WGPUMapMode_Write, kStagingBytes);
  waitUntilMapped(staging);
  return staging;
}

void CommandStream::download(WGPUBuffer source, std::span<std::byte> bytes) {
  const size_t chunkCount = divideUp(bytes.size(), kStagingBytes);
  while (downloadBuffers_.size() < std::min(chunkCount, kMaxStagingBuffers)) {
    downloadBuffers_.push_back(
        {context_.createBuffer(WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst, kStagingBytes)});
  }
  const auto getChunkBytes = [&](size_t chunkIndex) {
    return std::min(kStagingBytes, bytes.size() - chunkIndex * kStagingBytes);
  };
  const auto requestChunk = [&](size_t chunkIndex) {
    StagingBuffer& staging = downloadBuffers_[chunkIndex % kMaxStagingBuffers];
    const size_t paddedBytes = roundUp(getChunkBytes(chunkIndex), 4);
    unmap(staging);
    getApi().CommandEncoderCopyBufferToBuffer(getEncoder(), source, chunkIndex * kStagingBytes, staging.buffer.get(), 0,
                                              paddedBytes);
    submit();
    mapAsync(staging, WGPUMapMode_Read, paddedBytes);
  };
  for (size_t chunkIndex = 0, requestedCount = 0; chunkIndex < chunkCount; ++chunkIndex) {
    while (requestedCount < std::min(chunkCount, chunkIndex + kMaxStagingBuffers)) requestChunk(requestedCount++);
    StagingBuffer& staging = downloadBuffers_[chunkIndex % kMaxStagingBuffers];
    waitUntilMapped(staging);
    const std::byte* data = context_.getReadableRange(staging.buffer.get(), roundUp(getChunkBytes(chunkIndex), 4));
    std::memcpy(bytes.data() + chunkIndex * kStagingBytes, data, getChunkBytes(chunkIndex));
  }
}

void CommandStream::mapAsync(StagingBuffer& staging, WGPUMapMode mode, size_t bytes) {
  using SharedState = decltype(staging.state);
  const auto onMapped = [](WGPUMapAsyncStatus status, WGPUStringView /*message*/, void* mapped, void* /*unused*/) {
    const std::unique_ptr<SharedState> state(static_cast<SharedState*>(mapped));
    **state = status == WGPUMapAsyncStatus_Success ? StagingBuffer::State::Mapped : StagingBuffer::State::Failed;
  };
  *staging.state = StagingBuffer::State::Mapping;
  getApi().BufferMapAsync(
      staging.buffer.get(), mode, 0, bytes,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = onMapped, .userdata1 = new SharedState(staging.state)});
}

void CommandStream::unmap(StagingBuffer& staging) {
  if (*staging.state == StagingBuffer::State::Mapping || *staging.state == StagingBuffer::State::Mapped)
    getApi().BufferUnmap(staging.buffer.get());
  *staging.state = StagingBuffer::State::Unmapped;
}

void CommandStream::waitUntilMapped(StagingBuffer& staging) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point spinDeadline = Clock::now() + kSpinTimeout;
  while (*staging.state == StagingBuffer::State::Mapping)
    context_.poll(context_.getInfo().software || Clock::now() > spinDeadline);
  context_.checkErrors("map a buffer");
  if (*staging.state != StagingBuffer::State::Mapped)
    failDevice("WebGPU could not map a staging buffer of {} bytes", kStagingBytes);
}

}  // namespace texelrt::webgpu
