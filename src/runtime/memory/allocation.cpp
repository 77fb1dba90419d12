#include "runtime/memory/allocation.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/rounding.h"
#include "runtime/memory/texture_atlas.h"

namespace texelrt::runtime {

using texture::StorageSpec;

namespace {

StorageSpec getBoundingSpec(StorageSpec a, const StorageSpec& b) {
  a.width = std::max(a.width, b.width);
  a.height = std::max(a.height, b.height);
  a.layers = std::max(a.layers, b.layers);
  return a;
}

/// The steps during which an allocation is in use, as first → last.
using LiveIntervals = std::map<int, int>;

bool isFree(const LiveIntervals& intervals, Lifetime lifetime) {
  const auto next = intervals.upper_bound(lifetime.last);
  return next == intervals.begin() || std::prev(next)->second < lifetime.first;
}

// Greedy best fit. Each request takes the free allocation that must grow least; ties go to the smallest, or with
// `prefersLargest` to the largest. It gets a new allocation if the growth exceeds 4 / `growthPenalty` of its size.
void assignAllocations(std::span<const StorageRequest> requests, int growthPenalty, bool prefersLargest,
                       MemoryPlan& memory) {
  const size_t firstAllocation = memory.allocations.size();
  std::vector<LiveIntervals> intervals(firstAllocation);
  for (const StorageRequest& request : requests) {
    size_t best = memory.allocations.size();
    std::pair<int64_t, int64_t> bestCost{request.spec.getByteCount() * 4 / growthPenalty, 0};
    // The newest allocations are the nearest in size. Limiting the search keeps the time linear in very wide graphs.
    constexpr size_t kMaxSearchedAllocations = 128;
    for (size_t i =
             std::max(memory.allocations.size(), firstAllocation + kMaxSearchedAllocations) - kMaxSearchedAllocations;
         i < memory.allocations.size(); ++i) {
      const StorageSpec& allocation = memory.allocations[i];
      if (allocation.kind != request.spec.kind || allocation.format != request.spec.format) continue;
      const std::pair cost{getBoundingSpec(allocation, request.spec).getByteCount() - allocation.getByteCount(),
                           prefersLargest ? -allocation.getByteCount() : allocation.getByteCount()};
      if (cost < bestCost && isFree(intervals[i], request.lifetime)) std::tie(best, bestCost) = std::pair(i, cost);
    }
    if (best == memory.allocations.size()) {
      memory.allocations.push_back(request.spec);
      intervals.emplace_back();
    }
    memory.allocations[best] = getBoundingSpec(memory.allocations[best], request.spec);
    intervals[best][request.lifetime.first] = request.lifetime.last;
    memory.allocationsByTensor[request.tensor][request.part] = static_cast<int>(best);
  }
}

int64_t getTotalBytes(const MemoryPlan& memory) {
  int64_t total = 0;
  for (const StorageSpec& allocation : memory.allocations) total += allocation.getByteCount();
  return total;
}

// Textures grow in three dimensions and no single greedy rule suits every model, so keep the best of several.
MemoryPlan allocateSeparately(std::span<const StorageRequest> requests, const MemoryPlan& memory) {
  std::optional<MemoryPlan> best;
  for (const auto& [growthPenalty, prefersLargest] :
       {std::pair{4, false}, {2, false}, {8, false}, {16, false}, {4, true}}) {
    MemoryPlan candidate = memory;
    assignAllocations(requests, growthPenalty, prefersLargest, candidate);
    if (!best || getTotalBytes(candidate) < getTotalBytes(*best)) best = std::move(candidate);
  }
  return std::move(*best);
}

// Orders the large requests by their distance in time from the largest, so that a chain of them ping-pongs between two
// allocations. Ordered by size alone, a chain may be coloured from two points with opposite parity, and need a third.
std::vector<StorageRequest> sortOutwardFromLargest(std::vector<StorageRequest> bySize) {
  const StorageRequest largest = bySize.front();
  const auto firstSmall = std::ranges::find_if(bySize, [&](const StorageRequest& request) {
    return 2 * request.spec.getByteCount() < largest.spec.getByteCount();
  });
  std::ranges::stable_sort(bySize.begin(), firstSmall, {}, [&](const StorageRequest& request) {
    return std::abs(request.lifetime.first - largest.lifetime.first);
  });
  return bySize;
}

// Packs requests into one texture atlas as wide as the largest request, except those that would waste more than
// `maxWasteBytes` there.
std::optional<MemoryPlan> allocateWithAtlas(std::span<const StorageRequest> requests, int64_t maxWasteBytes,
                                            const AtlasLimits& limits, MemoryPlan memory) {
  const int64_t screenTile = limits.screenTileSide;
  StorageSpec allocation = requests.front().spec;
  allocation.width = std::max<int64_t>(std::bit_ceil<uint64_t>(allocation.width), screenTile);
  // Offsets keep quads aligned. A narrow draw is also balanced best across shader cores if its screen tiles are
  // aligned.
  const int64_t rowAlignment = allocation.width == screenTile ? screenTile : 2;
  allocation.layers = limits.layerCount;
  std::vector<StorageRequest> inAtlas;
  std::vector<StorageRequest> others;
  std::vector<AtlasRequest> atlasRequests;
  for (const StorageRequest& request : requests) {
    allocation.height = divideUp(request.spec.height, rowAlignment) * rowAlignment;
    const bool fits = allocation.canHold(request.spec) &&
                      allocation.getByteCount() - request.spec.getByteCount() * 5 / 4 <= maxWasteBytes;
    (fits ? inAtlas : others).push_back(request);
    if (fits)
      atlasRequests.push_back({allocation.height, 2 * request.spec.width <= allocation.width, request.lifetime});
  }
  const std::optional<AtlasLayout> atlas = packAtlas(atlasRequests, limits.maxSide);
  if (!atlas) return std::nullopt;
  allocation.height = atlas->height;
  memory.allocations.push_back(allocation);
  for (size_t i = 0; i < inAtlas.size(); ++i)
    memory.atlasOffsets[inAtlas[i].tensor] = {
        atlas->offsets[i].isRight ? static_cast<int32_t>(allocation.width / 2) : 0,
        static_cast<int32_t>(atlas->offsets[i].firstRow)};
  return allocateSeparately(others, memory);
}

}  // namespace

MemoryPlan planMemory(std::vector<StorageRequest> requests, size_t tensorCount, int64_t peakLiveBytes,
                      const std::optional<AtlasLimits>& atlas) {
  MemoryPlan memory{.allocationsByTensor = std::vector<std::vector<int>>(tensorCount),
                    .atlasOffsets = std::vector<texture::AtlasOffset>(tensorCount)};
  for (const StorageRequest& request : requests) memory.allocationsByTensor[request.tensor].push_back(0);
  std::ranges::stable_sort(requests, std::greater(),
                           [](const StorageRequest& request) { return request.spec.getByteCount(); });
  MemoryPlan best = allocateSeparately(requests, memory);
  constexpr int64_t kMinBudgetBytes = int64_t{1} << 20;
  constexpr int64_t kBudgetPercent = 145;  // Of the bytes that are live at once.
  const int64_t budgetBytes = std::max(peakLiveBytes * kBudgetPercent / 100, kMinBudgetBytes);
  if (getTotalBytes(best) > budgetBytes) {
    MemoryPlan candidate = allocateSeparately(sortOutwardFromLargest(requests), memory);
    if (getTotalBytes(candidate) < getTotalBytes(best)) best = std::move(candidate);
  }
  if (!atlas || requests.empty()) return best;
  // An atlas saves framebuffer switches, so use the largest one that keeps memory within `budgetBytes`.
  for (const int64_t maxWasteBytes : {budgetBytes, budgetBytes / 8, budgetBytes / 64}) {
    std::optional<MemoryPlan> candidate = allocateWithAtlas(requests, maxWasteBytes, *atlas, memory);
    if (candidate && getTotalBytes(*candidate) <= budgetBytes) return std::move(*candidate);
    if (candidate && getTotalBytes(*candidate) < getTotalBytes(best)) best = std::move(*candidate);
  }
  return best;
}

}  // namespace texelrt::runtime
