#include "compiler/memory/loop_steps.h"

namespace texelrt::compiler {
namespace {

/// Calls `visit` with each loop and the indices of its LoopStep and its LoopEndStep, inner loops first.
void forEachLoop(const PassGraph& passes, const std::function<void(int loop, int first, int last)>& visit) {
  std::vector<int> openSteps;
  for (int index = 0; index < std::ssize(passes.steps); ++index) {
    if (std::holds_alternative<plan::LoopStep>(passes.steps[index])) openSteps.push_back(index);
    if (const auto* end = std::get_if<plan::LoopEndStep>(&passes.steps[index])) {
      visit(end->loop, openSteps.back(), index);
      openSteps.pop_back();
    }
  }
}

/// The tensors that differ between the iterations of one loop.
class VariantTensors {
 public:
  VariantTensors(const PassGraph& passes, int loop, std::span<const plan::Step> steps) : passes_(passes), loop_(loop) {
    for (const plan::Step& step : steps) {
      if (const auto* start = std::get_if<plan::LoopStep>(&step)) addVariables(passes.loops[start->loop]);
    }
  }

  /// Returns whether `step` must stay in the body. If so, its output is variant for later steps.
  bool addStep(const plan::Step& step) {
    if (std::holds_alternative<plan::LoopStep>(step)) ++depth_;
    if (std::holds_alternative<plan::LoopEndStep>(step)) --depth_;
    const auto propagate = [&](bool readsVariant, std::unordered_set<int>& tensors, int output) {
      if (readsVariant || depth_ > 0) tensors.insert(output);
      return tensors.contains(output);
    };
    const auto containsAny = [](const std::unordered_set<int>& tensors, std::span<const int> inputs) {
      return std::ranges::any_of(inputs, [&](int input) { return tensors.contains(input); });
    };
    if (const auto* upload = std::get_if<plan::UploadStep>(&step))
      return propagate(host_.contains(upload->hostTensor), device_, upload->deviceTensor);
    if (const auto* download = std::get_if<plan::DownloadStep>(&step))
      return propagate(device_.contains(download->deviceTensor), host_, download->hostTensor);
    if (const auto* host = std::get_if<plan::HostStep>(&step))
      return propagate(containsAny(host_, passes_.hostTensors[host->output].inputs.value()), host_, host->output);
    if (const auto* pass = std::get_if<plan::PassStep>(&step))
      return propagate(containsAny(device_, pass->inputs) || readsIndex(*pass), device_, pass->output);
    return true;
  }

 private:
  void addVariables(const plan::Loop& loop) {
    host_.insert({loop.index, loop.iterationCount});
    for (const plan::HostState& state : loop.hostStates)
      host_.insert({state.current, state.result.value_or(state.current), state.history.value_or(state.current)});
    for (const plan::DeviceState& state : loop.deviceStates) device_.insert(state.tensors.begin(), state.tensors.end());
  }

  bool readsIndex(const plan::PassStep& pass) const {
    bool isFound = false;
    forEachSubexpression(passes_.kernels[pass.kernel].kernel.getExpressions(), [&](const ir::Expr& expr) {
      isFound |= getIntrinsic(expr) == Intrinsic::LoopIndex && expr->slot == loop_;
    });
    return isFound;
  }

  const PassGraph& passes_;
  int loop_;
  int depth_ = 0;  ///< Of the loops inside this one.
  std::unordered_set<int> host_;
  std::unordered_set<int> device_;
};

}  // namespace

void hoistLoopInvariantSteps(PassGraph& passes) {
  forEachLoop(passes, [&](int loop, int first, int last) {
    const std::span steps = std::span(passes.steps).subspan(first, last - first);
    VariantTensors variantTensors(passes, loop, steps);
    std::vector<plan::Step> body{steps[0]};
    auto hoistedEnd = steps.begin();
    for (plan::Step& step : steps.subspan(1)) {
      if (variantTensors.addStep(step)) {
        body.push_back(std::move(step));
      } else {
        *hoistedEnd++ = std::move(step);
      }
    }
    std::ranges::move(body, hoistedEnd);
  });
}

void extendLifetimesOverLoops(const PassGraph& passes, std::span<Lifetime> lifetimes) {
  forEachLoop(passes, [&](int loop, int first, int last) {
    for (Lifetime& lifetime : lifetimes) {
      if (lifetime.first < first && lifetime.last > first) lifetime.last = std::max(lifetime.last, last);
    }
    for (const plan::DeviceState& state : passes.loops[loop].deviceStates) {
      for (const int tensor : state.tensors) {
        Lifetime& lifetime = lifetimes[tensor];
        lifetime = {lifetime.first < 0 ? first : std::min(lifetime.first, first), std::max(lifetime.last, last)};
      }
    }
  });
}

}  // namespace texelrt::compiler
