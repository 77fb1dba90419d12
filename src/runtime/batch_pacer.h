// Bounds the work that is queued on a device, which cannot be cancelled, so that an interrupt takes effect soon.
#pragma once

#include <chrono>

#include "backends/device.h"

namespace texelrt::runtime {

/// Work is counted as operations plus bytes accessed.
class BatchPacer {
 public:
  enum class Goal : uint8_t {
    Cancellation,  ///< The bound adapts to the device's speed, so that a short run is never split.
    Rendering,     ///< The bound is a small part of a frame.
  };
  explicit BatchPacer(Goal goal);

  void startRun() { queuedWork_ = 0; }
  /// Adds a pass to the queued work, unless that would exceed the bound. A driver may compile a program at its first
  /// launch, so that is a batch of its own.
  bool admitPass(int64_t work, bool isFirstLaunch);
  /// Waits for the passes that were admitted, which the caller has run, and polls for an interrupt.
  void waitForBatch(device::Device& device);
  int64_t getAdmittedPassCount() const { return admittedPassCount_; }

 private:
  Goal goal_;
  int64_t maxWork_;
  int64_t queuedWork_ = 0;
  bool hasFirstLaunch_ = false;
  int64_t admittedPassCount_ = 0;
  std::chrono::steady_clock::time_point batchStart_;
};

}  // namespace texelrt::runtime
