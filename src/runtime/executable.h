// A compiled plan with its programs, constants and memory. Use and destroy it under a DeviceLock.
#pragma once

#include "runtime/batch_pacer.h"
#include "runtime/loop_runner.h"
#include "runtime/memory/working_memory.h"
#include "texelrt/session.h"

namespace texelrt::runtime {

/// What one run supplies to a plan.
struct RunBindings {
  std::function<Tensor(const plan::Input&)> getHostInput;
  std::function<StorageParts(const plan::Input&)> getDeviceInput;
  std::function<StorageParts(size_t outputIndex, const texture::Layout&, bool isDynamic)> getOutputStorage;
  bool poisonMemory = false;
  RunReport* report = nullptr;  ///< If given, passes are timed and described there.
  /// If given, it is asked before each batch of passes for the maximum size of that batch. It may throw to end the run.
  std::function<size_t()> getBatchSize{};
  /// If given, it returns memory that an output may be downloaded to.
  std::function<void*(size_t outputIndex, DataType, const Shape&)> getHostOutputMemory{};
  BatchPacer* pacer = nullptr;  ///< For a run that can be interrupted.
};

class Executable {
 public:
  /// `variables` are those of the run that `plan` was compiled for; see plan/variables.h.
  Executable(plan::CompiledPlan plan, Resources& resources, std::span<const int64_t> variables = {});

  /// Makes `variables` those of the next runs, unless they fail the plan's guards.
  bool bindVariables(std::span<const int64_t> variables);
  const ir::ExtentValues& getExtents() const { return extents_; }

  /// Without `programs`, which plans share through their Resources.
  const plan::CompiledPlan& getPlan() const { return plan_; }
  bool hasWorkingMemory() const { return workingMemory_.hasStorage(); }
  void releaseWorkingMemory();

  /// Returns one tensor for each output; it is empty for an output that stays on the device.
  std::vector<Tensor> run(const RunBindings& bindings);

 private:
  /// A pass for one part of its output.
  struct Task {
    const plan::PassStep* step;
    size_t part;
    bool usesCallerStorage = false;  ///< Its storage differs from run to run.
    std::vector<plan::Launch> launches{};
    std::unique_ptr<device::PreparedPass> prepared{};
  };

  void createTasks();
  std::vector<bool> findLastHostUses();
  void applyExtents();
  void updateLaunches();
  texture::Layout evaluateLayout(int tensor) const {
    return texture::Layout(plan_.deviceTensors[tensor].layout, extents_);
  }
  void acquireWorkingMemory();
  void bindCallerStorage(const RunBindings& bindings);
  void releaseCallerStorage();
  void poisonWorkingMemory();
  device::Pass makePass(const plan::PassStep& step, size_t part, std::vector<plan::Launch> launches) const;
  void prepareTasks(std::span<Task> tasks);
  void runBatch(std::span<Task> tasks, RunReport* report);
  bool admitPass(const plan::PassStep& step, BatchPacer& pacer) const;
  void runTasks(std::span<Task> tasks, const RunBindings& bindings);
  void* findOutputMemory(int hostTensor, const RunBindings& bindings) const;
  void runHostSideStep(size_t stepIndex, std::vector<Tensor>& hostTensors, const RunBindings& bindings);
  size_t runLoop(size_t stepIndex, std::vector<Tensor>& hostTensors, const RunBindings& bindings);
  std::vector<Tensor> runSteps(const RunBindings& bindings);
  std::vector<Tensor> collectOutputs(std::span<const Tensor> hostTensors) const;
  PassReport describePass(const plan::PassStep& step) const;
  void describeMemory(RunReport& report) const;

  plan::CompiledPlan plan_;
  Resources& resources_;
  std::vector<std::shared_ptr<const LoadedProgram>> programs_;
  std::vector<Task> tasks_;  ///< Of the passes outside loops.
  PreparedLoopPasses loopPasses_;
  PlanConstants constants_;
  std::deque<ir::Node> hostNodes_;     ///< By host tensor: its definition, for the interpreter.
  std::vector<size_t> lastHostUses_;   ///< By host tensor: the index of a step.
  std::vector<StorageParts> storage_;  ///< By device tensor.
  WorkingMemory workingMemory_;
  std::vector<int64_t> variables_;
  ir::ExtentValues extents_;
  bool areExtentsApplied_ = false;  ///< To the launches, the host nodes and the working memory.
};

}  // namespace texelrt::runtime
