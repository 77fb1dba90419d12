#include "session/runner.h"

#include <ranges>
#include <unordered_set>
#include <utility>

#include "base/error_context.h"
#include "base/fail.h"
#include "base/suggest.h"
#include "compiler/compile.h"
#include "compiler/input_variables.h"
#include "manifest/plan_loading.h"
#include "plan/variables.h"
#include "runtime/device_data.h"
#include "session/host_outputs.h"
#include "session/plan_summary.h"

namespace texelrt::session {

using compiler::MemoryLocation;
using runtime::DeviceData;
using runtime::StorageParts;

/// The state of one call.
class Runner::Run {
 public:
  Run(Runner& runner, const Inputs& inputs, const OutputRequest& request, RunReport* report,
      const RunControls& controls, HostOutputs& hostOutputs)
      : runner_(runner),
        device_(runner.resources_.getDevice()),
        outputRequest_(request),
        report_(report),
        controls_(controls),
        hostOutputs_(hostOutputs),
        feeds_(checkFeeds(runner.model_.graph(), inputs, device_)) {
    key_.append(kNoPreviousSegment, feeds_.size());
    for (const Feed& feed : feeds_) {
      appendToKey(key_, feed);
      variables_.insert(variables_.end(), feed.shape.begin(), feed.shape.end());
      variables_.push_back(compiler::getMagnitude(feed.type, feed.range));
    }
    findTunedTarget();
    for (const Feed& feed : feeds_) {
      for (size_t axis = 0; axis < feed.shape.size(); ++axis)
        key_.append(hasDynamicAxes() && isDynamicAxis(feed, axis, *runner_.shapeRanges_) ? kDynamicSize
                                                                                         : feed.shape[axis]);
    }
    for (const std::string& name : request.toHost) addOutputToKey(name, MemoryLocation::Host);
    for (const std::string& name : request.onDevice) addOutputToKey(name, MemoryLocation::Device);
    for (const auto& [name, texture] : request.toTextures) {
      withErrorContext("output '" + name + "'", [&] { addOutputTexture(texture); });
      addOutputToKey(name, MemoryLocation::Texture);
      appendToKey(key_, outputTextures_.back());
      variables_.insert(variables_.end(), {texture.height, texture.width});
    }
  }

  bool isTuned() const { return tunedTarget_ != nullptr; }

  Outputs complete() {
    while (const std::shared_ptr<PlanSegment> segment = findSegment()) {
      execute(segment);
      if (segment->executable.getPlan().isLastSegment) return std::move(outputs_);
    }
    if (runner_.model_.graph().exported) {
      execute(addSegment(loadExportedPlan()));
      return std::move(outputs_);
    }
    const compiler::CompileCallbacks callbacks{
        .onProgram = [&](const plan::Program& program) { runner_.resources_.loadProgram(program); },
        .runSegment =
            [&](plan::CompiledPlan plan) {
              execute(addSegment(std::move(plan)));
              return resolved_.back().value;
            }};
    execute(addSegment(compile(runner_.model_.graph(), makePlanRequest(), resolved_, getTarget(), callbacks)));
    return std::move(outputs_);
  }

  PlanSummary inspect() const {
    if (runner_.model_.graph().exported)
      return summarizeDryRun({.segments = {{loadExportedPlan(), Tensor()}}}, variables_, device_.getCapabilities());
    std::vector<std::optional<Tensor>> tensors;
    for (const Feed& feed : feeds_) {
      const auto* tensor = std::get_if<Tensor>(&feed.input);
      tensors.push_back(tensor != nullptr ? std::optional(*tensor) : std::nullopt);
    }
    return summarizeDryRun(planSegments(runner_.model_.graph(), makePlanRequest(), tensors, getTarget()), variables_,
                           device_.getCapabilities());
  }

 private:
  static constexpr int64_t kNoPreviousSegment = -1;
  static constexpr int64_t kDynamicSize = -1;

  const target::Target& getTarget() const { return isTuned() ? *tunedTarget_ : runner_.target_; }

