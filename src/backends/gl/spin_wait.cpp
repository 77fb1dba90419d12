#include "backends/gl/spin_wait.h"

#include <sched.h>

#include <array>
#include <thread>

namespace texelrt::gl {
namespace {

/// Counts the owning thread as a waiter on the core where it last ran.
class CoreRegistration {
 public:
  CoreRegistration() = default;
  CoreRegistration(const CoreRegistration&) = delete;
  CoreRegistration& operator=(const CoreRegistration&) = delete;
  ~CoreRegistration() { registerWith(nullptr); }

  bool isOnlyWaiterOnCore() {
    static std::array<std::atomic<int>, 1024> waiterCountByCore;
    registerWith(&waiterCountByCore.at(static_cast<size_t>(sched_getcpu()) % waiterCountByCore.size()));
    return *waiterCount_ == 1;
  }

 private:
  void registerWith(std::atomic<int>* waiterCount) {
    if (waiterCount == waiterCount_) return;
    if (waiterCount_ != nullptr) --*waiterCount_;
    waiterCount_ = waiterCount;
    if (waiterCount_ != nullptr) ++*waiterCount_;
  }

  std::atomic<int>* waiterCount_ = nullptr;
};

}  // namespace

void incrementAndNotify(EventCounter& counter) {
  ++counter;
  counter.notify_one();
}

void waitUntilReached(const EventCounter& counter, uint32_t targetValue, std::chrono::milliseconds spinTimeout) {
  using Clock = std::chrono::steady_clock;
  thread_local CoreRegistration registration;
  const Clock::time_point deadline = Clock::now() + spinTimeout;
  while (true) {
    const bool shouldSpin = spinTimeout.count() > 0 && registration.isOnlyWaiterOnCore() && Clock::now() < deadline;
    const uint32_t currentValue = counter;
    // The signed difference remains correct when the counter wraps around.
    if (static_cast<int32_t>(currentValue - targetValue) >= 0) return;
    if (shouldSpin) {
      std::this_thread::yield();
    } else {
      counter.wait(currentValue);
    }
  }
}

}  // namespace texelrt::gl
