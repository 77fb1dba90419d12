// The interface that the runtime needs from a backend. A device knows no operator and no layout.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "plan/launch.h"
#include "plan/program.h"
#include "target/capabilities.h"
#include "target/gpu_profile.h"
#include "texelrt/bindings.h"
#include "texelrt/device.h"
#include "texture/caller_format.h"

namespace texelrt::device {

/// Device memory. Like programs and prepared passes, it keeps its device alive, and is only used and destroyed
/// inside a DeviceLock.
class Storage {
 public:
  explicit Storage(const texture::StorageSpec& spec) : spec_(spec) {}
  virtual ~Storage() = default;
  const texture::StorageSpec& getSpec() const { return spec_; }
  virtual texture::CallerFormat getCallerFormat() const { return {}; }  ///< Of storage from Device::borrow.

 private:
  texture::StorageSpec spec_;
};

class Program {
 public:
  virtual ~Program() = default;
};

/// A program with its storage, any of which may be larger than the shader needs. Unless the device
/// `supportsTextureBarrier`, the output is none of the inputs, and its texels that no launch covers may be lost.
struct Pass {
  std::shared_ptr<Program> program;
  std::vector<std::shared_ptr<Storage>> inputs;
  std::shared_ptr<Storage> output;
  std::vector<plan::Launch> launches;
  /// For a shader that `hasAtlasOffsets`: of each input, then of the output.
  std::vector<texture::AtlasOffset> atlasOffsets{};
  bool mayOverlapNext = false;   ///< This pass and the next have no memory hazard.
  bool preservesOutput = false;  ///< Texels that no launch covers keep their contents.

  texture::AtlasOffset getOutputOffset() const {
    return atlasOffsets.empty() ? texture::AtlasOffset{} : atlasOffsets.back();
  }
};

/// A Pass whose driver objects have all been created.
class PreparedPass {
 public:
  virtual ~PreparedPass() = default;
};

/// Texels in rows of `width` from `origin` in `layer`; for buffers, from the start. The bytes are in the
/// storage's own format and may end anywhere, at a multiple of the component size.
struct Region {
  int64_t width = 1;
  int64_t layer = 0;
  int64_t layerRows = 0;  ///< If not zero, the transfer continues in the next layer after this many rows.
  texture::AtlasOffset atlasOffset{};
};

/// Failures are Errors of kind Device.
class Device : public std::enable_shared_from_this<Device> {
 public:
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }
  const target::DeviceCapabilities& getCapabilities() const { return capabilities_; }
  const target::GpuProfile& getProfile() const { return *profile_; }
  DeviceCounters& counters() { return counters_; }  ///< The device keeps them up to date.

  void setCacheDirectory(std::string directory) { info_.cacheDir = std::move(directory); }

  /// It may return before the driver is done; `prepare` waits and reports failure.
  virtual std::shared_ptr<Program> compile(const plan::Program& program) = 0;
  virtual std::shared_ptr<Storage> allocate(const texture::StorageSpec& spec) = 0;
  /// The caller's texture as a CallerTexture, which `allocate` does not make. Only `gl` can.
  virtual std::shared_ptr<Storage> borrow(const Texture& texture);
  virtual void upload(Storage& storage, Region region, std::span<const std::byte> bytes) = 0;
  /// Waits for the passes before it. The storage has a 32-bit format.
  virtual void download(Storage& storage, Region region, std::span<std::byte> bytes) = 0;
  virtual std::unique_ptr<PreparedPass> prepare(const Pass& pass) = 0;
  /// Lets a device with a high per-call overhead prepare passes in one batch.
  virtual std::vector<std::unique_ptr<PreparedPass>> prepareAll(std::span<const Pass> passes);
  /// Runs in order, perhaps later. With `milliseconds`, one for each pass, it waits and measures them.
  virtual void run(std::span<PreparedPass* const> passes, std::span<double> milliseconds) = 0;
  /// Waits for the passes that were run.
  virtual void waitUntilIdle() {}
  /// Its calls work only on the thread where the caller's context is current, or on one with a CallQueue.
  virtual bool usesCallerContext() const { return false; }

 protected:
  /// Around the outermost DeviceLock: make the context current and save the caller's state; then undo that. Neither
  /// throws, since destructors lock the device too: a failure is reported by the next call that needs the device.
  virtual void enter() noexcept {}
  virtual void leave() noexcept {}

  /// Throws if the device is a software renderer and the host has no memory for `spec`.
  void checkFitsHostMemory(const texture::StorageSpec& spec) const;

  DeviceInfo info_;
  target::DeviceCapabilities capabilities_;
  const target::GpuProfile* profile_ = &target::findProfile("generic");

 private:
  friend class DeviceLock;

  DeviceCounters counters_;
  std::recursive_mutex mutex_;
  int lockDepth_ = 0;
};

/// Exclusive access to a device for the lock's lifetime. Recursive.
class DeviceLock {
 public:
  explicit DeviceLock(Device& device);
  DeviceLock(const DeviceLock&) = delete;
  DeviceLock& operator=(const DeviceLock&) = delete;
  ~DeviceLock();

 private:
  std::shared_ptr<Device> device_;
  std::unique_lock<std::recursive_mutex> lock_;
};

}  // namespace texelrt::device