  // A record was measured with static dimensions.
  bool hasDynamicAxes() const { return runner_.shapeRanges_ && !isTuned(); }

  void findTunedTarget() {
    if (runner_.usesRecords_) {
      CacheKey key = key_;
      for (const Feed& feed : feeds_) key.appendBytes(std::as_bytes(std::span(feed.shape)));
      const auto* cached = runner_.tunedTargets_.find(key);
      tunedTarget_ = cached ? *cached : runner_.tunedTargets_.insert(key, runner_.records_->findTunedTarget(feeds_));
    }
    key_.append(isTuned());
  }

  std::shared_ptr<PlanSegment> findSegment() {
    std::vector<std::shared_ptr<PlanSegment>>* segments = runner_.segments_.find(key_);
    if (segments == nullptr) return nullptr;
    const auto found = std::ranges::find_if(
        *segments, [&](const auto& segment) { return segment->executable.bindVariables(variables_); });
    if (found == segments->end()) return nullptr;
    std::rotate(segments->begin(), found, found + 1);
    return segments->front();
  }

  void addOutputToKey(const std::string& name, MemoryLocation location) {
    const std::vector<std::string>& known = runner_.allOutputs_.toHost;
    if (&outputRequest_ != &runner_.allOutputs_ && !std::ranges::contains(known, name))
      failInvalid("the model has no output '{}'; {}", name, suggestName(name, known));
    key_.append(location);
    key_.appendBytes(std::as_bytes(std::span(name)));
  }

  void addOutputTexture(const Texture& texture) {
    outputTextures_.push_back(describeOutputTexture(texture, device_));
    for (const Feed& feed : feeds_) {
      const auto* input = std::get_if<Texture>(&feed.input);
      if (input != nullptr && (input->name == texture.name || input->chromaName == texture.name))
        failInvalid("texture {} is also input '{}'", texture.name, feed.declared->name);
    }
  }

  plan::CompiledPlan loadExportedPlan() const {
    for (const Feed& feed : feeds_) {
      if (feed.location != MemoryLocation::Host)
        failUnsupported("input '{}': an export takes tensors in host memory", feed.declared->name);
    }
    if (!outputTextures_.empty()) failUnsupported("an export cannot write its outputs to textures");
    std::vector<std::string> names = outputRequest_.toHost;
    names.insert(names.end(), outputRequest_.onDevice.begin(), outputRequest_.onDevice.end());
    return loadPlan(*runner_.model_.graph().exported, variables_, names, device_.getCapabilities().language);
  }

  compiler::PlanRequest makePlanRequest() const {
    compiler::PlanRequest request;
    for (const Feed& feed : feeds_) {
      request.inputs.push_back({feed.declared->name, feed.type, feed.shape, feed.range, feed.location, feed.texture});
      if (hasDynamicAxes()) request.inputs.back().dynamicAxes = chooseDynamicAxes(feed, *runner_.shapeRanges_);
    }
    for (const std::string& name : outputRequest_.toHost) request.outputs.push_back({name, MemoryLocation::Host});
    for (const std::string& name : outputRequest_.onDevice) request.outputs.push_back({name, MemoryLocation::Device});
    for (const auto& [name, texture] : std::views::zip(std::views::keys(outputRequest_.toTextures), outputTextures_))
      request.outputs.push_back({name, MemoryLocation::Texture, texture});
    return request;
  }

  std::shared_ptr<PlanSegment> addSegment(plan::CompiledPlan plan) {
    ++device_.counters().plansCompiled;
    runner_.segments_.reserve(kCachedLongRuns * (resolved_.size() + 1));
    auto segment = std::make_shared<PlanSegment>(runner_.nextSegmentId_++,
                                                 runtime::Executable(std::move(plan), runner_.resources_, variables_));
    std::vector<std::shared_ptr<PlanSegment>>* segments = runner_.segments_.find(key_);
    if (segments == nullptr) segments = &runner_.segments_.insert(key_, {});
    if (segments->size() == kMaxSegmentsPerKey) segments->pop_back();
    segments->insert(segments->begin(), segment);
    return segment;
  }

