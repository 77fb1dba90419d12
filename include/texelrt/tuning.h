// The options and the result of Session::tune.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace texelrt {
#pragma GCC visibility push(default)

struct TuneProgress {
  double elapsedSeconds = 0;
  std::string activity;  ///< Such as "timing the rules of profile 'desktop'".
};

struct TuneOptions {
  double seconds = 60;  ///< The time budget, including compilation.
  /// Called before each step. An exception from it ends tuning, and what has been recorded until then stays.
  std::function<void(const TuneProgress&)> onProgress{};
};

struct TuneResult {
  /// The median time of a run without and with the record. Absent if the budget ended before the first measurement.
  std::optional<double> untunedMilliseconds{};
  std::optional<double> tunedMilliseconds{};
  std::string profile{};    ///< The GPU profile whose schedule rules the model now follows.
  int tunedPassCount = 0;   ///< Distinct contractions with a recorded schedule.
  int candidateCount = 0;   ///< Rule sets and schedules that were tried.
  int discardedCount = 0;   ///< Those that failed on the device or changed the result.
  bool isComplete = false;  ///< False if the budget ended before the search did.
  double elapsedSeconds = 0;
};

#pragma GCC visibility pop
}  // namespace texelrt
