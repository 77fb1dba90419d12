// The search behind Session::tune.
#pragma once

#include "session/runner.h"
#include "session/tuning/time_budget.h"

namespace texelrt::session {

/// Measures with the model, device and options of `runner`, and updates its records. Call it under a DeviceLock.
TuneResult tuneSchedules(Runner& runner, const Inputs& inputs, const TuneOptions& options,
                         const Clock& clock = readSteadyClock);

}  // namespace texelrt::session
