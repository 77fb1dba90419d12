#include "runtime/batch_pacer.h"

#include "base/interrupt.h"

namespace texelrt::runtime {
namespace {

constexpr int64_t kInitialWork = 500'000'000;
constexpr int64_t kWorkPerFrame = 50'000'000;
constexpr int64_t kMaxWork = int64_t{1} << 50;
constexpr std::chrono::milliseconds kMinBatchDuration{100};
constexpr std::chrono::milliseconds kMaxBatchDuration{400};

}  // namespace

BatchPacer::BatchPacer(Goal goal) : goal_(goal), maxWork_(goal == Goal::Rendering ? kWorkPerFrame : kInitialWork) {}

bool BatchPacer::admitPass(int64_t work, bool isFirstLaunch) {
  if (queuedWork_ == 0) {
    batchStart_ = std::chrono::steady_clock::now();
    hasFirstLaunch_ = isFirstLaunch;
  } else if (isFirstLaunch || queuedWork_ + work > maxWork_) {
    return false;
  }
  queuedWork_ += std::max<int64_t>(work, 1);
  ++admittedPassCount_;
  return true;
}

void BatchPacer::waitForBatch(device::Device& device) {
  device.waitUntilIdle();
  const auto duration = std::chrono::steady_clock::now() - batchStart_;
  if (goal_ == Goal::Cancellation && duration < kMinBatchDuration)
    maxWork_ = std::clamp(2 * queuedWork_, maxWork_, kMaxWork);
  if (goal_ == Goal::Cancellation && duration > kMaxBatchDuration && !hasFirstLaunch_)
    maxWork_ = std::min(maxWork_, queuedWork_ / 2);
  queuedWork_ = 0;
  pollInterrupt();
}

}  // namespace texelrt::runtime
