#include "compiler/assemble_plan.h"

#include <ranges>

#include "compiler/memory/step_order.h"
#include "shader/header_comment.h"

namespace texelrt::compiler {

using ir::Value;
using Source = plan::HostTensor::Source;

namespace {

plan::Input describeInput(Value value) {
  using Kind = plan::Input::Kind;
  if (value->primitive != ir::Primitive::Input) return {Kind::Carried, value->id};
  return value->position == ir::Graph::kRunSeedPosition ? plan::Input{Kind::RunSeed}
                                                        : plan::Input{Kind::ModelInput, value->position};
}

class PlanAssembler {
 public:
  PlanAssembler(const Segment& segment, const PassGraph& passes, ir::ShapeProgramBuilder extents, const Target& target)
      : segment_(segment),
        passes_(passes),
        extents_(std::move(extents)),
        lifetimes_(computeLifetimes(passes)),
        target_(target) {}

  plan::CompiledPlan assemble(GeneratedCode code) && {
    plan_ = {.programs = std::move(code.programs),
             .kernels = std::move(code.kernels),
             .usesAtlas = target_.rules.textures.usesAtlas,
             .screenTileSide = target_.rules.textures.screenTileSide,
             .maxOperationsPerFlush = target_.rules.maxOperationsPerFlush,
             .isLastSegment = segment_.isLast,
             .queryFingerprint = segment_.queryFingerprint};
    addConstants();
    addHostTensors();
    addDeviceTensors();
    addSteps();
    addLoops();
    addOutputsAndAssertions();
    for (const int origin : passes_.hostOrigins) plan_.hostNodes.push_back(addNodeName(origin));
    if (target_.overrides.namedShaders == 1 && !plan_.programs.empty()) giveEachPassANamedProgram();
    plan_.shapeProgram = std::move(extents_).finish(segment_.guards ? segment_.guards->takeNewGuards()
                                                                    : std::vector<ir::GuardRecorder::Guard>());
    return std::move(plan_);
  }

 private:
  int addNodeName(int origin) {
    const std::string& name = segment_.graph.getOriginName(origin);
    const auto [entry, isNew] = nodeIndices_.try_emplace(name, static_cast<int>(plan_.nodeNames.size()));
    if (isNew) plan_.nodeNames.push_back(name);
    return entry->second;
  }

  int addHostTensor(plan::HostTensor tensor) {
    plan_.hostTensors.push_back(std::move(tensor));
    return static_cast<int>(plan_.hostTensors.size()) - 1;
  }

  // Constants are not folded here: the runtime computes only those that no earlier plan has uploaded.
  void addConstants() {
    std::vector<Value> roots;
    for (const HostTensor& tensor : passes_.hostTensors) {
      if (tensor.source == Source::Constant) roots.push_back(tensor.value);
    }
    for (const DeviceTensor& tensor : passes_.deviceTensors) {
      if (tensor.role == DeviceTensor::Role::Weight) roots.push_back(tensor.value);
    }
    for (const Value value : findAncestors(roots, {})) {
      std::vector<int> inputs;
      for (const Value input : value->inputs) inputs.push_back(constantIndices_.at(input->id));
      constantIndices_[value->id] = addHostTensor({Source::Constant, recordNode(*value, std::move(inputs), extents_)});
    }
  }

  void addHostTensors() {
    for (const auto& [source, value, inputs] : passes_.hostTensors) {
      if (source == Source::Constant) {
        hostIndices_.push_back(constantIndices_.at(value->id));
        continue;
      }
      plan::HostTensor tensor{source, {.type = value.type(), .shape = extents_.addExtents(value.shape())}};
      if (source == Source::Input) tensor.input = describeInput(value);
      if (inputs) {
        std::vector<int> indices;
        for (const int input : *inputs) indices.push_back(hostIndices_[input]);
        tensor.definition = recordNode(*value, std::move(indices), extents_);
      }
      hostIndices_.push_back(addHostTensor(std::move(tensor)));
    }
  }

  void addDeviceTensors() {
    for (const auto& [index, tensor] : std::views::enumerate(passes_.deviceTensors)) {
      plan::DeviceTensor& added = plan_.deviceTensors.emplace_back(tensor.role, tensor.layout.describe(extents_));
      for (const auto& [width, height, layers] : tensor.layout.getStorageDims())
        added.parts.push_back({extents_.addExtent(width), extents_.addExtent(height), extents_.addExtent(layers)});
      added.elementBytes = extents_.addExtent(tensor.layout.getElementBytes());
      added.lifetime = lifetimes_[index];
      if (tensor.role == DeviceTensor::Role::Weight) added.constant = constantIndices_.at(tensor.value->id);
      if (tensor.role == DeviceTensor::Role::Input) added.input = describeInput(tensor.value);
    }
  }

