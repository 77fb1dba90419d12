#include "runtime/loop_runner.h"
#include "base/interrupt.h"

#include <cstring>
#include <ranges>
#include <utility>

namespace texelrt::runtime {
namespace {

constexpr size_t kMaxBatchSize = 256;
/// Bounds the memory of a long loop, in which each iteration is a prepared pass of its own.
constexpr size_t kMaxPreparedPasses = 4096;
/// The host can queue passes faster than a device runs them, and a driver holds memory for each until it has.
constexpr int64_t kMaxPassesInFlight = 1024;

Tensor makeInt64Scalar(int64_t value) { return {Shape{}, std::vector{value}}; }

/// Moves the draws of one slice to slice `sliceIndex` of `history`.
void moveDrawsToSlice(std::vector<plan::Launch>& draws, const texture::Layout& history, int64_t sliceIndex) {
  const int64_t rowCount = history.getRowCount();
  const int64_t sliceStart = sliceIndex * (rowCount / history.getShape()[0].value());
  const int64_t groupRows = history.getLayerGroupRows() > 0 ? int64_t{history.getLayerGroupRows()} : rowCount;
  for (const plan::Launch& draw : std::exchange(draws, {})) {
    for (int y = draw.y; y < draw.y + draw.height;) {
      const int64_t row = sliceStart + y;
      plan::Launch& moved = draws.emplace_back(draw);
      moved.firstLayer = static_cast<int>(row / groupRows) * history.getTiling().getLayerCount();
      moved.y = static_cast<int>(row % groupRows);
      moved.height = std::min(draw.y + draw.height - y, static_cast<int>(groupRows) - moved.y);
      moved.parameters[0] = y - moved.y;
      y += moved.height;
    }
  }
}

}  // namespace

size_t findLoopEnd(const plan::CompiledPlan& plan, size_t stepIndex) {
  const int loop = std::get<plan::LoopStep>(plan.steps[stepIndex]).loop;
  for (;; ++stepIndex) {
    const auto* end = std::get_if<plan::LoopEndStep>(&plan.steps.at(stepIndex));
    if (end != nullptr && end->loop == loop) return stepIndex;
  }
}

LoopRunner::LoopRunner(const plan::CompiledPlan& plan, const ir::ExtentValues& extents, device::Device& device,
                       std::vector<Tensor>& hostTensors, PreparedLoopPasses& preparedPasses, RunReport* report,
                       Callbacks callbacks)
    : plan_(plan),
      extents_(extents),
      device_(device),
      hostTensors_(hostTensors),
      preparedPasses_(preparedPasses),
      report_(report),
      callbacks_(std::move(callbacks)) {}

size_t LoopRunner::run(size_t stepIndex) {
  const size_t lastStep = findLoopEnd(plan_, stepIndex);
  for (size_t index = stepIndex; index < lastStep && report_ != nullptr; ++index) {
    const auto* pass = std::get_if<plan::PassStep>(&plan_.steps[index]);
    if (pass == nullptr) continue;
    reportIndicesByStep_[index] = report_->passes.size();
    PassReport& entry = report_->passes.emplace_back(callbacks_.describePass(*pass));
    entry.operations = entry.bytes = entry.multiplyAdds = entry.texelLoads = 0;
  }
  // A run that fails may leave entries that were never prepared.
  std::erase_if(preparedPasses_, [](const auto& entry) { return !entry.second; });
  startBatch();
  runLoop(stepIndex);
  runQueuedPasses();
  return lastStep;
}

void LoopRunner::runLoop(size_t firstStep) {
  const size_t lastStep = findLoopEnd(plan_, firstStep);
  const int loopIndex = std::get<plan::LoopStep>(plan_.steps[firstStep]).loop;
  const plan::Loop& loop = plan_.loops[loopIndex];
  for (const plan::HostState& state : loop.hostStates) {
    if (state.initial) hostTensors_[state.current] = hostTensors_[*state.initial];
    if (!state.history) continue;
    const ir::NodeRecord& history = plan_.hostTensors[*state.history].definition;
    hostTensors_[*state.history] = Tensor::uninitialized(
        history.type == DataType::Float16 ? DataType::Float32 : history.type, extents_[history.shape]);
  }
  openLoops_.push_back({loopIndex});
  int64_t index = 0;
  for (; index < extents_[loop.tripCount] && (!loop.condition || hostTensors_[*loop.condition].data<bool>()[0]);
       ++index) {
    pollInterrupt();
    openLoops_.back().index = index;
    hostTensors_[loop.index] = makeInt64Scalar(index);
    runBody(firstStep, lastStep);
    advanceHostStates(loop, index);
    if (queue_.empty()) startBatch();
  }
  openLoops_.pop_back();
  hostTensors_[loop.iterationCount] = makeInt64Scalar(index);
  for (const plan::HostState& state : loop.hostStates) {
    // The state may be an input or a constant, which an output must not alias.
    if (state.result) hostTensors_[*state.result] = hostTensors_[state.current].clone();
  }
}

void LoopRunner::runBody(size_t firstStep, size_t lastStep) {
  for (size_t stepIndex = firstStep + 1; stepIndex < lastStep; ++stepIndex) {
    const plan::Step& step = plan_.steps[stepIndex];
    if (const auto* pass = std::get_if<plan::PassStep>(&step)) {
      for (size_t part = 0; part < plan_.deviceTensors[pass->output].parts.size(); ++part) queuePass(stepIndex, part);
    } else if (std::holds_alternative<plan::LoopStep>(step)) {
      runLoop(stepIndex);
      stepIndex = findLoopEnd(plan_, stepIndex);
    } else {
      if (!std::holds_alternative<plan::HostStep>(step)) runQueuedPasses();
      callbacks_.runHostSideStep(stepIndex);
    }
  }
}

void LoopRunner::advanceHostStates(const plan::Loop& loop, int64_t index) {
  // All are read before any is set, since one state's next value may be another's current one.
  std::vector<Tensor> nextValues;
  nextValues.reserve(loop.hostStates.size());
  for (const plan::HostState& state : loop.hostStates) nextValues.push_back(hostTensors_[state.next]);
  for (const auto& [state, next] : std::views::zip(loop.hostStates, nextValues)) {
    hostTensors_[state.current] = next;
    if (!state.history) continue;
    Tensor& history = hostTensors_[*state.history];
    const Tensor slice = next.cast(history.type());
    std::ranges::copy(slice.bytes(), history.mutableBytes().begin() + index * std::ssize(slice.bytes()));
  }
}

void LoopRunner::queuePass(size_t stepIndex, size_t part) {
  plan::PassStep step = std::get<plan::PassStep>(plan_.steps[stepIndex]);
  while (callbacks_.pacer != nullptr && !callbacks_.admitPass(step)) {
    runQueuedPasses();
    callbacks_.pacer->waitForBatch(device_);
  }
  const plan::Kernel& kernel = plan_.kernels[step.kernel];
  std::vector<int64_t> key{static_cast<int64_t>(stepIndex), static_cast<int64_t>(part)};
  std::optional<int64_t> sliceIndex;
  for (const auto& [loop, index] : openLoops_) {
    bool dependsOnIndex = std::ranges::contains(kernel.loopParameters, loop, &plan::LoopParameter::loop);
    for (const auto& [tensors, keepsHistory] : plan_.loops[loop].deviceStates) {
      if (keepsHistory && step.output == tensors[1]) {
        sliceIndex = (index + 1) / 2;
        dependsOnIndex = true;
      }
      if (index % 2 == 0) continue;
      const auto exchange = [&](int& tensor) {
        if (std::ranges::contains(tensors, tensor)) tensor = tensors[0] + tensors[1] - tensor;
      };
      std::ranges::for_each(step.inputs, exchange);
      exchange(step.output);
    }
    key.push_back(dependsOnIndex ? index : index % 2);
  }
  unflushedOperations_ += extents_[kernel.operationCount];
  const bool flushAfter = unflushedOperations_ >= plan_.maxOperationsPerFlush;
  if (flushAfter) unflushedOperations_ = 0;
  key.push_back(flushAfter ? 1 : 0);

  const bool readsCallerStorage = std::ranges::any_of(
      step.inputs, [&](int input) { return plan_.deviceTensors[input].role == plan::DeviceTensor::Role::Input; });
  const bool isRetained =
      !readsCallerStorage && (preparedPasses_.size() < kMaxPreparedPasses || preparedPasses_.contains(key));
  const auto [entry, isNew] = (isRetained ? preparedPasses_ : runPasses_).try_emplace(std::move(key));
  queue_.push_back({stepIndex, part, &entry->second});
  if (isNew) {
    device::Pass& pass = unpreparedPasses_.emplace_back(
        callbacks_.makePass(step, part, expandLaunches(kernel, part, extents_, plan_.screenTileSide)));
    pass.launches.back().flushAfter |= flushAfter;
    unpreparedEntries_.push_back(&entry->second);
    for (const auto& [parameter, loop] : kernel.loopParameters) {
      const int64_t index = std::ranges::find(openLoops_, loop, &OpenLoop::loop)->index;
      for (plan::Launch& launch : pass.launches) launch.parameters[parameter] = static_cast<int32_t>(index);
    }
    pass.preservesOutput = sliceIndex.has_value();
    const texture::LayoutDescription& layout = plan_.deviceTensors[step.output].layout;
    if (sliceIndex && layout.kind == texture::StorageKind::TextureArray)
      moveDrawsToSlice(pass.launches, texture::Layout(layout, extents_), *sliceIndex);
  }
  if (queue_.size() >= batchSize_) runQueuedPasses();
}

void LoopRunner::startBatch() {
  batchSize_ = callbacks_.getBatchSize ? std::min(callbacks_.getBatchSize(), kMaxBatchSize) : kMaxBatchSize;
}

void LoopRunner::runQueuedPasses() {
  if (queue_.empty()) return;
  if (!unpreparedPasses_.empty()) {
    std::vector<std::unique_ptr<device::PreparedPass>> prepared = device_.prepareAll(unpreparedPasses_);
    for (const auto& [entry, pass] : std::views::zip(unpreparedEntries_, prepared)) *entry = std::move(pass);
    unpreparedPasses_.clear();
    unpreparedEntries_.clear();
  }
  if (passesSinceWait_ >= kMaxPassesInFlight) {
    device_.waitUntilIdle();
    passesSinceWait_ = 0;
  }
  std::vector<device::PreparedPass*> passes;
  passes.reserve(queue_.size());
  for (const QueuedPass& queued : queue_) passes.push_back(queued.prepared->get());
  std::vector<double> milliseconds(report_ == nullptr ? 0 : passes.size());
  device_.run(passes, milliseconds);
  passesSinceWait_ += std::ssize(passes);
  for (const auto& [queued, duration] : std::views::zip(queue_, milliseconds)) {
    PassReport& entry = report_->passes[reportIndicesByStep_.at(queued.stepIndex)];
    entry.milliseconds += duration;
    if (queued.part > 0) continue;
    const plan::Kernel& kernel = plan_.kernels[std::get<plan::PassStep>(plan_.steps[queued.stepIndex]).kernel];
    entry.operations += extents_[kernel.operationCount];
    entry.bytes += extents_[kernel.accessedBytes];
    entry.multiplyAdds += kernel.loopWork.multiplyAdds;
    entry.texelLoads += kernel.loopWork.texelLoads;
  }
  queue_.clear();
  if (runPasses_.size() >= kMaxBatchSize) runPasses_.clear();
  startBatch();
}

}  // namespace texelrt::runtime
