// The device interface on WebGPU. Binding numbers follow wgsl/print.h.
#pragma once

#include <exception>
#include <map>
#include <semaphore>

#include "backends/device.h"
#include "backends/webgpu/command_stream.h"
#include "backends/webgpu/context.h"

namespace texelrt::webgpu {

class Device final : public device::Device {
 public:
  explicit Device(const DeviceOptions& options);

  const Context& getContext() const { return context_; }

  std::shared_ptr<device::Program> compile(const plan::Program& program) override;
  std::shared_ptr<device::Storage> allocate(const texture::StorageSpec& spec) override;
  void upload(device::Storage& storage, device::Region region, std::span<const std::byte> bytes) override;
  void download(device::Storage& storage, device::Region region, std::span<std::byte> bytes) override;
  std::unique_ptr<device::PreparedPass> prepare(const device::Pass& pass) override;
  std::vector<std::unique_ptr<device::PreparedPass>> prepareAll(std::span<const device::Pass> passes) override;
  void run(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) override;
  void waitUntilIdle() override { stream_.finish(); }

 private:
  /// Shared by all programs with the same input count and parameter count.
  struct Layout {
    BindGroupLayoutHandle bindings;
    PipelineLayoutHandle pipeline;
  };

  void leave() noexcept override;
  void rethrowDeferredError();
  const Layout& getOrCreateLayout(size_t inputCount, int parameterCount);
  std::unique_ptr<device::PreparedPass> createBindGroups(const device::Pass& pass, WGPUBuffer parameters,
                                                         uint64_t parameterOffset);
  void recordPass(const device::PreparedPass& pass);
  void timeWithTimestamps(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds);
  void timeWithHostClock(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds);

  Context context_;
  CommandStream stream_{context_};
  std::map<std::pair<size_t, int>, Layout> layouts_;
  std::counting_semaphore<> compileSlots_;
  std::exception_ptr deferredError_;
};

}  // namespace texelrt::webgpu