  void addSteps() {
    plan_.steps = passes_.steps;
    const std::vector<bool> mayOverlapNext = findOverlaps(passes_, lifetimes_);
    for (const auto& [index, step] : std::views::enumerate(plan_.steps)) {
      if (auto* upload = std::get_if<plan::UploadStep>(&step)) upload->hostTensor = hostIndices_[upload->hostTensor];
      if (auto* download = std::get_if<plan::DownloadStep>(&step))
        download->hostTensor = hostIndices_[download->hostTensor];
      if (auto* host = std::get_if<plan::HostStep>(&step))
        *host = {hostIndices_[host->output], addNodeName(host->node)};
      auto* pass = std::get_if<plan::PassStep>(&step);
      if (pass == nullptr) continue;
      for (const int origin : std::exchange(pass->nodes, {})) {
        if (origin != 0 && !std::ranges::contains(pass->nodes, addNodeName(origin)))
          pass->nodes.push_back(addNodeName(origin));
      }
      pass->mayOverlapNext = mayOverlapNext[index];
    }
  }

  void addLoops() {
    plan_.loops = passes_.loops;
    for (const auto& [loop, tripCount] : std::views::zip(plan_.loops, passes_.tripCounts)) {
      loop.tripCount = extents_.addExtent(tripCount);
      forEachHostTensor(loop, [&](int& tensor) { tensor = hostIndices_[tensor]; });
    }
  }

  void addOutputsAndAssertions() {
    plan_.outputs = passes_.outputs;
    for (const auto& [output, requested] : std::views::zip(plan_.outputs, segment_.outputs)) {
      output.shape = extents_.addExtents(requested.value.shape());
      output.minElement = extents_.addExtent(requested.value->getBounds().low);
      output.maxElement = extents_.addExtent(requested.value->getBounds().high);
      if (output.isOnHost) output.tensor = hostIndices_[output.tensor];
    }
    const size_t outputCount = plan_.outputs.size() - segment_.assertions.size();
    for (const auto& [assertion, condition] :
         std::views::zip(segment_.assertions, std::span(plan_.outputs).subspan(outputCount))) {
      plan_.steps.emplace_back(
          plan::AssertionStep{condition.tensor, addNodeName(assertion.origin), extents_.addText(assertion.message)});
    }
    plan_.outputs.resize(outputCount);
  }

  void giveEachPassANamedProgram() {
    const std::vector<plan::Program> programs = std::exchange(plan_.programs, {});
    const std::vector<plan::Kernel> kernels = std::exchange(plan_.kernels, {});
    for (plan::Step& step : plan_.steps) {
      auto* pass = std::get_if<plan::PassStep>(&step);
      if (pass == nullptr) continue;
      plan::Kernel& kernel = plan_.kernels.emplace_back(kernels[pass->kernel]);
      plan::Program& program = plan_.programs.emplace_back(programs[kernel.program]);
      pass->kernel = kernel.program = static_cast<int>(plan_.kernels.size()) - 1;
      std::vector<std::string> names;
      for (const int node : pass->nodes) names.push_back(plan_.nodeNames[node]);
      program.source = shader::addHeaderComment(program.source, kernel.kind + " " + kernel.schedule.format, names);
    }
    plan_.programsNameNodes = true;
  }

  const Segment& segment_;
  const PassGraph& passes_;
  ir::ShapeProgramBuilder extents_;
  std::vector<plan::Lifetime> lifetimes_;
  const Target& target_;
  plan::CompiledPlan plan_;
  std::unordered_map<int, int> constantIndices_;  ///< By value id.
  std::vector<int> hostIndices_;                  ///< By host tensor of `passes_`.
  std::unordered_map<std::string, int> nodeIndices_;
};

}  // namespace

plan::CompiledPlan assemblePlan(const Segment& segment, const PassGraph& passes, GeneratedCode code,
                                ir::ShapeProgramBuilder extents, const Target& target) {
  return PlanAssembler(segment, passes, std::move(extents), target).assemble(std::move(code));
}

}  // namespace texelrt::compiler
