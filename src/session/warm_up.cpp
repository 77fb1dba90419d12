#include "session/warm_up.h"

#include <cmath>

#include "base/interrupt.h"
#include "texelrt/io.h"

namespace texelrt::session {
namespace {

/// Nearly all of the time goes to the first launches of passes, so their number measures the progress.
class ProgressTracker {
 public:
  ProgressTracker(const runtime::BatchPacer& pacer, const std::function<void(double)>& onProgress)
      : pacer_(pacer), onProgress_(onProgress) {}

  /// The segments that follow are not known yet, so their number of passes is assumed.
  void startSegment(const plan::CompiledPlan& plan, double endOfRun) {
    passCount_ = plan.countPasses();
    firstPass_ = pacer_.getAdmittedPassCount();
    start_ = end_;
    const double share = static_cast<double>(passCount_) / static_cast<double>(passCount_ + kAssumedLaterPassCount);
    end_ = plan.isLastSegment ? endOfRun : std::lerp(start_, endOfRun, share);
  }

  void reportProgress() {
    const auto finishedCount = static_cast<double>(std::min(pacer_.getAdmittedPassCount() - firstPass_, passCount_));
    const double fraction = std::lerp(start_, end_, finishedCount / static_cast<double>(passCount_ + 1));
    if (fraction > reportedFraction_ && onProgress_) onProgress_(reportedFraction_ = fraction);
  }

 private:
  static constexpr int64_t kAssumedLaterPassCount = 200;

  const runtime::BatchPacer& pacer_;
  const std::function<void(double)>& onProgress_;
  int64_t passCount_ = 0;
  int64_t firstPass_ = 0;
  double start_ = 0;
  double end_ = 0;
  double reportedFraction_ = -1;
};

}  // namespace

WarmUp makeWarmUp(const Runner& runner, ShapeRanges shapes) {
  checkShapeRanges(shapes, runner.getModel().graph());
  shapes.insert(runner.getShapeRanges().begin(), runner.getShapeRanges().end());
  WarmUp warmUp{.request = runner.getAllOutputs()};
  std::map<std::string, Shape> smallest;
  std::map<std::string, Shape> largest;
  for (const auto& [name, shape] : shapes) {
    for (const SizeRange& range : shape) {
      smallest[name].push_back(range.min);
      largest[name].push_back(range.max);
    }
    if (smallest[name] != largest[name]) warmUp.ranges[name] = shape;
  }
  // The largest sizes are last, so that their memory stays allocated.
  if (smallest != largest) warmUp.runs.push_back(randomInputs(runner.getModel(), smallest));
  warmUp.runs.push_back(randomInputs(runner.getModel(), largest));
  return warmUp;
}

WarmUp makeWarmUp(const Runner& runner, Inputs inputs, OutputRequest request) {
  for (auto& [name, input] : inputs) {
    if (auto* tensor = std::get_if<Tensor>(&input)) *tensor = tensor->clone();
  }
  if (request.toHost.empty() && request.onDevice.empty() && request.toTextures.empty())
    request = runner.getAllOutputs();
  request.allocateHostOutput = nullptr;
  return {{std::move(inputs)}, std::move(request)};
}

void runWarmUp(Runner& runner, const WarmUp& warmUp, const PrepareOptions& options, runtime::BatchPacer::Goal goal) {
  runtime::BatchPacer pacer(goal);
  ProgressTracker tracker(pacer, options.onProgress);
  const InterruptScope scope([&] {
    tracker.reportProgress();
    return options.shouldCancel && options.shouldCancel();
  });
  runner.addShapeRanges(warmUp.ranges);
  for (const Inputs& inputs : warmUp.runs) {
    // A second run finds most programs compiled.
    const double endOfRun = &inputs == &warmUp.runs.back() ? 1 : 0.9;
    runner.run(
        inputs, warmUp.request, nullptr,
        {.onPlan = [&](const plan::CompiledPlan& plan) { tracker.startSegment(plan, endOfRun); }, .pacer = &pacer});
  }
  runner.getDevice().driver()->waitUntilIdle();
  if (options.onProgress) options.onProgress(1);
}

}  // namespace texelrt::session
