#include "texelrt/session.h"

#include "backends/fork_guard.h"
#include "backends/process_exit.h"
#include "base/fail.h"
#include "base/interrupt.h"
#include "base/suggest.h"
#include "model/flat_interface.h"
#include "ops/lower.h"
#include "session/background_warm_up.h"
#include "session/tuning/tuner.h"

namespace texelrt {

struct session::SessionState {
  SessionState(Model model, const Device& device, const SessionOptions& options)
      : runner(std::move(model), device, options) {}

  Runner runner;                 ///< Its model has only tensors as inputs and outputs.
  std::recursive_mutex mutex{};  ///< Locked before the device.
  std::shared_ptr<BackgroundWarmUp> warmUp{};
  runtime::BatchPacer pacer{runtime::BatchPacer::Goal::Cancellation};
};

namespace {

using session::SessionState;

template <class Work>
auto reportInterruptAsError(const Work& work) {
  try {
    return work();
  } catch (const Interrupted&) {
    throw Error(ErrorKind::Cancelled, "the operation was cancelled");
  }
}

/// Exclusive use of a session's runner, once any background thread is done with it.
std::unique_lock<std::recursive_mutex> lockSession(SessionState& state) {
  device::checkNotDisabledByFork(state.runner.getDevice().info().backend);
  std::unique_lock lock(state.mutex);
  if (state.warmUp) state.warmUp->waitUntilFinished();
  state.warmUp.reset();
  return lock;
}

/// Returns `work(runner)`, with the session and its device locked.
template <class Work>
auto useRunner(SessionState& state, const std::function<bool()>& shouldCancel, const Work& work) {
  return reportInterruptAsError([&] {
    const InterruptScope scope(shouldCancel);
    pollInterrupt();
    const auto sessionLock = lockSession(state);
    const device::DeviceLock deviceLock(*state.runner.getDevice().driver());
    return work(state.runner);
  });
}

template <class... Arguments>
void warmUpNow(SessionState& state, const PrepareOptions& options, const Arguments&... arguments) {
  useRunner(state, options.shouldCancel, [&](session::Runner& runner) {
    runWarmUp(runner, makeWarmUp(runner, arguments...), options, runtime::BatchPacer::Goal::Cancellation);
  });
}

template <class... Arguments>
std::shared_ptr<session::BackgroundWarmUp> startWarmUp(SessionState& state, const Arguments&... arguments) {
  const auto lock = lockSession(state);
  state.warmUp = std::make_shared<session::BackgroundWarmUp>(state.runner, makeWarmUp(state.runner, arguments...));
  return state.warmUp;
}

const ValueInfo& findOutput(const Model& model, const std::string& name) {
  const auto found = std::ranges::find(model.outputs(), name, &ValueInfo::name);
  if (found != model.outputs().end()) return *found;
  std::vector<std::string> names;
  for (const ValueInfo& output : model.outputs()) names.push_back(output.name);
  failInvalid("the model has no output '{}'; {}", name, suggestName(name, names));
}

void requireTensorInputs(const Model& model) {
  for (const ValueInfo& input : model.inputs()) {
    if (!model::isPlainTensor(input))
      failInvalid("input '{}' is a sequence or an optional, so prepare needs example inputs, not shapes", input.name);
  }
}

void requireTensorOutput(const ValueInfo& output) {
  if (!model::isPlainTensor(output))
    failInvalid("output '{}' is a sequence or an optional, which only Session::runValues returns", output.name);
}

}  // namespace

std::vector<UnsupportedNode> findUnsupportedNodes(const Model& model) {
  return ops::findUnsupportedNodes(model.graph());
}

Session::Session(Model model, Device device, const SessionOptions& options) : model_(std::move(model)) {
  constexpr size_t kMaxListedNodes = 20;
  const std::vector<UnsupportedNode> unsupported = findUnsupportedNodes(model_);
  std::string message;
  for (size_t i = 0; i < std::min(unsupported.size(), kMaxListedNodes); ++i) {
    message += fmt::format("{}node '{}': {}", i == 0 ? "" : "\n", unsupported[i].node, unsupported[i].reason);
  }
  if (unsupported.size() > kMaxListedNodes)
    message += fmt::format("\nand {} more nodes", unsupported.size() - kMaxListedNodes);
  if (!unsupported.empty()) failUnsupported("{}", message);
  SessionOptions flatOptions = options;
  for (const ValueInfo& input : model_.inputs()) {
    if (!model::isPlainTensor(input)) flatOptions.shapes.erase(input.name);  // Its shapes are data to the plan.
  }
  state_ = std::make_unique<SessionState>(model::flattenInterface(model_), device, flatOptions);
}

Session::Session(Session&&) noexcept = default;

Session& Session::operator=(Session&& other) noexcept {
  Session old(std::move(other));
  std::swap(model_, old.model_);
  std::swap(state_, old.state_);
  return *this;
}

Session::~Session() {
  if (state_ && device::mustAbandonObjects(device().info().backend)) device::abandon(std::move(state_));
  if (!state_) return;
  if (state_->warmUp) state_->warmUp->cancel();
  const device::DeviceLock lock(*device().driver());
  state_.reset();
}

const Model& Session::model() const { return model_; }
const Device& Session::device() const { return state_->runner.getDevice(); }

std::vector<Tensor> Session::run(const Inputs& inputs) {
  std::ranges::for_each(model_.outputs(), requireTensorOutput);
  return run(inputs, state_->runner.getAllOutputs()).onHost;
}

Outputs Session::run(const Inputs& inputs, const OutputRequest& request, const RunOptions& options) {
  const auto runFlat = [&](const Inputs& flatInputs) {
    return useRunner(*state_, options.shouldCancel, [&](session::Runner& runner) {
      return runner.run(flatInputs, request, nullptr, {.pacer = options.shouldCancel ? &state_->pacer : nullptr});
    });
  };
  if (&state_->runner.getModel().graph() == &model_.graph()) return runFlat(inputs);
  for (const ValueInfo& output : model_.outputs()) {
    if (std::ranges::contains(request.toHost, output.name) || std::ranges::contains(request.onDevice, output.name) ||
        request.toTextures.contains(output.name))
      requireTensorOutput(output);
  }
  return runFlat(model::flattenInputs(model_, inputs));
}

std::vector<HostValue> Session::runValues(const Inputs& inputs, const std::vector<std::string>& names,
                                          const RunOptions& options) {
  std::vector<const ValueInfo*> outputs;
  OutputRequest request;
  for (size_t index = 0; index < (names.empty() ? model_.outputs().size() : names.size()); ++index) {
    outputs.push_back(names.empty() ? &model_.outputs()[index] : &findOutput(model_, names[index]));
    std::ranges::move(model::getFlatNames(*outputs.back()), std::back_inserter(request.toHost));
  }
  const std::vector<Tensor> tensors =
      run(inputs, names.empty() ? state_->runner.getAllOutputs() : request, options).onHost;
  std::vector<HostValue> values;
  std::span<const Tensor> remaining = tensors;
  for (const ValueInfo* output : outputs) {
    values.push_back(model::unflattenOutput(*output, remaining));
    remaining = remaining.subspan(model::getFlatNames(*output).size());
  }
  return values;
}

void Session::prepare(const ShapeRanges& shapes, const PrepareOptions& options) {
  requireTensorInputs(model_);
  warmUpNow(*state_, options, shapes);
}

void Session::prepare(const Inputs& inputs, const OutputRequest& request, const PrepareOptions& options) {
  warmUpNow(*state_, options, model::flattenInputs(model_, inputs), request);
}

Preparation Session::prepareAsync(const ShapeRanges& shapes) {
  requireTensorInputs(model_);
  return Preparation(startWarmUp(*state_, shapes));
}

Preparation Session::prepareAsync(const Inputs& inputs, const OutputRequest& request) {
  return Preparation(startWarmUp(*state_, model::flattenInputs(model_, inputs), request));
}

PlanSummary Session::inspect(const Inputs& inputs) {
  return useRunner(*state_, {},
                   [&](session::Runner& runner) { return runner.inspect(model::flattenInputs(model_, inputs)); });
}

RunReport Session::profile(const Inputs& inputs) {
  return useRunner(*state_, {}, [&](session::Runner& runner) {
    RunReport report;
    report.outputs = runner.run(model::flattenInputs(model_, inputs), runner.getAllOutputs(), &report).onHost;
    return report;
  });
}

TuneResult Session::tune(const Inputs& inputs, const TuneOptions& options) {
  if (model_.graph().exported) failInvalid("an export's shaders are fixed, so it cannot be tuned");
  return useRunner(*state_, {}, [&](session::Runner& runner) {
    return tuneSchedules(runner, model::flattenInputs(model_, inputs), options);
  });
}

bool Preparation::advance(std::chrono::microseconds budget) {
  if (!warmUp_->advance(budget)) return false;
  reportInterruptAsError([&] { warmUp_->rethrowError(); });
  return true;
}

void Preparation::wait() {
  reportInterruptAsError([&] {
    warmUp_->waitUntilFinished();
    warmUp_->rethrowError();
  });
}

void Preparation::cancel() { warmUp_->cancel(); }
double Preparation::getProgress() const { return warmUp_->getProgress(); }

}  // namespace texelrt