  // Only the segments of this run keep working memory, so many shapes take no more of it than the largest.
  void releaseOtherSegmentsMemory(const std::shared_ptr<PlanSegment>& segment) {
    executed_.insert(segment.get());
    if (segment->executable.hasWorkingMemory()) return;
    if (!std::exchange(hasReleasedMemory_, true)) {
      std::erase_if(runner_.segmentsWithMemory_, [&](const std::weak_ptr<PlanSegment>& holder) {
        const std::shared_ptr<PlanSegment> other = holder.lock();
        if (other && executed_.contains(other.get())) return false;
        if (other) other->executable.releaseWorkingMemory();
        return true;
      });
    }
    runner_.segmentsWithMemory_.push_back(segment);
  }

  Tensor getHostInput(const plan::Input& input) const {
    if (input.kind == plan::Input::Kind::Carried) return carried_.at(input.index);
    if (input.kind == plan::Input::Kind::RunSeed)
      return {Shape{}, std::vector{controls_.seed.value_or(runner_.runSeed_)}};
    return std::get<Tensor>(feeds_[input.index].input);
  }

  StorageParts getDeviceInput(const plan::Input& input) const {
    // See PlanRequest::getChromaPosition.
    const Input& fed = feeds_[input.index % feeds_.size()].input;
    if (const auto* texture = std::get_if<Texture>(&fed))
      return {device_.borrow(input.index < feeds_.size() ? *texture : compiler::getChromaPlane(*texture))};
    return std::get<DeviceTensor>(fed).data().parts;
  }

  StorageParts getOutputStorage(size_t outputIndex, const texture::Layout& layout, bool isDynamic) {
    const size_t index = outputIndex - outputRequest_.toHost.size();
    if (index >= deviceOutputs_.size()) return {device_.borrow(outputTextures_[index - deviceOutputs_.size()].texture)};
    DeviceData& data = *deviceOutputs_[index];
    data.device = device_.shared_from_this();
    data.layout = layout;
    for (const texture::StorageSpec& spec : layout.getStorageSpecs())
      data.parts.push_back(runner_.resources_.acquireOutputMemory(spec, isDynamic));
    return data.parts;
  }

  void execute(const std::shared_ptr<PlanSegment>& segment) {
    releaseOtherSegmentsMemory(segment);
    const plan::CompiledPlan& plan = segment->executable.getPlan();
    if (controls_.onPlan) controls_.onPlan(plan);
    if (report_ != nullptr) report_->tuned = isTuned();
    if (plan.isLastSegment) {
      std::generate_n(std::back_inserter(deviceOutputs_), outputRequest_.onDevice.size(),
                      [] { return std::make_shared<DeviceData>(); });
    }
    const std::vector<Tensor> results = segment->executable.run(
        {[&](const plan::Input& input) { return getHostInput(input); },
         [&](const plan::Input& input) { return getDeviceInput(input); },
         [&](size_t index, const texture::Layout& layout, bool isDynamic) {
           return getOutputStorage(index, layout, isDynamic);
         },
         runner_.poisonMemory_ || controls_.poisonMemory, report_, controls_.getBatchSize,
         [&](size_t index, DataType type, const Shape& shape) { return hostOutputs_.getMemory(index, type, shape); },
         controls_.pacer});
    plan.isLastSegment ? collectOutputs(segment->executable, results) : selectNextSegment(*segment, results);
  }

  void selectNextSegment(const PlanSegment& segment, std::span<const Tensor> results) {
    compiler::ResolvedValue& resolved =
        resolved_.emplace_back(results[0], segment.executable.getPlan().queryFingerprint);
    for (const auto& [output, tensor] : std::views::zip(segment.executable.getPlan().outputs, results)) {
      resolved.carriedIds.push_back(output.valueId);
      carried_[output.valueId] = tensor;
    }
    key_ = {};
    key_.append(segment.id);
    key_.appendBytes(std::as_bytes(std::span(results[0].shape())));
    if (!plan::providesVariables(results[0])) return key_.appendBytes(results[0].bytes());
    plan::appendVariables(results[0], variables_);
  }

