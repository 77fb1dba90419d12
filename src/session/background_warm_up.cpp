#include "session/background_warm_up.h"

#include "backends/fork_guard.h"
#include "base/interrupt.h"

namespace texelrt::session {

using runtime::BatchPacer;

BackgroundWarmUp::BackgroundWarmUp(Runner& runner, WarmUp warmUp)
    : device_(runner.getDevice().driver()), backend_(runner.getDevice().info().backend) {
  device::checkNotDisabledByFork(backend_);
  result_ = std::async(std::launch::async, [this, &runner, ownedWarmUp = std::move(warmUp)]() mutable {
    const WarmUp work = std::move(ownedWarmUp);
    const PrepareOptions options{[&](double fraction) { progress_ = fraction; }, [&] { return isCancelled_.load(); }};
    device::Device& device = *runner.getDevice().driver();
    if (device.usesCallerContext()) {
      // Planning and packing then hold no lock, so the caller's frames can run other sessions meanwhile.
      device::CallQueue::attachToThread(calls_);
      runWarmUp(runner, work, options, BatchPacer::Goal::Rendering);
    } else {
      const device::DeviceLock lock(device);
      runWarmUp(runner, work, options, BatchPacer::Goal::Cancellation);
    }
  });
}

bool BackgroundWarmUp::waitForThread(std::chrono::microseconds timeout) const {
  return result_.wait_for(timeout) == std::future_status::ready;
}

bool BackgroundWarmUp::advance(std::chrono::microseconds budget) {
  if (waitForThread({})) return true;
  device::checkNotDisabledByFork(backend_);
  if (const std::shared_ptr<device::Device> device = device_.lock()) calls_.runSlice(*device, budget);
  return waitForThread({});
}

void BackgroundWarmUp::waitUntilFinished() {
  constexpr std::chrono::milliseconds kSliceBudget{20};
  constexpr std::chrono::microseconds kPollingInterval{500};
  while (!advance(kSliceBudget) && !waitForThread(kPollingInterval)) pollInterrupt();
}

void BackgroundWarmUp::cancel() {
  isCancelled_ = true;
  // The child of a fork does not have the thread.
  if (device::isDisabledByFork(backend_)) return;
  calls_.cancel();
  result_.wait();
}

}  // namespace texelrt::session
