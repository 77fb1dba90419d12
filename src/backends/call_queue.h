// Carries a background thread's device calls to the thread on which an adopted context is current.
#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>

namespace texelrt::device {

class Device;

class CallQueue {
 public:
  /// Makes `queue` the current queue of the calling thread, for the rest of that thread's life.
  static void attachToThread(CallQueue& queue);
  /// Null unless this is a background thread. A device passes each of its calls to this queue.
  static CallQueue* getCurrent();

  // For the background thread. Each waits for the call, and throws what it throws, or Interrupted after `cancel`.
  template <class Call>
  auto invoke(const Call& call) {
    if constexpr (std::is_void_v<decltype(call())>) {
      waitUntil([&] { return call(), true; });
    } else {
      std::optional<decltype(call())> result;
      invoke([&] { result.emplace(call()); });
      return *std::move(result);
    }
  }
  /// Calls `isDone` once in each slice, until it returns true.
  void waitUntil(const std::function<bool()>& isDone);

  /// Runs queued calls under a lock of `device` until none is ready, or until `budget` has passed.
  void runSlice(Device& device, std::chrono::microseconds budget);
  void cancel();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<bool()>* pendingCall_ = nullptr;
  std::exception_ptr error_;
  bool isCancelled_ = false;
};

}  // namespace texelrt::device
