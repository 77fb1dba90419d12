#include "runtime/executable.h"

#include <ranges>
#include <utility>

#include "base/error_context.h"
#include "base/fail.h"
#include "ir/interpreter.h"
#include "runtime/launches.h"
#include "runtime/memory/memory_check.h"
#include "shader/header_comment.h"

namespace texelrt::runtime {

using plan::HostTensor;
using plan::PassStep;
using Role = plan::DeviceTensor::Role;

namespace {

bool belongsToCaller(const plan::DeviceTensor& tensor) {
  return tensor.role == Role::Input || tensor.role == Role::Output;
}

}  // namespace

Executable::Executable(plan::CompiledPlan plan, Resources& resources, std::span<const int64_t> variables)
    : plan_(std::move(plan)),
      resources_(resources),
      hostNodes_(plan_.hostTensors.size()),
      storage_(plan_.deviceTensors.size()),
      variables_(variables.begin(), variables.end()) {
  std::optional<ir::ExtentValues> extents = ir::ExtentValues::evaluate(plan_.shapeProgram, variables);
  if (!extents) failInvalid("the plan's guards do not hold for the shapes of the inputs");
  extents_ = std::move(*extents);
  for (const plan::Program& program : std::exchange(plan_.programs, {}))
    programs_.push_back(resources.loadProgram(program));
  for (const auto& [index, tensor] : std::views::enumerate(plan_.hostTensors))
    restoreNode(tensor.definition, extents_, index, hostNodes_);
  createTasks();
  const std::vector<bool> isReadOnHost = findLastHostUses();
  applyExtents();
  constants_ = resources.getConstants().acquire(plan_, hostNodes_, isReadOnHost);
  for (size_t i = 0; i < storage_.size(); ++i) {
    if (constants_.weights[i]) storage_[i] = *constants_.weights[i];
  }
}

bool Executable::bindVariables(std::span<const int64_t> variables) {
  if (std::ranges::equal(variables, variables_)) return true;
  std::optional<ir::ExtentValues> extents = ir::ExtentValues::evaluate(plan_.shapeProgram, variables);
  if (!extents) return false;
  variables_.assign(variables.begin(), variables.end());
  areExtentsApplied_ &= *extents == extents_;
  extents_ = std::move(*extents);
  return true;
}

void Executable::applyExtents() {
  for (const auto& [index, tensor] : std::views::enumerate(plan_.hostTensors)) {
    if (hasDynamicExtents(tensor.definition)) restoreNode(tensor.definition, extents_, index, hostNodes_);
  }
  if (workingMemory_.fitToExtents(plan_, extents_, resources_.getDevice().getCapabilities())) releaseWorkingMemory();
  checkPlanFitsHostMemory(plan_, extents_, lastHostUses_, workingMemory_, resources_.getDevice());
  updateLaunches();
  loopPasses_.clear();
  areExtentsApplied_ = true;
}

// A pass whose launches are unchanged stays prepared.
void Executable::updateLaunches() {
  std::vector<std::vector<plan::Launch>> launches;
  int64_t unflushedOperations = 0;
  for (const Task& task : tasks_) {
    const plan::Kernel& kernel = plan_.kernels[task.step->kernel];
    const int64_t operationCount = extents_[kernel.operationCount];
    unflushedOperations += operationCount;
    if (!launches.empty() && unflushedOperations > plan_.maxOperationsPerFlush) {
      launches.back().back().flushAfter = true;
      unflushedOperations = operationCount;
    }
    launches.push_back(expandLaunches(kernel, task.part, extents_, plan_.screenTileSide));
    if (unflushedOperations < plan_.maxOperationsPerFlush) continue;
    launches.back().back().flushAfter = true;
    unflushedOperations = 0;
  }
  for (const auto& [task, taskLaunches] : std::views::zip(tasks_, launches)) {
    if (task.launches == taskLaunches) continue;
    task.launches = std::move(taskLaunches);
    task.prepared.reset();
  }
}

void Executable::createTasks() {
  const auto isCallers = [&](int tensor) { return belongsToCaller(plan_.deviceTensors[tensor]); };
  for (size_t index = 0; index < plan_.steps.size(); ++index) {
    if (std::holds_alternative<plan::LoopStep>(plan_.steps[index])) index = findLoopEnd(plan_, index);
    const auto* pass = std::get_if<PassStep>(&plan_.steps[index]);
    if (pass == nullptr) continue;
    for (size_t part = 0; part < plan_.deviceTensors[pass->output].parts.size(); ++part)
      tasks_.push_back({pass, part, isCallers(pass->output) || std::ranges::any_of(pass->inputs, isCallers)});
  }
}

/// Fills `lastHostUses_`, and returns for each host tensor whether it has a use.
std::vector<bool> Executable::findLastHostUses() {
  lastHostUses_.resize(plan_.hostTensors.size());
  std::vector<bool> isRead(plan_.hostTensors.size());
  size_t loopEnd = 0;
  const auto addUse = [&](int tensor, size_t stepIndex) {
    // A later iteration reads it again.
    lastHostUses_[tensor] = std::max(lastHostUses_[tensor], std::max(stepIndex, loopEnd));
    isRead[tensor] = true;
  };
  for (const auto& [index, step] : std::views::enumerate(plan_.steps)) {
    if (const auto* start = std::get_if<plan::LoopStep>(&step)) {
      loopEnd = std::max(loopEnd, findLoopEnd(plan_, index));
      forEachHostTensor(plan_.loops[start->loop], [&](int tensor) { addUse(tensor, loopEnd); });
    }
    if (const auto* upload = std::get_if<plan::UploadStep>(&step)) addUse(upload->hostTensor, index);
    if (const auto* assertion = std::get_if<plan::AssertionStep>(&step)) addUse(assertion->condition, index);
    if (const auto* host = std::get_if<plan::HostStep>(&step)) {
      for (const int input : plan_.hostTensors[host->output].definition.inputs) addUse(input, index);
    }
  }
  for (const plan::Output& output : plan_.outputs) {
    if (output.isOnHost) addUse(output.tensor, plan_.steps.size());
  }
  return isRead;
}

void Executable::acquireWorkingMemory() {
  workingMemory_.acquireStorage(resources_);
  for (size_t i = 0; i < storage_.size(); ++i) {
    if (plan_.deviceTensors[i].role == Role::Working) storage_[i] = workingMemory_.getStorage(i);
  }
}

void Executable::releaseWorkingMemory() {
  for (Task& task : tasks_) task.prepared.reset();
  loopPasses_.clear();
  for (size_t i = 0; i < storage_.size(); ++i) {
    if (plan_.deviceTensors[i].role == Role::Working) storage_[i].clear();
  }
  workingMemory_.releaseStorage();
}

void Executable::bindCallerStorage(const RunBindings& bindings) {
  for (const auto& [index, tensor] : std::views::enumerate(plan_.deviceTensors)) {
    if (tensor.role == Role::Input) storage_[index] = bindings.getDeviceInput(tensor.input);
  }
  for (const auto& [index, output] : std::views::enumerate(plan_.outputs)) {
    if (output.isOnHost) continue;
    storage_[output.tensor] = bindings.getOutputStorage(index, evaluateLayout(output.tensor),
                                                        plan_.deviceTensors[output.tensor].elementBytes.isDynamic());
  }
}

void Executable::releaseCallerStorage() {
  for (Task& task : tasks_) {
    if (task.usesCallerStorage) task.prepared.reset();
  }
  for (size_t i = 0; i < storage_.size(); ++i) {
    if (belongsToCaller(plan_.deviceTensors[i])) storage_[i].clear();
  }
}

// A word with every bit set is NaN in each float format.
void Executable::poisonWorkingMemory() {
  for (const std::shared_ptr<device::Storage>& storage : workingMemory_.getAllStorage()) {
    const texture::StorageSpec& spec = storage->getSpec();
    const std::vector<std::byte> ones(spec.getByteCount() / spec.layers, std::byte{0xff});
    for (int64_t layer = 0; layer < spec.layers; ++layer)
      resources_.getDevice().upload(*storage, {spec.width, layer}, ones);
  }
}

device::Pass Executable::makePass(const PassStep& step, size_t part, std::vector<plan::Launch> launches) const {
  const plan::Kernel& kernel = plan_.kernels[step.kernel];
  device::Pass pass{
      resources_.getHandle(*programs_[kernel.program]), {}, storage_[step.output][part], std::move(launches)};
  for (const int input : step.inputs)
    pass.inputs.insert(pass.inputs.end(), storage_[input].begin(), storage_[input].end());
  if (plan_.usesAtlas) {
    for (const int input : step.inputs) pass.atlasOffsets.push_back(workingMemory_.getAtlasOffset(input));
    pass.atlasOffsets.push_back(workingMemory_.getAtlasOffset(step.output));
    pass.mayOverlapNext = step.mayOverlapNext;
  }
  return pass;
}

void Executable::prepareTasks(std::span<Task> tasks) {
  std::vector<device::Pass> passes;
  for (const Task& task : tasks) {
    if (!task.prepared) passes.push_back(makePass(*task.step, task.part, task.launches));
  }
  if (passes.empty()) return;
  std::vector<std::unique_ptr<device::PreparedPass>> prepared = resources_.getDevice().prepareAll(passes);
  auto next = prepared.begin();
  for (Task& task : tasks) {
    if (!task.prepared) task.prepared = std::move(*next++);
  }
}

PassReport Executable::describePass(const PassStep& step) const {
  const plan::Kernel& kernel = plan_.kernels[step.kernel];
  PassReport report{.kind = kernel.kind,
                    .schedule = extents_[kernel.schedule],
                    .source = programs_[kernel.program]->program.source,
                    .arithmetic = kernel.hasArithmetic,
                    .operations = extents_[kernel.operationCount],
                    .bytes = extents_[kernel.accessedBytes],
                    .multiplyAdds = kernel.loopWork.multiplyAdds,
                    .texelLoads = kernel.loopWork.texelLoads,
                    .isDense = kernel.loopWork.isDense};
  for (const int node : step.nodes) report.nodes.push_back(plan_.nodeNames[node]);
  if (!plan_.programsNameNodes)
    report.source = shader::addHeaderComment(report.source, kernel.kind + " " + report.schedule, report.nodes);
  return report;
}

void Executable::runBatch(std::span<Task> tasks, RunReport* report) {
  prepareTasks(tasks);
  std::vector<device::PreparedPass*> passes;
  passes.reserve(tasks.size());
  for (const Task& task : tasks) passes.push_back(task.prepared.get());
  std::vector<double> milliseconds(report == nullptr ? 0 : tasks.size());
  resources_.getDevice().run(passes, milliseconds);
  for (size_t i = 0; i < milliseconds.size(); ++i) {
    if (tasks[i].part == 0) report->passes.push_back(describePass(*tasks[i].step));
    report->passes.back().milliseconds += milliseconds[i];
  }
}

bool Executable::admitPass(const PassStep& step, BatchPacer& pacer) const {
  const plan::Kernel& kernel = plan_.kernels[step.kernel];
  bool& wasLaunched = programs_[kernel.program]->wasLaunched;
  if (!pacer.admitPass(extents_[kernel.operationCount] + extents_[kernel.accessedBytes], !wasLaunched)) return false;
  wasLaunched = true;
  return true;
}

void Executable::runTasks(std::span<Task> tasks, const RunBindings& bindings) {
  while (!tasks.empty()) {
    const size_t maxCount = bindings.getBatchSize ? std::min(bindings.getBatchSize(), tasks.size()) : tasks.size();
    size_t count = bindings.pacer == nullptr ? maxCount : 0;
    while (count < maxCount && admitPass(*tasks[count].step, *bindings.pacer)) ++count;
    if (count > 0) runBatch(tasks.first(count), bindings.report);
    if (count < maxCount) bindings.pacer->waitForBatch(resources_.getDevice());
    tasks = tasks.subspan(count);
  }
}

void* Executable::findOutputMemory(int hostTensor, const RunBindings& bindings) const {
  if (!bindings.getHostOutputMemory || !plan_.isLastSegment) return nullptr;
  for (const auto& [index, output] : std::views::enumerate(plan_.outputs)) {
    if (output.isOnHost && output.tensor == hostTensor && output.type == texture::getComponentType(output.type))
      return bindings.getHostOutputMemory(index, output.type, extents_[output.shape]);
  }
  return nullptr;
}

void Executable::runHostSideStep(size_t stepIndex, std::vector<Tensor>& hostTensors, const RunBindings& bindings) {
  const plan::Step& step = plan_.steps[stepIndex];
  const auto releaseIfLastUse = [&](int tensor) {
    if (lastHostUses_[tensor] == stepIndex) hostTensors[tensor] = {};
  };
  if (const auto* upload = std::get_if<plan::UploadStep>(&step)) {
    const int tensor = upload->deviceTensor;
    uploadTensor(resources_.getDevice(), hostTensors[upload->hostTensor], evaluateLayout(tensor), storage_[tensor],
                 workingMemory_.getAtlasOffset(tensor));
    releaseIfLastUse(upload->hostTensor);
  } else if (const auto* download = std::get_if<plan::DownloadStep>(&step)) {
    const int tensor = download->deviceTensor;
    const ir::NodeRecord& definition = plan_.hostTensors[download->hostTensor].definition;
    hostTensors[download->hostTensor] = downloadTensor(
        resources_.getDevice(), evaluateLayout(tensor), storage_[tensor], definition.type, extents_[definition.shape],
        workingMemory_.getAtlasOffset(tensor), findOutputMemory(download->hostTensor, bindings));
  } else if (const auto* assertion = std::get_if<plan::AssertionStep>(&step)) {
    if (!hostTensors[assertion->condition].data<bool>()[0])
      failInvalid("node '{}': {}", plan_.nodeNames[assertion->node], extents_[assertion->message]);
  } else {
    const auto& host = std::get<plan::HostStep>(step);
    const std::vector<int>& inputIndices = plan_.hostTensors[host.output].definition.inputs;
    std::vector<Tensor> inputs;
    for (const int input : inputIndices) inputs.push_back(hostTensors[input]);
    std::ranges::for_each(inputIndices, releaseIfLastUse);
    hostTensors[host.output] = withErrorContext("node '" + plan_.nodeNames[host.node] + "'",
                                                [&] { return ir::compute(hostNodes_[host.output], inputs); });
  }
}

size_t Executable::runLoop(size_t stepIndex, std::vector<Tensor>& hostTensors, const RunBindings& bindings) {
  return LoopRunner(plan_, extents_, resources_.getDevice(), hostTensors, loopPasses_, bindings.report,
                    {std::bind_front(&Executable::makePass, this),
                     [&](size_t index) { runHostSideStep(index, hostTensors, bindings); },
                     std::bind_front(&Executable::describePass, this), bindings.getBatchSize, bindings.pacer,
                     [&](const PassStep& step) { return admitPass(step, *bindings.pacer); }})
      .run(stepIndex);
}

std::vector<Tensor> Executable::runSteps(const RunBindings& bindings) {
  std::vector<Tensor> hostTensors(plan_.hostTensors.size());
  for (const auto& [index, tensor] : std::views::enumerate(plan_.hostTensors)) {
    if (constants_.hostTensors[index]) hostTensors[index] = *constants_.hostTensors[index];
    if (tensor.source == HostTensor::Source::Input) hostTensors[index] = bindings.getHostInput(tensor.input);
  }
  // Consecutive passes go to the device in one call.
  std::span<Task> remainingTasks(tasks_);
  size_t pendingCount = 0;
  for (size_t index = 0; index < plan_.steps.size(); ++index) {
    if (const auto* pass = std::get_if<PassStep>(&plan_.steps[index])) {
      pendingCount += plan_.deviceTensors[pass->output].parts.size();
      continue;
    }
    runTasks(remainingTasks.first(pendingCount), bindings);
    remainingTasks = remainingTasks.subspan(std::exchange(pendingCount, 0));
    if (std::holds_alternative<plan::LoopStep>(plan_.steps[index])) {
      index = runLoop(index, hostTensors, bindings);
    } else {
      runHostSideStep(index, hostTensors, bindings);
    }
  }
  runTasks(remainingTasks, bindings);
  return collectOutputs(hostTensors);
}

// A caller may write to an output, and must not reach a constant, an input or another output that way.
std::vector<Tensor> Executable::collectOutputs(std::span<const Tensor> hostTensors) const {
  std::vector<Tensor> outputs(plan_.outputs.size());
  std::vector<bool> isReturned(hostTensors.size());
  for (const auto& [index, output] : std::views::enumerate(plan_.outputs)) {
    if (!output.isOnHost) continue;
    const bool isShared =
        isReturned[output.tensor] || plan_.hostTensors[output.tensor].source != HostTensor::Source::Step;
    isReturned[output.tensor] = true;
    outputs[index] = isShared ? hostTensors[output.tensor].clone() : hostTensors[output.tensor];
  }
  return outputs;
}

void Executable::describeMemory(RunReport& report) const {
  for (const auto& weight : constants_.weights) report.weightBytes += weight ? countBytes(*weight) : 0;
  report.activationBytes = std::max(report.activationBytes, countBytes(workingMemory_.getAllStorage()));
  report.liveActivationBytes = std::max(report.liveActivationBytes, computePeakLiveBytes(plan_, extents_));
  plan_.appendHostNodeNames(report.hostNodes);
}

std::vector<Tensor> Executable::run(const RunBindings& bindings) {
  if (!areExtentsApplied_) applyExtents();
  if (!hasWorkingMemory()) acquireWorkingMemory();
  if (bindings.poisonMemory) poisonWorkingMemory();
  if (bindings.report != nullptr) describeMemory(*bindings.report);
  const std::unique_ptr<Executable, void (*)(Executable*)> releaser(
      this, [](Executable* self) { self->releaseCallerStorage(); });
  bindCallerStorage(bindings);
  return runSteps(bindings);
}

}  // namespace texelrt::runtime