  void collectOutputs(const runtime::Executable& executable, std::span<const Tensor> results) {
    const plan::CompiledPlan& plan = executable.getPlan();
    const ir::ExtentValues& extents = executable.getExtents();
    const size_t hostCount = outputRequest_.toHost.size();
    for (size_t i = 0; i < hostCount; ++i)
      outputs_.onHost.push_back(hostOutputs_.store(i, results[i].cast(plan.outputs[i].type)));
    for (const auto& [index, data] : std::views::enumerate(deviceOutputs_)) {
      const plan::Output& output = plan.outputs[hostCount + index];
      data->type = output.type;
      data->shape = extents[output.shape];
      data->range = {extents[output.minElement], extents[output.maxElement]};
      if (output.isOnHost) data->onHost = results[hostCount + index].cast(output.type);
      outputs_.onDevice.emplace_back(data);
    }
  }

  Runner& runner_;
  device::Device& device_;
  const OutputRequest& outputRequest_;
  RunReport* report_;
  const RunControls& controls_;
  HostOutputs& hostOutputs_;
  std::vector<Feed> feeds_;
  std::vector<compiler::TextureSpec> outputTextures_;
  CacheKey key_;                    ///< Of the next segment.
  std::vector<int64_t> variables_;  ///< See plan/variables.h.
  std::shared_ptr<const target::Target> tunedTarget_;
  std::vector<compiler::ResolvedValue> resolved_;  ///< One for each segment that has run.
  std::unordered_map<int, Tensor> carried_;        ///< By value id.
  std::unordered_set<const PlanSegment*> executed_;
  bool hasReleasedMemory_ = false;
  std::vector<std::shared_ptr<DeviceData>> deviceOutputs_;
  Outputs outputs_;
};

Runner::Runner(Model model, Device device, target::Target target, runtime::Resources resources)
    : model_(std::move(model)),
      device_(std::move(device)),
      target_(std::move(target)),
      resources_(std::move(resources)) {
  for (const ValueInfo& output : model_.outputs()) allOutputs_.toHost.push_back(output.name);
}

Runner::Runner(Model model, const Device& device, const SessionOptions& options)
    : Runner(std::move(model), device,
             makeTarget(device.driver()->getCapabilities(), device.driver()->getProfile(), options),
             runtime::Resources(*device.driver())) {
  if (const auto& exported = model_.graph().exported) {
    checkCanRun(*exported, device.info().backend, device.driver()->getCapabilities(), options);
  } else {
    records_.emplace(model_, device_, options);
    usesRecords_ = true;
  }
  checkShapeRanges(options.shapes, model_.graph());
  shapeRanges_ = options.shapes;
  poisonMemory_ = options.poisonMemory;
}

Outputs Runner::run(const Inputs& inputs, const OutputRequest& request, RunReport* report,
                    const RunControls& controls) {
  ++runSeed_;
  if (controls.pacer != nullptr) controls.pacer->startRun();
  HostOutputs hostOutputs(request);
  {
    Run run(*this, inputs, request, report, controls, hostOutputs);
    try {
      return run.complete();
    } catch (const Error& error) {
      if (!run.isTuned() || error.kind() == ErrorKind::Invalid) throw;
    }
  }
  // A record must not break a model that runs without it, as it could by needing more memory than is now free.
  discardPlans();
  usesRecords_ = false;
  if (report != nullptr) *report = {};
  return Run(*this, inputs, request, report, controls, hostOutputs).complete();
}

PlanSummary Runner::inspect(const Inputs& inputs) {
  HostOutputs hostOutputs(allOutputs_);
  return Run(*this, inputs, allOutputs_, nullptr, {}, hostOutputs).inspect();
}

void Runner::discardPlans() {
  segments_ = decltype(segments_)(kCachedSegments);
  tunedTargets_ = decltype(tunedTargets_)(kCachedSegments);
  usesRecords_ = records_.has_value();
}

}  // namespace texelrt::session
