// Memory planning, as a pure function: working tensors with disjoint lifetimes share storage.
#pragma once

#include <optional>
#include <vector>

#include "plan/lifetime.h"
#include "texture/storage.h"

namespace texelrt::runtime {

/// The storage that one part of a tensor needs.
struct StorageRequest {
  size_t tensor;
  size_t part;
  texture::StorageSpec spec;
  plan::Lifetime lifetime;
};

struct AtlasLimits {
  int64_t screenTileSide;
  int64_t layerCount;
  int64_t maxSide;
};

struct MemoryPlan {
  std::vector<texture::StorageSpec> allocations;
  std::vector<std::vector<int>> allocationsByTensor;  ///< One for each part of a working tensor.
  std::vector<texture::AtlasOffset> atlasOffsets;     ///< Of each tensor in its storage.
};

/// `requests` lists each tensor's parts in order. `peakLiveBytes` bounds what an atlas may waste.
MemoryPlan planMemory(std::vector<StorageRequest> requests, size_t tensorCount, int64_t peakLiveBytes,
                      const std::optional<AtlasLimits>& atlas);

}  // namespace texelrt::runtime
