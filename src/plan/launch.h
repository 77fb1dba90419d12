#pragma once

#include <cstdint>
#include <vector>

namespace texelrt::plan {

/// One draw or dispatch.
struct Launch {
  int firstLayer = 0;  ///< Render target i is this layer + i.
  int y = 0;           ///< A draw covers columns [0, width) of rows [y, y + height).
  int width = 1;       ///< A dispatch has width × height workgroups.
  int height = 1;
  int64_t blockOffset = 0;  ///< In bytes: the start of the range that is bound to the uniform block.
  std::vector<int32_t> parameters{};
  bool flushAfter = false;  ///< Submits the work so far, so that no batch runs long enough to trip a watchdog.

  bool operator==(const Launch&) const = default;
};

}  // namespace texelrt::plan
