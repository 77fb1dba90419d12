// The search has two stages: whole rule sets from the profile table, then the candidates of single contractions. In
// both, a challenger replaces the incumbent only if it gives the untuned outputs and its whole run is measurably
// faster.
#include "session/tuning/tuner.h"

#include <cmath>

#include "base/fail.h"
#include "session/tuning/paired_timing.h"
#include "session/tuning/pass_search.h"
#include "target/alternative_profiles.h"
#include "texelrt/difference.h"

namespace texelrt::session {
namespace {

using target::ScheduleChoices;

// The fraction of a run that a challenger must save. Other rules change every shader, so they must save more.
constexpr double kProfileMargin = 0.03;
constexpr double kPassMargin = 0.01;

/// Schedules differ in the order of their sums. The norm is used because that alters an element near zero arbitrarily.
Tolerance chooseTolerance(const Tensor& expected, const target::Target& target) {
  if (target.fp16 || expected.type() == DataType::Float16) return {.relativeL2 = 1e-2};
  return {.relativeL2 = target.fastMath ? 1e-3 : 1e-4};
}

bool isAllNaN(const Tensor& tensor) {
  const Tensor floats = tensor.cast(DataType::Float32);
  return floats.size() > 0 && std::ranges::all_of(floats.data<float>(), [](float value) { return std::isnan(value); });
}

class Tuner {
 public:
  Tuner(Runner& runner, const Inputs& inputs, const TuneOptions& options, const Clock& clock)
      : options_(options),
        records_(runner.getRecords()),
        driver_(*runner.getDevice().driver()),
        feeds_(checkFeeds(runner.getModel().graph(), inputs, driver_)),
        context_{runner, inputs, TimeBudget(clock, options.seconds),
                 runtime::Resources(driver_, runtime::Resources::Compilation::Deferred)},
        budget_(context_.budget),
        untunedTarget_(records_.makeTarget({})),
        saved_(records_.loadRecord(feeds_)) {}

  TuneResult tune() && {
    runUntilBudgetEnds([&] {
      measureUntuned();
      resumeFromRecord();
      const bool triedAllProfiles = searchProfiles();
      searchPasses();
      result_.isComplete = triedAllProfiles;
    });
    budget_.reserveSeconds(0);
    if (incumbent_ != untuned_) runUntilBudgetEnds([&] { compareWithUntuned(incumbent_); });
    result_.profile = records_.getProfileName(saved_);
    result_.tunedPassCount = static_cast<int>(saved_.choices.size());
    result_.elapsedSeconds = budget_.getElapsedSeconds();
    return result_;
  }

 private:
  using TrialPointer = std::shared_ptr<Trial>;

  static void runUntilBudgetEnds(const std::function<void()>& work) {
    try {
      work();
    } catch (const BudgetExhausted&) {
      return;
    }
  }

  void reportProgress(std::string activity) const {
    if (options_.onProgress) options_.onProgress({budget_.getElapsedSeconds(), std::move(activity)});
  }

  /// Saves at once, so that an interrupted search keeps what it has found.
  void setIncumbent(TrialPointer trial) {
    incumbent_ = std::move(trial);
    if (incumbent_->getRecord() == saved_) return;
    records_.saveRecord(feeds_, incumbent_->getRecord());
    saved_ = incumbent_->getRecord();
    context_.session.discardPlans();
  }

  /// Null if the plan fails, or its outputs differ from the untuned ones.
  TrialPointer buildTrial(const TuningRecord& record) {
    try {
      auto trial = std::make_shared<Trial>(context_, record);
      const auto matches = [&](const Tensor& actual, const Tensor& expected) {
        return measureDifference(actual, expected, chooseTolerance(expected, untunedTarget_)).match;
      };
      return std::ranges::equal(trial->getOutputs(), untuned_->getOutputs(), matches) ? trial : nullptr;
    } catch (const Error&) {
      // If the device itself is lost, this ends the search with its error.
      untuned_->measureMilliseconds();
      return nullptr;
    }
  }

