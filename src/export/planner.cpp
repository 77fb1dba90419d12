#include "export/planner.h"

#include "base/fail.h"
#include "base/shader_file.h"
#include "compiler/compile.h"
#include "compiler/input_variables.h"
#include "export/constant_packer.h"
#include "export/samples.h"
#include "manifest/plan_loading.h"
#include "model/flat_interface.h"
#include "shader/header_comment.h"
#include "target/portable_target.h"

namespace texelrt::exporting {
namespace {

target::Target chooseTarget(const ExportOptions& options) {
  if (!options.device) return target::makePortableTarget(options.backend, options.limits, options.session);
  const device::Device& device = *options.device->driver();
  if (device.info().backend == Backend::Cpu) failInvalid("the cpu backend has no shaders");
  return makeTarget(device.getCapabilities(), device.getProfile(), options.session);
}

/// Host steps on a few elements, such as a loop's 64-bit counter, are part of a plan. Any other host node is refused.
void requireNoHostOperation(const plan::CompiledPlan& plan, const ir::ExtentValues& extents) {
  constexpr int64_t kMaxHostElements = 64;
  const auto needsDevice = [&](int tensor) {
    const ir::NodeRecord& record = plan.hostTensors[tensor].definition;
    return record.type == DataType::Float64 || elementCount(extents[record.shape]) > kMaxHostElements;
  };
  for (const plan::Step& step : plan.steps) {
    const auto* host = std::get_if<plan::HostStep>(&step);
    if (host == nullptr) continue;
    const ir::NodeRecord& record = plan.hostTensors[host->output].definition;
    if (record.primitive == ir::Primitive::Host ||
        (std::ranges::contains(plan.hostNodes, host->node) &&
         (needsDevice(host->output) || std::ranges::any_of(record.inputs, needsDevice)))) {
      failUnsupported("node '{}': only the host can compute it, so the model cannot be exported",
                      plan.nodeNames[host->node]);
    }
  }
}

/// A session's cache key tells plans apart by their static sizes. An export has only the guards.
void guardStaticSizes(const Sample& sample, std::span<const ValueInfo> declared, ir::ShapeProgram& program) {
  int variable = 0;
  const auto addGuard = [&](int64_t literal, ir::Relation relation) {
    program.instructions.push_back({{ir::ShapeOperation::Kind::Variable}, {variable}});
    program.guards.push_back({relation, literal, {}});
    program.guards.back().right.instruction = static_cast<int>(program.instructions.size()) - 1;
  };
  for (size_t index = 0; index < sample.size(); ++index, ++variable) {
    const compiler::InputSpec& input = sample[index];
    for (size_t axis = 0; axis < input.shape.size(); ++axis, ++variable) {
      if (input.dynamicAxes.contains(axis)) {
        addGuard(2, ir::Relation::LessEqual);
      } else if (!(*declared[index].shape)[axis].size) {
        addGuard(input.shape[axis], ir::Relation::Equal);
      }
    }
    if (compiler::getMagnitude(input.type, input.range) > 0) addGuard(1, ir::Relation::LessEqual);
  }
}

class ExportPlanner {
 public:
  ExportPlanner(const Model& model, const ExportOptions& options)
      : model_(model), options_(options), target_(chooseTarget(options)), space_(model, options) {
    contents_.info = {options.device ? options.device->info().backend : options.backend, options.session};
    contents_.language = target_.capabilities.language;
    contents_.inputs = space_.getInputs();
    contents_.outputs = model.outputs();
  }

  manifest::Export planAll() && {
    for (const Inputs& example : options_.examples) coverSample(space_.makeSample(example), true);
    const std::vector<SampleSpace::Sizes> list = space_.listSizes();
    const std::optional<SampleSpace::Sum> sum = coverSizes(list[0]) ? std::nullopt : findSum(list[0]);
    for (const SampleSpace::Sizes& sizes : list) {
      if (contents_.plans.size() >= kMaxPlanCount) break;
      if (const auto adjusted = sum ? space_.applySum(sizes, *sum) : sizes) coverSizes(*adjusted);
    }
    if (contents_.plans.empty()) throw Error(firstError_.value());
    const auto bytes = std::make_shared<const std::string>(packer_.takeBytes());
    contents_.weights = {bytes, bytes->data()};
    contents_.weightBytes = std::ssize(*bytes);
    return std::move(contents_);
  }

