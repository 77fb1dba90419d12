#include "compiler/memory/step_order.h"

#include <ranges>

#include "compiler/memory/loop_steps.h"

namespace texelrt::compiler {
namespace {

// Between two downloads, host steps and uploads go first, so that the passes are submitted in one batch. A large upload
// keeps its position, since it overlaps with the passes before it.
void batchPasses(PassGraph& passes, const Target& target) {
  const auto endsBatch = [&](const plan::Step& step) {
    if (std::holds_alternative<plan::LoopStep>(step) || std::holds_alternative<plan::LoopEndStep>(step)) return true;
    const auto* upload = std::get_if<plan::UploadStep>(&step);
    return upload != nullptr ? passes.deviceTensors[upload->deviceTensor].layout.getElementBytes().getSizeHint() >=
                                   target.rules.minOverlappedUploadBytes
                             : std::holds_alternative<plan::DownloadStep>(step);
  };
  for (auto first = passes.steps.begin(); first != passes.steps.end();) {
    const auto last = std::find_if(first, passes.steps.end(), endsBatch);
    std::stable_partition(first, last,
                          [](const plan::Step& step) { return !std::holds_alternative<plan::PassStep>(step); });
    first = std::find_if_not(last, passes.steps.end(), endsBatch);
  }
}

// Lowers peak memory: the last consumer of a tensor larger than its own output moves up to just after its dependencies.
void hoistShrinkingPasses(PassGraph& passes) {
  const std::vector<Lifetime> lifetimes = computeLifetimes(passes);
  std::vector<std::pair<int, plan::Step>> keyedSteps;  // Each with the index of the step that it will follow.
  std::vector<int> lastUses(lifetimes.size());         // For each tensor, that index for its last use so far.
  int lastTransfer = 0;
  int loopDepth = 0;
  for (plan::Step& step : passes.steps) {
    const int stepIndex = static_cast<int>(keyedSteps.size());
    const auto* pass = std::get_if<plan::PassStep>(&step);
    if (std::holds_alternative<plan::LoopStep>(step)) ++loopDepth;
    if (std::holds_alternative<plan::LoopEndStep>(step)) --loopDepth;
    if (pass == nullptr || loopDepth > 0) lastTransfer = stepIndex;
    int earliest = lastTransfer;
    bool shrinks = false;
    const std::span<const int> inputs = pass == nullptr ? std::span<const int>() : pass->inputs;
    for (const int input : inputs) {
      const DeviceTensor& tensor = passes.deviceTensors[input];
      if (tensor.role != DeviceTensor::Role::Working) continue;
      const bool isLastUse = lifetimes[input].last == stepIndex;
      earliest = std::max(earliest, isLastUse ? lastUses[input] : keyedSteps[lifetimes[input].first].first);
      shrinks |= isLastUse && tensor.layout.getElementBytes().getSizeHint() >
                                  passes.deviceTensors[pass->output].layout.getElementBytes().getSizeHint();
    }
    const int sortKey = shrinks ? earliest : stepIndex;
    for (const int input : inputs) lastUses[input] = std::max(lastUses[input], sortKey);
    if (pass != nullptr) lastUses[pass->output] = sortKey;
    keyedSteps.emplace_back(sortKey, std::move(step));
  }
  std::ranges::stable_sort(keyedSteps, {}, &std::pair<int, plan::Step>::first);
  std::ranges::move(keyedSteps | std::views::values, passes.steps.begin());
}

}  // namespace

void orderSteps(PassGraph& passes, const Target& target) {
  hoistLoopInvariantSteps(passes);
  batchPasses(passes, target);
  hoistShrinkingPasses(passes);
}

std::vector<Lifetime> computeLifetimes(const PassGraph& passes) {
  std::vector<Lifetime> lifetimes(passes.deviceTensors.size());
  for (int stepIndex = 0; stepIndex < std::ssize(passes.steps); ++stepIndex) {
    const auto recordUse = [&](int tensor) {
      lifetimes[tensor] = {lifetimes[tensor].first < 0 ? stepIndex : lifetimes[tensor].first, stepIndex};
    };
    const plan::Step& step = passes.steps[stepIndex];
    if (const auto* upload = std::get_if<plan::UploadStep>(&step)) recordUse(upload->deviceTensor);
    if (const auto* download = std::get_if<plan::DownloadStep>(&step)) recordUse(download->deviceTensor);
    if (const auto* pass = std::get_if<plan::PassStep>(&step)) {
      std::ranges::for_each(pass->inputs, recordUse);
      recordUse(pass->output);
    }
  }
  extendLifetimesOverLoops(passes, lifetimes);
  return lifetimes;
}

// Only pairs overlap. The first pass must free no storage, which the second's output could be assigned.
std::vector<bool> findOverlaps(const PassGraph& passes, std::span<const Lifetime> lifetimes) {
  std::vector<bool> overlaps(passes.steps.size());
  for (int stepIndex = 0; stepIndex + 1 < std::ssize(passes.steps); ++stepIndex) {
    const auto* first = std::get_if<plan::PassStep>(&passes.steps[stepIndex]);
    const auto* second = std::get_if<plan::PassStep>(&passes.steps[stepIndex + 1]);
    if (first == nullptr || second == nullptr || (stepIndex > 0 && overlaps[stepIndex - 1])) continue;
    const auto isFreed = [&](int tensor) {
      return lifetimes[tensor].last == stepIndex && passes.deviceTensors[tensor].role == DeviceTensor::Role::Working;
    };
    overlaps[stepIndex] = std::ranges::count(second->inputs, first->output) == 0 && !isFreed(first->output) &&
                          std::ranges::none_of(first->inputs, isFreed);
  }
  return overlaps;
}

}  // namespace texelrt::compiler
