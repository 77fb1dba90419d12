// A thread with a FIFO task queue.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "backends/gl/spin_wait.h"

namespace texelrt::gl {

/// Keeping a context current on a worker avoids a costly eglMakeCurrent per run, supports callers on any thread, and
/// leaves the caller's current context unchanged. Callers must be serialized.
class Worker {
 public:
  Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();  ///< Runs all posted tasks first.

  void post(std::function<void()> task);         ///< `task` must not throw.
  void call(const std::function<void()>& task);  ///< Synchronous; rethrows what `task` throws.
  void waitUntilIdle();

  /// Makes the worker and its caller spin before they block. Waking a thread takes as long as many small passes.
  void enableSpinWait() { isSpinEnabled_ = true; }

 private:
  void runTaskLoop();
  std::chrono::milliseconds getSpinTimeout(std::chrono::milliseconds spinTimeout) const {
    return isSpinEnabled_ ? spinTimeout : spinTimeout.zero();
  }

  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;  ///< An empty function stops the thread.
  EventCounter postedCount_ = 0;
  EventCounter finishedCount_ = 0;
  std::atomic<bool> isSpinEnabled_ = false;
  std::thread thread_;
};

}  // namespace texelrt::gl