 private:
  /// A relation between dimensions under which the model accepts the typical sizes.
  std::optional<SampleSpace::Sum> findSum(const SampleSpace::Sizes& typicalSizes) {
    for (const SampleSpace::Sum& sum : space_.listSums()) {
      if (const auto sizes = space_.applySum(typicalSizes, sum); sizes && coverSizes(*sizes)) return sum;
    }
    return std::nullopt;
  }

  /// Returns whether the model accepts `sizes`.
  bool coverSizes(const SampleSpace::Sizes& sizes) {
    const auto [entry, isNew] = isAccepted_.try_emplace(sizes);
    if (!isNew) return entry->second;
    try {
      coverSample(space_.makeSample(sizes), false);
      return entry->second = true;
    } catch (const Error& error) {
      // An invalid sample is the sampler's fault. Any other failure of the first one concerns the model itself.
      if (error.kind() == ErrorKind::Cancelled || (error.kind() != ErrorKind::Invalid && contents_.plans.empty()))
        throw;
      if (!firstError_) firstError_ = error;
      return false;
    }
  }

  void coverSample(const Sample& sample, bool isRequired) {
    const std::vector<int64_t> variables = listVariables(sample);
    if (findPlan(contents_, variables) != nullptr) return;
    compiler::PlanRequest request{sample, {}};
    for (const ValueInfo& output : model_.outputs()) request.outputs.push_back({output.name});
    plan::CompiledPlan plan = compile(
        model_.graph(), request, {}, target_, {.runSegment = [](const plan::CompiledPlan&) -> Tensor {
          failUnsupported("a shape or a branch depends on the elements of a tensor, so the model cannot be exported");
        }});
    const ir::ExtentValues extents = ir::ExtentValues::evaluate(plan.shapeProgram, variables).value();
    requireNoHostOperation(plan, extents);
    if (!isRequired && !contents_.plans.empty() && elementCount(extents[plan.outputs[0].shape]) == 0) return;

    guardStaticSizes(sample, contents_.inputs, plan.shapeProgram);
    movePrograms(plan, extents);
    manifest::StoredPlan& stored = contents_.plans.emplace_back(packer_.packConstants(std::move(plan)));
    for (const compiler::InputSpec& input : sample) stored.sampleShapes.push_back(input.shape);
  }

  /// A shader is named after the first pass that uses it.
  void movePrograms(plan::CompiledPlan& plan, const ir::ExtentValues& extents) {
    for (const plan::Step& step : plan.steps) {
      const auto* pass = std::get_if<plan::PassStep>(&step);
      if (pass == nullptr) continue;
      const plan::Kernel& kernel = plan.kernels[pass->kernel];
      const plan::Program& program = plan.programs[kernel.program];
      const size_t index = contents_.shaders.size();
      if (!shaderIndices_.try_emplace(program.source, static_cast<int>(index)).second) continue;
      std::vector<std::string> nodes;
      for (const int node : pass->nodes) nodes.push_back(plan.nodeNames[node]);
      contents_.needsExactDerivatives |= program.source.contains("dFdx");
      contents_.shaders.push_back(
          {.file = makeShaderFileName(index, kernel.kind, nodes, contents_.info.backend),
           .interface = program.interface,
           .source =
               plan.programsNameNodes
                   ? program.source
                   : shader::addHeaderComment(program.source, kernel.kind + " " + extents[kernel.schedule], nodes)});
    }
    for (plan::Kernel& kernel : plan.kernels) kernel.program = shaderIndices_.at(plan.programs[kernel.program].source);
    plan.programs.clear();
  }

  const Model& model_;
  const ExportOptions& options_;
  target::Target target_;
  SampleSpace space_;
  ConstantPacker packer_;
  manifest::Export contents_;
  std::unordered_map<std::string, int> shaderIndices_;  ///< By source.
  std::map<SampleSpace::Sizes, bool> isAccepted_;
  std::optional<Error> firstError_;
};

}  // namespace

manifest::Export planExport(const Model& model, const ExportOptions& options) {
  if (model.graph().exported) failInvalid("the model is already an export");
  for (const UnsupportedNode& node : findUnsupportedNodes(model))
    failUnsupported("node '{}': {}", node.node, node.reason);
  for (const auto* values : {&model.inputs(), &model.outputs()}) {
    for (const ValueInfo& value : *values) {
      if (!model::isPlainTensor(value))
        failUnsupported("'{}' is a sequence or an optional, and an export takes and gives only tensors", value.name);
    }
  }
  return ExportPlanner(model, options).planAll();
}

}  // namespace texelrt::exporting
