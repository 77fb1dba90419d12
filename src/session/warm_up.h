// Preparing a session. A driver may compile at a program's first launch, and a plan may depend on computed values, so
// preparing is running the model and discarding its outputs.
#pragma once

#include "session/runner.h"

namespace texelrt::session {

struct WarmUp {
  std::vector<Inputs> runs;
  OutputRequest request;
  ShapeRanges ranges{};  ///< For the schedules.
};

/// Random inputs with the smallest and with the largest sizes of `shapes`, or else of the session's options.
WarmUp makeWarmUp(const Runner& runner, ShapeRanges shapes);
/// Copies the tensors of `inputs`. An empty `request` stands for every output on the host.
WarmUp makeWarmUp(const Runner& runner, Inputs inputs, OutputRequest request);

/// Throws Interrupted if `options.shouldCancel` says so.
void runWarmUp(Runner& runner, const WarmUp& warmUp, const PrepareOptions& options, runtime::BatchPacer::Goal goal);

}  // namespace texelrt::session
