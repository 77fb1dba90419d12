#include "session/tuning/trial.h"

#include "session/tuning/pass_search.h"

namespace texelrt::session {
namespace {

constexpr uint32_t kSeed = 1;  // Random operators must give every trial the same values.

target::Target makeTrialTarget(TrialContext& context, const TuningRecord& record) {
  target::Target target = context.session.getRecords().makeTarget(record);
  target.reportedCandidateCount = PassSearch::kMaxAttemptsPerKey + 1;
  return target;
}

// A driver may compile the programs of a batch in parallel, but a batch cannot be abandoned. So batches grow while the
// budget has ample time for them, and shrink to one pass towards its end.
size_t chooseBatchSize(size_t previousSize, const TrialContext& context) {
  constexpr size_t kMaxBatchSize = 32;
  constexpr double kMinAssumedPassSeconds = 1;  // The passes so far may all have come from the program cache.
  const double affordable =
      context.budget.getRemainingSeconds() / std::max(2 * context.firstPassSeconds, kMinAssumedPassSeconds);
  return static_cast<size_t>(
      std::clamp(affordable, 1.0, static_cast<double>(std::clamp<size_t>(2 * previousSize, 1, kMaxBatchSize))));
}

}  // namespace

Trial::Trial(TrialContext& context, TuningRecord record)
    : context_(context),
      record_(std::move(record)),
      runner_(context.session.getModel(), context.session.getDevice(), makeTrialTarget(context, record_),
              context.resources.shareCaches()) {
  runFirst();
}

void Trial::runFirst() {
  const TimeBudget& budget = context_.budget;
  budget.requireSeconds(context_.planningSeconds);
  RunReport report;
  double stepStart = budget.getElapsedSeconds();
  size_t batchSize = 0;
  size_t finishedPassCount = 0;
  const auto startBatch = [&] {
    const double now = budget.getElapsedSeconds();
    const double seconds = now - std::exchange(stepStart, now);
    const size_t passCount = report.passes.size() - std::exchange(finishedPassCount, report.passes.size());
    double& slowest = batchSize == 0 ? context_.planningSeconds : context_.firstPassSeconds;
    slowest = std::max(slowest, seconds / static_cast<double>(std::max<size_t>(passCount, 1)));
    budget.requireSeconds(context_.firstPassSeconds);
    return batchSize = chooseBatchSize(batchSize, context_);
  };
  // With a report, the device finishes each batch before the next one starts.
  const RunControls controls{
      .seed = kSeed, .poisonMemory = true, .getBatchSize = startBatch, .onPlan = [&](const plan::CompiledPlan& plan) {
        profile_.addSegment(plan);
      }};
  outputs_ = runner_.run(context_.inputs, runner_.getAllOutputs(), &report, controls).onHost;
  for (const PassReport& pass : report.passes) planDigest_ = combineHash(planDigest_, hashText(pass.source));
}

double Trial::timeRun(RunReport* report) {
  context_.budget.requireSeconds(runSeconds_);
  const double start = context_.budget.getElapsedSeconds();
  runner_.run(context_.inputs, runner_.getAllOutputs(), report, {.seed = kSeed});
  return runSeconds_ = context_.budget.getElapsedSeconds() - start;
}

double Trial::measureMilliseconds() {
  // A short run is repeated, since the first finds another trial's data in the GPU's caches.
  constexpr double kShortRunSeconds = 0.02;
  constexpr int kShortRunCount = 3;
  double seconds = timeRun(nullptr);
  for (int count = 1; count < kShortRunCount && seconds < kShortRunSeconds; ++count)
    seconds = std::min(seconds, timeRun(nullptr));
  return 1e3 * seconds;
}

void Trial::measurePasses() {
  RunReport report;
  timeRun(&report);
  profile_.addTimes(report);
}

}  // namespace texelrt::session
