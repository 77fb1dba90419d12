#include "backends/call_queue.h"

#include <utility>

#include "backends/device.h"
#include "base/interrupt.h"

namespace texelrt::device {
namespace {

thread_local CallQueue* currentQueue = nullptr;

}  // namespace

void CallQueue::attachToThread(CallQueue& queue) { currentQueue = &queue; }
CallQueue* CallQueue::getCurrent() { return currentQueue; }

// A call runs with the mutex held, so it is never abandoned halfway.
void CallQueue::waitUntil(const std::function<bool()>& isDone) {
  std::unique_lock lock(mutex_);
  pendingCall_ = &isDone;
  changed_.notify_all();
  changed_.wait(lock, [&] { return pendingCall_ == nullptr || isCancelled_; });
  if (std::exchange(pendingCall_, nullptr) != nullptr) throw Interrupted();
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void CallQueue::runSlice(Device& device, std::chrono::microseconds budget) {
  using Clock = std::chrono::steady_clock;
  // Most calls follow each other within this time. A longer pause means that the background thread is computing.
  constexpr std::chrono::microseconds kNextCallTimeout{500};
  const Clock::time_point deadline = Clock::now() + budget;
  const auto hasCall = [&] { return pendingCall_ != nullptr && !isCancelled_; };
  if (const std::scoped_lock lock(mutex_); !hasCall()) return;
  const DeviceLock deviceLock(device);
  std::unique_lock lock(mutex_);
  for (bool isReady = hasCall(); isReady;) {
    try {
      if (!(*pendingCall_)()) return;
    } catch (...) {
      error_ = std::current_exception();
    }
    pendingCall_ = nullptr;
    changed_.notify_all();
    isReady = changed_.wait_until(lock, std::min(deadline, Clock::now() + kNextCallTimeout), hasCall) &&
              Clock::now() < deadline;
  }
}

void CallQueue::cancel() {
  const std::scoped_lock lock(mutex_);
  isCancelled_ = true;
  changed_.notify_all();
}

}  // namespace texelrt::device
