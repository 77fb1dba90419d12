// The constants that a session's plans share: packed weights on the device, and tensors on the host.
#pragma once

#include "base/lru_cache.h"
#include "plan/compiled_plan.h"
#include "runtime/transfer.h"

namespace texelrt::runtime {

/// One plan's share. Each entry is null for a tensor that is not a constant that its steps read.
struct PlanConstants {
  std::vector<std::shared_ptr<const StorageParts>> weights;  ///< By device tensor.
  std::vector<std::shared_ptr<const Tensor>> hostTensors;    ///< By host tensor.
};

/// Use and destroy it under a DeviceLock.
class ConstantCache {
 public:
  explicit ConstantCache(device::Device& device) : device_(device) {}

  /// Computes and uploads only what no earlier plan has. `nodes` are the restored definitions of the plan's host
  /// tensors, and `isReadOnHost` says which of those a step or an output reads.
  PlanConstants acquire(const plan::CompiledPlan& plan, const std::deque<ir::Node>& nodes,
                        const std::vector<bool>& isReadOnHost);

 private:
  /// Equal for equal computations, in any plan. An id is never reused.
  using ConstantId = int64_t;

  struct ConstantKey {
    ir::NodeRecord definition;  ///< Without its inputs.
    std::vector<ConstantId> inputs;

    bool operator==(const ConstantKey& other) const;
    Hash hash() const;
  };
  struct Weight {
    texture::LayoutDescription layout;
    std::shared_ptr<const StorageParts> parts;
    int64_t lastUse = 0;
  };

  std::vector<ConstantId> identifyConstants(const plan::CompiledPlan& plan);
  Weight* findWeight(ConstantId id, const texture::LayoutDescription& layout);
  void uploadWeight(ConstantId id, const texture::LayoutDescription& description, const Tensor& elements);
  void evictIdleWeights();
  void evictExpiredHostTensors();

  device::Device& device_;
  LruCache<ConstantKey, ConstantId, MemberHash> ids_{1};
  ConstantId nextId_ = 0;
  std::unordered_multimap<ConstantId, Weight> weights_;
  int64_t weightUseCount_ = 0;
  std::unordered_map<ConstantId, std::weak_ptr<const Tensor>> hostTensors_;
  size_t hostTensorCountAfterEviction_ = 0;
};

}  // namespace texelrt::runtime
