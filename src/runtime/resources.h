// What a session's plans share: programs, constants and working memory. Use and destroy it under a DeviceLock.
#pragma once

#include "runtime/constant_cache.h"

namespace texelrt::runtime {

/// Storage for a size that changes has room for one part in so many more.
inline constexpr int64_t kHeadroomDivisor = 4;
texture::StorageSpec addHeadroom(texture::StorageSpec spec, const target::DeviceCapabilities& capabilities);
/// Somewhat larger storage is reused, so that sizes that go up and down do not allocate each time.
bool isOversized(int64_t capacityBytes, int64_t requiredBytes);

/// A program and what the driver made of it.
struct LoadedProgram {
  plan::Program program;
  mutable std::shared_ptr<device::Program> handle{};  ///< Read it through Resources::getHandle.
  mutable bool wasLaunched = false;                   ///< In a run with a BatchPacer.
};

class Resources {
 public:
  /// A deferred program reaches the driver only when a pass needs it, so an abandoned plan leaves no compilation
  /// queued.
  enum class Compilation : uint8_t { Immediate, Deferred };

  explicit Resources(device::Device& device, Compilation compilation = Compilation::Immediate)
      : device_(device), caches_(std::make_shared<Caches>(compilation, ConstantCache(device))) {}

  /// Resources with the same programs and constants, and memory of their own.
  Resources shareCaches() const { return {device_, caches_}; }

  device::Device& getDevice() const { return device_; }
  ConstantCache& getConstants() { return caches_->constants; }

  /// Starts to compile `program`, unless an equal one is cached or compilation is deferred.
  std::shared_ptr<const LoadedProgram> loadProgram(const plan::Program& program);
  std::shared_ptr<device::Program> getHandle(const LoadedProgram& loaded);

  /// Plans keep nothing in working memory between runs, so all of them can be given the same storage.
  StorageParts acquireWorkingMemory(std::span<const texture::StorageSpec> allocations);
  /// Storage that nothing else holds, for an output that stays on the device.
  std::shared_ptr<device::Storage> acquireOutputMemory(const texture::StorageSpec& spec, bool isDynamic);

 private:
  static constexpr size_t kMaxPrograms = 2048;

  struct Caches {
    Compilation compilation;
    ConstantCache constants;
    LruCache<std::string, std::shared_ptr<const LoadedProgram>> programs{kMaxPrograms};
  };

  Resources(device::Device& device, std::shared_ptr<Caches> caches) : device_(device), caches_(std::move(caches)) {}

  device::Device& device_;
  std::shared_ptr<Caches> caches_;
  StorageParts workingMemory_;
  StorageParts outputMemory_;
};

}  // namespace texelrt::runtime
