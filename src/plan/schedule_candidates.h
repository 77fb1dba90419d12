#pragma once

#include <string>
#include <vector>

namespace texelrt::plan {

/// What a tuner may choose for one contraction. Empty for other kernels, and unless the target asks for candidates.
struct ScheduleCandidates {
  /// Describes the contraction alone, in one line: it is the same in every process, and whatever its neighbours choose.
  std::string key;
  std::vector<std::string> names;  ///< The one in use, then the most promising others.
};

}  // namespace texelrt::plan
