// A device that forwards every call to another. Tests derive from it to record calls or to inject faults.
#pragma once

#include <optional>

#include "backends/device.h"

namespace texelrt::test {

class ForwardingDevice : public device::Device {
 public:
  explicit ForwardingDevice(std::shared_ptr<device::Device> inner) : inner_(std::move(inner)) {
    info_ = inner_->info();
    capabilities_ = inner_->getCapabilities();
    profile_ = &inner_->getProfile();
  }

  std::shared_ptr<device::Program> compile(const plan::Program& program) override { return inner_->compile(program); }
  std::shared_ptr<device::Storage> allocate(const texture::StorageSpec& spec) override {
    return inner_->allocate(spec);
  }
  void upload(device::Storage& storage, device::Region region, std::span<const std::byte> bytes) override {
    inner_->upload(storage, region, bytes);
  }
  void download(device::Storage& storage, device::Region region, std::span<std::byte> bytes) override {
    inner_->download(storage, region, bytes);
  }
  std::unique_ptr<device::PreparedPass> prepare(const device::Pass& pass) override { return inner_->prepare(pass); }
  std::vector<std::unique_ptr<device::PreparedPass>> prepareAll(std::span<const device::Pass> passes) override {
    return inner_->prepareAll(passes);
  }
  void run(std::span<device::PreparedPass* const> passes, std::span<double> milliseconds) override {
    inner_->run(passes, milliseconds);
  }

 private:
  void enter() noexcept override { innerLock_.emplace(*inner_); }
  void leave() noexcept override { innerLock_.reset(); }

  std::shared_ptr<device::Device> inner_;
  std::optional<device::DeviceLock> innerLock_;
};

}  // namespace texelrt::test
