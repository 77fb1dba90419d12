// A model compiled under one tuning record, to be measured. Use and destroy it under a DeviceLock.
#pragma once

#include "session/runner.h"
#include "session/tuning/pass_profile.h"
#include "session/tuning/time_budget.h"

namespace texelrt::session {

/// What the trials of one search share.
struct TrialContext {
  Runner& session;
  const Inputs& inputs;
  TimeBudget budget;
  /// Trials share programs and weights, so each compiles only what it changes.
  runtime::Resources resources;
  // The slowest so far. Neither step can be interrupted, so one starts only if it is likely to end within the budget.
  double planningSeconds = 0;
  double firstPassSeconds = 0;  ///< Compiling one pass and running it.
};

/// Each function that runs the model throws BudgetExhausted rather than exceed the budget.
class Trial {
 public:
  /// Compiles, and runs once with poisoned memory.
  Trial(TrialContext& context, TuningRecord record);

  const TuningRecord& getRecord() const { return record_; }
  const std::vector<Tensor>& getOutputs() const { return outputs_; }
  Hash getPlanDigest() const { return planDigest_; }  ///< Equal for trials that run the same shaders.
  PassProfile& getProfile() { return profile_; }

  double measureMilliseconds();  ///< Of a warm run, from upload to readback.
  void measurePasses();          ///< Adds one run to the profile.

 private:
  void runFirst();
  double timeRun(RunReport* report);

  TrialContext& context_;
  TuningRecord record_;
  Runner runner_;
  std::vector<Tensor> outputs_;
  Hash planDigest_ = 0;
  PassProfile profile_;
  double runSeconds_ = 0;  ///< Of the latest warm run.
};

}  // namespace texelrt::session
