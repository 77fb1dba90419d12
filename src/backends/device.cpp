#include "backends/device.h"

#include "backends/fork_guard.h"
#include "backends/host_memory.h"
#include "base/fail.h"

namespace texelrt::device {

std::shared_ptr<Storage> Device::borrow(const Texture& /*texture*/) {
  failUnsupported("textures can be bound only on the gl backend, not on {}", toString(info_.backend));
}

std::vector<std::unique_ptr<PreparedPass>> Device::prepareAll(std::span<const Pass> passes) {
  std::vector<std::unique_ptr<PreparedPass>> prepared;
  for (const Pass& pass : passes) prepared.push_back(prepare(pass));
  return prepared;
}

void Device::checkFitsHostMemory(const texture::StorageSpec& spec) const {
  if (!capabilities_.usesHostMemory || counters_.liveBytes + spec.getByteCount() <= getHostMemoryBytes()) return;
  failDevice("the device ran out of memory while allocating {} MiB with {} MiB in use; the host has {} MiB",
             spec.getByteCount() >> 20, counters_.liveBytes >> 20, getHostMemoryBytes() >> 20);
}

DeviceLock::DeviceLock(Device& device) : device_(device.shared_from_this()), lock_(device.mutex_, std::defer_lock) {
  // Before locking: the thread that held the mutex at a fork does not exist in the child.
  checkNotDisabledByFork(device.info_.backend);
  lock_.lock();
  if (device_->lockDepth_++ == 0) device_->enter();
}

DeviceLock::~DeviceLock() {
  if (--device_->lockDepth_ == 0) device_->leave();
}

}  // namespace texelrt::device
