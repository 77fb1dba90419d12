#include "runtime/resources.h"

#include <map>
#include <utility>

#include "base/rounding.h"

namespace texelrt::runtime {
namespace {

bool isIdle(const std::shared_ptr<device::Storage>& storage) { return storage.use_count() == 1; }

}  // namespace

texture::StorageSpec addHeadroom(texture::StorageSpec spec, const target::DeviceCapabilities& capabilities) {
  const bool isBuffer = spec.kind == texture::StorageKind::Buffer;
  int64_t& extent = isBuffer ? spec.width : spec.height;
  const int64_t limit =
      isBuffer ? capabilities.maxBufferBytes / getTexelBytes(spec.format) : capabilities.maxTextureSide;
  extent = std::max(extent, std::min(extent + divideUp(extent, kHeadroomDivisor), limit));
  return spec;
}

bool isOversized(int64_t capacityBytes, int64_t requiredBytes) {
  constexpr int64_t kSlackBytes = int64_t{1} << 20;
  return capacityBytes > 4 * requiredBytes + kSlackBytes;
}

std::shared_ptr<const LoadedProgram> Resources::loadProgram(const plan::Program& program) {
  // The source declares the whole interface, so it is the key.
  if (const auto* cached = caches_->programs.find(program.source)) return *cached;
  auto loaded = std::make_shared<const LoadedProgram>(program);
  if (caches_->compilation == Compilation::Immediate) getHandle(*loaded);
  return caches_->programs.insert(program.source, std::move(loaded));
}

std::shared_ptr<device::Program> Resources::getHandle(const LoadedProgram& loaded) {
  if (!loaded.handle) loaded.handle = device_.compile(loaded.program);
  return loaded.handle;
}

StorageParts Resources::acquireWorkingMemory(std::span<const texture::StorageSpec> allocations) {
  StorageParts chosen(allocations.size());
  std::multimap<int64_t, std::shared_ptr<device::Storage>> availableBySize;
  for (std::shared_ptr<device::Storage>& storage : std::exchange(workingMemory_, {})) {
    const int64_t bytes = storage->getSpec().getByteCount();
    availableBySize.emplace(bytes, std::move(storage));
  }
  for (size_t i = 0; i < allocations.size(); ++i) {
    const int64_t bytes = allocations[i].getByteCount();
    const auto best = std::find_if(availableBySize.lower_bound(bytes), availableBySize.end(),
                                   [&](const auto& entry) { return entry.second->getSpec().canHold(allocations[i]); });
    if (best != availableBySize.end() && !isOversized(best->first, bytes))
      chosen[i] = std::move(availableBySize.extract(best).mapped());
  }
  for (const auto& [bytes, storage] : std::exchange(availableBySize, {})) {
    if (!isIdle(storage)) workingMemory_.push_back(storage);
  }
  for (size_t i = 0; i < allocations.size(); ++i) {
    if (!chosen[i]) chosen[i] = device_.allocate(allocations[i]);
    workingMemory_.push_back(chosen[i]);
  }
  return chosen;
}

std::shared_ptr<device::Storage> Resources::acquireOutputMemory(const texture::StorageSpec& spec, bool isDynamic) {
  const auto found = std::ranges::find_if(outputMemory_, [&](const auto& storage) {
    return isIdle(storage) && storage->getSpec().canHold(spec) &&
           !isOversized(storage->getSpec().getByteCount(), spec.getByteCount());
  });
  if (found != outputMemory_.end()) return *found;
  std::erase_if(outputMemory_, isIdle);
  return outputMemory_.emplace_back(device_.allocate(isDynamic ? addHeadroom(spec, device_.getCapabilities()) : spec));
}

}  // namespace texelrt::runtime
