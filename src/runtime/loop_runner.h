// Executes the loops of a plan. Use and destroy it under a DeviceLock.
#pragma once

#include <map>

#include "runtime/batch_pacer.h"
#include "runtime/launches.h"
#include "runtime/transfer.h"
#include "texelrt/session.h"

namespace texelrt::runtime {

/// The prepared passes of loop bodies that later runs can reuse. The key is the index of the step, the part of its
/// output, and for each enclosing loop the index or, if that is all that the pass depends on, its parity.
using PreparedLoopPasses = std::map<std::vector<int64_t>, std::unique_ptr<device::PreparedPass>>;

/// Runs one loop with those nested in it.
class LoopRunner {
 public:
  /// What the Executable does for the steps of a body, as for any others.
  struct Callbacks {
    std::function<device::Pass(const plan::PassStep&, size_t part, std::vector<plan::Launch>)> makePass;
    std::function<void(size_t stepIndex)> runHostSideStep;
    std::function<PassReport(const plan::PassStep&)> describePass;
    std::function<size_t()> getBatchSize;                  ///< See RunBindings. May be empty.
    BatchPacer* pacer;                                     ///< May be null.
    std::function<bool(const plan::PassStep&)> admitPass;  ///< To `pacer`.
  };

  /// `report`, if given, gets one entry for each pass of a body, with the totals of all iterations.
  LoopRunner(const plan::CompiledPlan& plan, const ir::ExtentValues& extents, device::Device& device,
             std::vector<Tensor>& hostTensors, PreparedLoopPasses& preparedPasses, RunReport* report,
             Callbacks callbacks);

  /// Runs the loop whose LoopStep is at `stepIndex`, and returns the index of its LoopEndStep.
  size_t run(size_t stepIndex);

 private:
  struct OpenLoop {
    int loop;
    int64_t index = 0;
  };
  struct QueuedPass {
    size_t stepIndex;
    size_t part;
    std::unique_ptr<device::PreparedPass>* prepared;
  };

  void runLoop(size_t firstStep);
  void runBody(size_t firstStep, size_t lastStep);
  void advanceHostStates(const plan::Loop& loop, int64_t index);
  void queuePass(size_t stepIndex, size_t part);
  void runQueuedPasses();
  void startBatch();

  const plan::CompiledPlan& plan_;
  const ir::ExtentValues& extents_;
  device::Device& device_;
  std::vector<Tensor>& hostTensors_;
  PreparedLoopPasses& preparedPasses_;
  RunReport* report_;
  Callbacks callbacks_;
  std::vector<OpenLoop> openLoops_;
  std::map<size_t, size_t> reportIndicesByStep_;

  PreparedLoopPasses runPasses_;  ///< Those that use the caller's storage, or for which the plan has no room.
  std::vector<QueuedPass> queue_;
  std::vector<device::Pass> unpreparedPasses_;
  std::vector<std::unique_ptr<device::PreparedPass>*> unpreparedEntries_;
  size_t batchSize_ = 0;
  int64_t unflushedOperations_ = 0;
  int64_t passesSinceWait_ = 0;
};

/// The index of the LoopEndStep that matches the LoopStep at `stepIndex`.
size_t findLoopEnd(const plan::CompiledPlan& plan, size_t stepIndex);

}  // namespace texelrt::runtime
