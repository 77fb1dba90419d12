#pragma once

#include <cstdint>

namespace texelrt::plan {

/// What the loops of a contraction execute in one pass; see PassReport.
struct LoopWork {
  int64_t multiplyAdds = 0;
  int64_t texelLoads = 0;
  bool isDense = false;
};

}  // namespace texelrt::plan
