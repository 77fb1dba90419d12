#include "runtime/memory/texture_atlas.h"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <map>
#include <numeric>
#include <set>

namespace texelrt::runtime {
namespace {

class RowAllocator {
 public:
  explicit RowAllocator(int64_t height)
      : allocated_{{-1, {0, kNeverReleased}}, {height, {height, kNeverReleased}}}, freeRanges_{{height, 0}} {}

  // Best fit. The range adjoins the longer-lived neighbour, so that free ranges coalesce when the other is released.
  std::optional<int64_t> allocateRows(int64_t rows, int lastStep) {
    const auto freeRange = freeRanges_.lower_bound({rows, 0});
    if (freeRange == freeRanges_.end()) return std::nullopt;
    const auto [size, start] = freeRanges_.extract(freeRange).value();
    const auto above = allocated_.find(start + size);
    const bool atBottom = std::prev(above)->second.lastStep >= above->second.lastStep;
    const int64_t first = atBottom ? start : start + size - rows;
    if (size > rows) freeRanges_.emplace(size - rows, atBottom ? start + rows : start);
    allocated_[first] = {first + rows, lastStep};
    return first;
  }

  void releaseRows(int64_t first) {
    const auto released = allocated_.find(first);
    const int64_t start = std::prev(released)->second.end;
    const int64_t end = std::next(released)->first;
    freeRanges_.erase({first - start, start});
    freeRanges_.erase({end - released->second.end, released->second.end});
    freeRanges_.emplace(end - start, start);
    allocated_.erase(released);
  }

 private:
  static constexpr int kNeverReleased = std::numeric_limits<int>::max();
  struct Allocation {
    int64_t end;
    int lastStep;
  };

  std::map<int64_t, Allocation> allocated_;           ///< By first row, between two sentinels.
  std::set<std::pair<int64_t, int64_t>> freeRanges_;  ///< Size and first row.
};

/// A full-width range of rows, holding one wide request or narrow ones side by side.
struct Shelf {
  int64_t rows;
  Lifetime lifetime;
};

/// The allocation or release of a shelf.
struct Event {
  int step;
  bool isRelease;
  size_t shelf;
};

// Within one step, allocations precede releases.
std::vector<Event> listEvents(std::span<const Shelf> shelves) {
  std::vector<Event> events;
  for (size_t i = 0; i < shelves.size(); ++i) {
    events.push_back({shelves[i].lifetime.first, false, i});
    events.push_back({shelves[i].lifetime.last, true, i});
  }
  std::ranges::stable_sort(events, {}, [](const Event& event) { return std::pair(event.step, event.isRelease); });
  return events;
}

/// Each shelf's first row, or empty if they do not fit `height`. Running `backwards` in time fragments differently.
std::vector<int64_t> placeShelves(std::span<const Shelf> shelves, std::span<const Event> events, int64_t height,
                                  bool backwards) {
  std::vector<int64_t> firstRows(shelves.size());
  RowAllocator allocator(height);
  for (size_t i = 0; i < events.size(); ++i) {
    const Event& event = events[backwards ? events.size() - 1 - i : i];
    const Shelf& shelf = shelves[event.shelf];
    if (event.isRelease != backwards) {
      allocator.releaseRows(firstRows[event.shelf]);
      continue;
    }
    const std::optional<int64_t> first =
        allocator.allocateRows(shelf.rows, backwards ? -shelf.lifetime.first : shelf.lifetime.last);
    if (!first) return {};
    firstRows[event.shelf] = *first;
  }
  return firstRows;
}

struct ShelfSlot {
  size_t shelf;
  bool isRight;
};

// Each request gets a new shelf or, if it is narrow, the free half of a live shelf of similar height.
std::vector<ShelfSlot> assignShelves(std::span<const AtlasRequest> requests, std::vector<Shelf>& shelves) {
  struct SplitShelf {
    size_t shelf;
    std::array<int, 2> lastSteps;
  };
  // Limiting the search keeps the time linear in very wide graphs.
  constexpr size_t kMaxSplitShelves = 16;
  std::deque<SplitShelf> splitShelves;
  std::vector<size_t> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return requests[i].lifetime.first; });
  std::vector<ShelfSlot> slots(requests.size());
  for (const size_t i : order) {
    const AtlasRequest& request = requests[i];
    const Lifetime lifetime = request.lifetime;
    std::erase_if(splitShelves,
                  [&](const SplitShelf& split) { return std::ranges::max(split.lastSteps) < lifetime.first; });
    const auto found = std::ranges::find_if(splitShelves, [&](const SplitShelf& split) {
      const int64_t rows = shelves[split.shelf].rows;
      return request.isNarrow && std::ranges::min(split.lastSteps) < lifetime.first && request.rows <= rows &&
             2 * request.rows > rows;
    });
    if (found != splitShelves.end()) {
      slots[i] = {found->shelf, found->lastSteps[1] < lifetime.first};
      found->lastSteps.at(slots[i].isRight ? 1 : 0) = lifetime.last;
      shelves[found->shelf].lifetime.last = std::ranges::max(found->lastSteps);
      continue;
    }
    slots[i] = {shelves.size(), false};
    shelves.push_back({request.rows, lifetime});
    if (request.isNarrow) splitShelves.push_back({slots[i].shelf, {lifetime.last, -1}});
    if (splitShelves.size() > kMaxSplitShelves) splitShelves.pop_front();
  }
  return slots;
}

}  // namespace

std::optional<AtlasLayout> packAtlas(std::span<const AtlasRequest> requests, int64_t maxRows) {
  std::vector<Shelf> shelves;
  const std::vector<ShelfSlot> slots = assignShelves(requests, shelves);
  const std::vector<Event> events = listEvents(shelves);
  int64_t rowGranularity = 0;
  int64_t liveRows = 0;
  int64_t peakRows = 0;
  for (const Event& event : events) {
    const int64_t rows = shelves[event.shelf].rows;
    rowGranularity = std::gcd(rowGranularity, rows);
    peakRows = std::max(peakRows, liveRows += event.isRelease ? -rows : rows);
  }
  for (int64_t height = peakRows; rowGranularity > 0 && height <= maxRows;
       height += (height / 32 / rowGranularity + 1) * rowGranularity) {
    for (const bool backwards : {false, true}) {
      const std::vector<int64_t> firstRows = placeShelves(shelves, events, height, backwards);
      if (firstRows.empty()) continue;
      AtlasLayout atlas{{}, height};
      for (const ShelfSlot& slot : slots) atlas.offsets.push_back({firstRows[slot.shelf], slot.isRight});
      return atlas;
    }
  }
  return std::nullopt;
}

}  // namespace texelrt::runtime
