// The storage of a plan's working tensors, for the extents of the present run.
#pragma once

#include "runtime/memory/allocation.h"
#include "runtime/resources.h"

namespace texelrt::runtime {

texture::StorageSpec evaluateStorage(const plan::DeviceTensor& tensor, size_t part, const ir::ExtentValues& extents);

class WorkingMemory {
 public:
  /// Keeps the assignment of tensors to allocations if it suits `extents`. Otherwise it makes another, releases the
  /// storage, and returns true.
  bool fitToExtents(const plan::CompiledPlan& plan, const ir::ExtentValues& extents,
                    const target::DeviceCapabilities& capabilities);
  const std::vector<texture::StorageSpec>& getAllocations() const { return assignment_.allocations; }

  bool hasStorage() const { return storage_.has_value(); }
  void acquireStorage(Resources& resources) { storage_ = resources.acquireWorkingMemory(assignment_.allocations); }
  void releaseStorage() { storage_.reset(); }
  const StorageParts& getAllStorage() const { return *storage_; }
  StorageParts getStorage(size_t tensor) const;
  texture::AtlasOffset getAtlasOffset(size_t tensor) const { return assignment_.atlasOffsets[tensor]; }

 private:
  std::optional<std::vector<StorageRequest>> capacities_;  ///< What `assignment_` was made for.
  MemoryPlan assignment_;
  std::optional<StorageParts> storage_;
};

/// Of the largest set of working tensors that are live at once, without padding.
int64_t computePeakLiveBytes(const plan::CompiledPlan& plan, const ir::ExtentValues& extents);

}  // namespace texelrt::runtime
