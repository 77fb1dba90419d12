// An open WebGPU device: its adapter, its limits and its errors.
#pragma once

#include <atomic>
#include <string_view>

#include "backends/webgpu/api.h"
#include "target/capabilities.h"
#include "texelrt/device.h"

namespace texelrt::webgpu {

class Context {
 public:
  explicit Context(const DeviceOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() = default;

  WGPUDevice getDevice() const { return device_.get(); }
  WGPUQueue getQueue() const { return queue_.get(); }
  const DeviceInfo& getInfo() const { return info_; }
  const target::DeviceCapabilities& getCapabilities() const { return capabilities_; }
  bool supportsTimestamps() const { return supportsTimestamps_; }

  /// Throws if the device is lost, or if a call on this thread has failed since the last check. A failed call returns
  /// an invalid object that must not be submitted, so this follows every object creation. `action` completes "could not
  /// ...".
  void checkErrors(std::string_view action) const;

  BufferHandle createBuffer(WGPUBufferUsage usage, uint64_t bytes, bool isMappedAtCreation = false) const;
  /// For a buffer that is mapped with WGPUMapMode_Read, and with WGPUMapMode_Write, respectively.
  const std::byte* getReadableRange(WGPUBuffer buffer, size_t bytes);
  std::byte* getWritableRange(WGPUBuffer buffer, size_t bytes);
  void submit(WGPUCommandBuffer commands);
  /// Runs the callbacks of completed work. With `waitsForIdle`, first waits for all submitted work.
  void poll(bool waitsForIdle);

 private:
  void requestDevice(WGPUAdapter adapter, const WGPULimits& limits);
  /// Wraps a call in which wgpu-native aborts on failure, and reports an abort as device loss.
  void callGuarded(std::string_view action, const std::function<void()>& call);

  std::atomic<bool> isLost_ = false;
  DeviceInfo info_;
  target::DeviceCapabilities capabilities_;
  bool supportsTimestamps_ = false;
  DeviceHandle device_;
  QueueHandle queue_;
};

}  // namespace texelrt::webgpu
