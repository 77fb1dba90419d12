// Prepares a session on a thread of its own: what a Preparation refers to.
#pragma once

#include <atomic>
#include <future>

#include "backends/call_queue.h"
#include "session/warm_up.h"

namespace texelrt::session {

/// Until it has finished, no other thread may use `runner`. Call none of its functions under a DeviceLock.
class BackgroundWarmUp {
 public:
  BackgroundWarmUp(Runner& runner, WarmUp warmUp);
  BackgroundWarmUp(const BackgroundWarmUp&) = delete;
  BackgroundWarmUp& operator=(const BackgroundWarmUp&) = delete;
  ~BackgroundWarmUp() { cancel(); }

  /// Returns whether the thread has finished, with or without an error.
  bool advance(std::chrono::microseconds budget);
  void waitUntilFinished();  ///< Polls for interrupts.
  void cancel();             ///< Waits for the thread.
  double getProgress() const { return progress_; }
  void rethrowError() const { result_.get(); }

 private:
  bool waitForThread(std::chrono::microseconds timeout) const;

  std::weak_ptr<device::Device> device_;
  Backend backend_;
  device::CallQueue calls_;
  std::atomic<bool> isCancelled_ = false;
  std::atomic<double> progress_ = 0;
  std::shared_future<void> result_;
};

}  // namespace texelrt::session
