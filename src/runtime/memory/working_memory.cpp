#include "runtime/memory/working_memory.h"

#include <ranges>

namespace texelrt::runtime {
namespace {

using Role = plan::DeviceTensor::Role;

std::vector<StorageRequest> listRequests(const plan::CompiledPlan& plan, const ir::ExtentValues& extents) {
  std::vector<StorageRequest> requests;
  for (size_t index = 0; index < plan.deviceTensors.size(); ++index) {
    const plan::DeviceTensor& tensor = plan.deviceTensors[index];
    for (size_t part = 0; tensor.role == Role::Working && part < tensor.parts.size(); ++part)
      requests.push_back({index, part, evaluateStorage(tensor, part, extents), tensor.lifetime});
  }
  return requests;
}

bool areSuitable(std::span<const StorageRequest> capacities, std::span<const StorageRequest> requests) {
  int64_t capacityBytes = 0;
  int64_t requestedBytes = 0;
  for (const auto& [capacity, request] : std::views::zip(capacities, requests)) {
    if (!capacity.spec.canHold(request.spec)) return false;
    capacityBytes += capacity.spec.getByteCount();
    requestedBytes += request.spec.getByteCount();
  }
  return !isOversized(capacityBytes, requestedBytes);
}

}  // namespace

texture::StorageSpec evaluateStorage(const plan::DeviceTensor& tensor, size_t part, const ir::ExtentValues& extents) {
  const auto& [width, height, layers] = tensor.parts[part];
  return {tensor.layout.kind, tensor.layout.format, extents[width], extents[height], extents[layers]};
}

int64_t computePeakLiveBytes(const plan::CompiledPlan& plan, const ir::ExtentValues& extents) {
  std::vector<int64_t> deltas(plan.steps.size() + 1);
  for (const plan::DeviceTensor& tensor : plan.deviceTensors) {
    if (tensor.role != Role::Working) continue;
    deltas[tensor.lifetime.first] += extents[tensor.elementBytes];
    deltas[tensor.lifetime.last + 1] -= extents[tensor.elementBytes];
  }
  int64_t liveBytes = 0;
  int64_t peakBytes = 0;
  for (const int64_t delta : deltas) peakBytes = std::max(peakBytes, liveBytes += delta);
  return peakBytes;
}

bool WorkingMemory::fitToExtents(const plan::CompiledPlan& plan, const ir::ExtentValues& extents,
                                 const target::DeviceCapabilities& capabilities) {
  std::vector<StorageRequest> requests = listRequests(plan, extents);
  if (capacities_ && areSuitable(*capacities_, requests)) return false;
  int64_t peakBytes = computePeakLiveBytes(plan, extents);
  // A size that has changed is likely to change again, so the first assignment alone is exact.
  if (capacities_) {
    peakBytes += peakBytes / kHeadroomDivisor;
    for (StorageRequest& request : requests) {
      if (plan.deviceTensors[request.tensor].elementBytes.isDynamic())
        request.spec = addHeadroom(request.spec, capabilities);
    }
  }
  const AtlasLimits atlas{plan.screenTileSide, capabilities.maxTargets, capabilities.maxTextureSide};
  releaseStorage();
  assignment_ =
      planMemory(requests, plan.deviceTensors.size(), peakBytes, plan.usesAtlas ? std::optional(atlas) : std::nullopt);
  capacities_ = std::move(requests);
  return true;
}

StorageParts WorkingMemory::getStorage(size_t tensor) const {
  StorageParts parts;
  for (const int allocation : assignment_.allocationsByTensor[tensor]) parts.push_back(getAllStorage()[allocation]);
  return parts;
}

}  // namespace texelrt::runtime