  /// Makes `trial` the incumbent if it is faster by `margin`.
  PairedTimes challengeIncumbent(const TrialPointer& trial, double margin) {
    PairedTimes times = timeRuns(*trial, *incumbent_, margin, budget_);
    if (times.isChallengerFaster(margin)) {
      *result_.tunedMilliseconds *= times.computeMedianRatio();
      setIncumbent(trial);
    }
    return times;
  }

  void measureUntuned() {
    reportProgress("compiling the untuned model");
    incumbent_ = untuned_ = std::make_shared<Trial>(context_, TuningRecord{});
    if (std::ranges::all_of(untuned_->getOutputs(), isAllNaN))
      failInvalid("every output is NaN for these inputs, so the results of candidates cannot be checked");
    constexpr size_t kMaxSampleCount = 15;
    const double end = budget_.getElapsedSeconds() + 0.02 * options_.seconds;
    std::vector<double> samples;
    do {
      samples.push_back(untuned_->measureMilliseconds());
      result_.untunedMilliseconds = computeMedian(samples);
      if (saved_ == TuningRecord{}) result_.tunedMilliseconds = result_.untunedMilliseconds;
    } while (samples.size() < kMaxSampleCount && budget_.getElapsedSeconds() < end);
    // For the last comparison: six pairs of runs, or a second of short ones.
    budget_.reserveSeconds(std::min(std::max(12e-3 * *result_.untunedMilliseconds, 1.0), 0.15 * options_.seconds));
  }

  /// Makes `trial` the incumbent, unless it proves no faster than the untuned plan.
  void compareWithUntuned(TrialPointer trial) {
    reportProgress("timing the tuned model against the untuned one");
    const PairedTimes times = timeRuns(*trial, *untuned_, 0, budget_);
    const bool isRefuted = times.isChallengerRefuted();
    result_.untunedMilliseconds = computeMedian(times.incumbent);
    result_.tunedMilliseconds = isRefuted ? result_.untunedMilliseconds : computeMedian(times.challenger);
    setIncumbent(isRefuted ? untuned_ : std::move(trial));
  }

  void resumeFromRecord() {
    if (saved_ == TuningRecord{}) return;
    reportProgress("compiling the recorded schedules");
    if (TrialPointer trial = buildTrial(saved_)) return compareWithUntuned(std::move(trial));
    ++result_.candidateCount;
    ++result_.discardedCount;
    result_.tunedMilliseconds = result_.untunedMilliseconds;
    setIncumbent(untuned_);
  }

  /// Returns false if it left a rule set untried, to keep time for the contractions.
  bool searchProfiles() {
    constexpr double kBudgetShare = 0.6;
    constexpr double kPruningRatio = 1.3;
    std::set<Hash> planDigests{untuned_->getPlanDigest()};
    const std::set<std::string> knownNames{records_.getProfileName({}), records_.getProfileName(saved_)};
    int minScale = 0;
    int maxScale = std::numeric_limits<int>::max();
    std::optional<double> slowestSeconds;
    for (const target::GpuProfile* profile : target::listAlternativeProfiles(driver_.getProfile())) {
      const std::string name(profile->name);
      const int scale = target::getShaderScale(*profile);
      if (knownNames.contains(name) || scale < minScale || scale > maxScale) continue;
      const double start = budget_.getElapsedSeconds();
      if (slowestSeconds && start + *slowestSeconds > kBudgetShare * options_.seconds) return false;

      reportProgress(fmt::format("timing the rules of profile '{}'", name));
      const TrialPointer trial = buildTrial({.profile = name});
      if (trial && !planDigests.insert(trial->getPlanDigest()).second) continue;
      ++result_.candidateCount;
      if (!trial) {
        ++result_.discardedCount;
      } else if (challengeIncumbent(trial, kProfileMargin).computeMedianRatio() > kPruningRatio) {
        // Rules that are at least as far from the incumbent's, in the same direction, are unlikely to do better.
        const int incumbentScale = target::getShaderScale(target::findProfile(records_.getProfileName(saved_)));
        if (scale < incumbentScale) minScale = scale + 1;
        if (scale > incumbentScale) maxScale = scale - 1;
      }
      slowestSeconds = std::max(slowestSeconds.value_or(0), budget_.getElapsedSeconds() - start);
    }
    return true;
  }

