#include "backends/gl/worker.h"

#include <exception>
#include <utility>

namespace texelrt::gl {
namespace {

// The idle timeout is shorter because it is spent after every run, whereas a caller spins only during a run.
constexpr std::chrono::milliseconds kCallerSpinTimeout{10};
constexpr std::chrono::milliseconds kIdleSpinTimeout{2};

}  // namespace

Worker::Worker() : thread_([this] { runTaskLoop(); }) {}

Worker::~Worker() {
  post(nullptr);
  thread_.join();
}

void Worker::post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  // Incremented after unlocking, so that the spinning worker does not block on the mutex.
  incrementAndNotify(postedCount_);
}

void Worker::call(const std::function<void()>& task) {
  std::exception_ptr error;
  post([&] {
    try {
      task();
    } catch (...) {
      error = std::current_exception();
    }
  });
  waitUntilIdle();
  if (error) std::rethrow_exception(error);
}

void Worker::waitUntilIdle() { waitUntilReached(finishedCount_, postedCount_, getSpinTimeout(kCallerSpinTimeout)); }

void Worker::runTaskLoop() {
  while (true) {
    waitUntilReached(postedCount_, finishedCount_ + 1, getSpinTimeout(kIdleSpinTimeout));
    std::function<void()> task;
    {
      const std::lock_guard lock(mutex_);
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    if (!task) return;
    std::exchange(task, nullptr)();
    incrementAndNotify(finishedCount_);
  }
}

}  // namespace texelrt::gl