  TuningRecord applyChanges(const ScheduleChoices& changes) const {
    TuningRecord record = incumbent_->getRecord();
    for (const auto& [key, candidate] : changes) record.choices[key] = candidate;
    return record;
  }

  /// A plan that is discarded is bisected, so that one faulty candidate does not take the others with it.
  void measureChanges(const ScheduleChoices& changes) {
    reportProgress(fmt::format("timing other schedules for {} of {} contractions", changes.size(),
                               incumbent_->getProfile().getGroups().size()));
    if (const TrialPointer trial = buildTrial(applyChanges(changes))) {
      timePasses(*trial, *incumbent_, budget_);
      search_.collectWinners(changes, incumbent_->getProfile(), trial->getProfile());
      result_.candidateCount += static_cast<int>(changes.size());
    } else if (changes.size() == 1) {
      ++result_.candidateCount;
      ++result_.discardedCount;
    } else {
      const auto middle = std::next(changes.begin(), std::ssize(changes) / 2);
      measureChanges({changes.begin(), middle});
      measureChanges({middle, changes.end()});
    }
  }

  /// Winners from different plans may interfere with each other. If so, the better half gets a second attempt.
  void confirmWinners() {
    auto winners = search_.takeWinners();
    for (int attempt = 0; attempt < 2 && !winners.empty(); ++attempt, winners.resize(winners.size() / 2)) {
      reportProgress(fmt::format("confirming faster schedules for {} contractions", winners.size()));
      const TrialPointer trial = buildTrial(applyChanges({winners.begin(), winners.end()}));
      if (trial && challengeIncumbent(trial, kPassMargin).isChallengerFaster(kPassMargin)) return profileIncumbent();
    }
  }

  void profileIncumbent() {
    for (int count = 0; count < 2; ++count) incumbent_->measurePasses();
  }

  void searchPasses() {
    // Winners accumulate until their sum stands out from the noise of a whole run, or the budget is about to end.
    constexpr double kMinSavedShare = 3 * kPassMargin;
    constexpr double kRoundsBeforeEnd = 2.5;
    profileIncumbent();
    for (;;) {
      const double start = budget_.getElapsedSeconds();
      const ScheduleChoices changes = search_.selectChanges(incumbent_->getProfile());
      if (changes.empty()) return confirmWinners();
      measureChanges(changes);
      const double savedShare = search_.sumSavedMilliseconds() / incumbent_->getProfile().sumMilliseconds();
      const bool isNearEnd = budget_.getRemainingSeconds() < kRoundsBeforeEnd * (budget_.getElapsedSeconds() - start);
      if (savedShare >= (isNearEnd ? kPassMargin : kMinSavedShare)) confirmWinners();
    }
  }

  const TuneOptions& options_;
  RecordStore& records_;
  device::Device& driver_;
  std::vector<Feed> feeds_;
  TrialContext context_;
  TimeBudget& budget_;
  target::Target untunedTarget_;
  TuningRecord saved_;  ///< As it is on disk.
  TrialPointer untuned_;
  TrialPointer incumbent_;
  PassSearch search_;
  TuneResult result_;
};

}  // namespace

TuneResult tuneSchedules(Runner& runner, const Inputs& inputs, const TuneOptions& options, const Clock& clock) {
  if (!std::isfinite(options.seconds) || options.seconds <= 0)
    failInvalid("the time budget is {} seconds, but must be finite and greater than 0", options.seconds);
  if (runner.getDevice().info().backend == Backend::Cpu) failInvalid("the cpu backend has no schedules to tune");
  runner.getRecords().requireWritable();
  runner.discardPlans();  // Another process may have recorded something since they were compiled.
  return Tuner(runner, inputs, options, clock).tune();
}

}  // namespace texelrt::session
