// Checks that each step of a plan finds its operands defined, and of the shapes that it assumes.
#include "manifest/plan_checker.h"

namespace texelrt::manifest {
namespace {

class StepChecker {
 public:
  StepChecker(const Export& contents, const plan::CompiledPlan& plan, ExtentChecker& extents)
      : contents_(contents), plan_(plan), extents_(extents), isWritten_(plan.deviceTensors.size()) {
    for (const plan::HostTensor& tensor : plan.hostTensors)
      isDefined_.push_back(tensor.source != plan::HostTensor::Source::Step);
  }

  void checkAll() {
    checkEach("steps", plan_.steps, [&](const plan::Step& step, int index) {
      stepIndex_ = index;
      std::visit([&](const auto& alternative) { checkStep(alternative); }, step);
    });
    require(openLoops_.empty(), "an endLoop step for each loop");
    checkEach("outputs", plan_.outputs, [&](const plan::Output& output, int) { readHostTensor(output.tensor); });
  }

 private:
  const ir::NodeRecord& getDefinition(int tensor) const {
    return getChecked(plan_.hostTensors, tensor, "a host tensor").definition;
  }

  const ir::NodeRecord& readHostTensor(int tensor) const {
    const ir::NodeRecord& definition = getDefinition(tensor);
    if (!isDefined_[tensor]) failInvalid("host tensor {} is read before a step computes it", tensor);
    return definition;
  }

  const ir::NodeRecord& writeHostTensor(int tensor) {
    const ir::NodeRecord& definition = getDefinition(tensor);
    if (isDefined_[tensor]) failInvalid("host tensor {} is set twice", tensor);
    isDefined_[tensor] = true;
    return definition;
  }

  const plan::DeviceTensor& useDeviceTensor(int index, bool isWritten) {
    const plan::DeviceTensor& tensor = getChecked(plan_.deviceTensors, index, "a device tensor");
    if (tensor.role == plan::DeviceTensor::Role::Weight) {
      require(!isWritten, "no step to write a weight");
      return tensor;
    }
    if (stepIndex_ < tensor.lifetime.first || stepIndex_ > tensor.lifetime.last)
      failInvalid("device tensor {} is used outside its firstStep and lastStep", index);
    if (!isWritten && !isWritten_[index]) failInvalid("device tensor {} is read before a step writes it", index);
    isWritten_[index] = true;
    return tensor;
  }

  void requireScalar(const ir::NodeRecord& definition, DataType type) {
    require(definition.type == type, fmt::format("a tensor of type {}", toString(type)));
    extents_.requireRelation(extents_.addProduct(definition.shape), ir::Relation::Equal, 1, "a scalar's size");
  }

  void requireSameValueType(const ir::NodeRecord& left, const ir::NodeRecord& right) {
    require(left.type == right.type, "one type for all tensors of a state");
    extents_.requireEqual(left.shape, right.shape, "a state's shape");
  }

  void checkTransfer(const ir::NodeRecord& host, const plan::DeviceTensor& device) {
    const texture::LayoutDescription& layout = device.layout;
    const texture::Tiling& tiling = layout.tiling;
    require(device.role == plan::DeviceTensor::Role::Working && layout.shape.size() == 1 && tiling.tile[0] == 1 &&
                tiling.elementBits == 32 && tiling.rowGroupAxes == 0 && tiling.quadLanes.empty() &&
                getTexelBytes(layout.format) == 16,
            "a row-major working tensor with 32-bit elements");
    const ir::Extent elementCount = extents_.addProduct(host.shape);
    extents_.requireRelation(elementCount, ir::Relation::Equal, layout.shape[0], "the number of elements");
    if (layout.partTexels > 0) {
      extents_.requireRelation(elementCount, ir::Relation::LessEqual, 4 * layout.partTexels * device.parts.size(),
                               "the size of the parts");
    }
  }

  void checkStep(const plan::HostStep& step) {
    getChecked(plan_.nodeNames, step.node, "the node");
    for (const int input : getDefinition(step.output).inputs) readHostTensor(input);
    require(!writeHostTensor(step.output).body.empty(), "an output with a body");
  }

  void checkStep(const plan::UploadStep& step) {
    checkTransfer(readHostTensor(step.hostTensor), useDeviceTensor(step.deviceTensor, true));
  }

  void checkStep(const plan::DownloadStep& step) {
    checkTransfer(writeHostTensor(step.hostTensor), useDeviceTensor(step.deviceTensor, false));
  }

  void checkStep(const plan::PassStep& step) {
    const plan::Kernel& kernel = getChecked(plan_.kernels, step.kernel, "the kernel");
    const shader::Interface& interface = contents_.shaders[kernel.program].interface;
    const auto requireBinding = [](const plan::DeviceTensor& tensor, const shader::Binding& binding) {
      if (tensor.layout.kind != binding.kind || tensor.layout.format != binding.format)
        failInvalid("the tensor for '{}' has another kind or format than the shader declares", binding.name);
    };
    int64_t slot = 0;
    for (const int input : step.inputs) {
      require(input != step.output, "an output that is none of the inputs");
      const plan::DeviceTensor& tensor = useDeviceTensor(input, false);
      for (size_t part = 0; part < tensor.parts.size(); ++part)
        requireBinding(tensor, getChecked(interface.inputs, slot++, "the shader's input"));
    }
    require(slot == std::ssize(interface.inputs), "a tensor for each input of the shader");
    requireBinding(useDeviceTensor(step.output, true), interface.output);
    for (const int node : step.nodes) getChecked(plan_.nodeNames, node, "a node");
    for (const plan::LoopParameter& parameter : kernel.loopParameters)
      require(std::ranges::contains(openLoops_, parameter.loop), "loop parameters only of enclosing loops");
    for (const int loop : openLoops_) {
      for (const plan::DeviceState& state : plan_.loops[loop].deviceStates) {
        if (state.keepsHistory && std::ranges::contains(state.tensors, step.output))
          require(!kernel.parameters.empty(), "a parameter for the slice of a history");
      }
    }
  }

  void checkStep(const plan::AssertionStep& step) {
    getChecked(plan_.nodeNames, step.node, "the node");
    for (const ir::Extent& argument : step.message.arguments) extents_.requireDefined(argument);
    requireScalar(readHostTensor(step.condition), DataType::Bool);
  }

  void checkStep(const plan::LoopStep& step) {
    constexpr size_t kMaxNesting = 64;
    const plan::Loop& loop = getChecked(plan_.loops, step.loop, "the loop");
    require(openLoops_.size() < kMaxNesting, "at most 64 nested loops");
    openLoops_.push_back(step.loop);
    extents_.requireDefined(loop.tripCount);
    requireScalar(writeHostTensor(loop.index), DataType::Int64);
    for (const plan::HostState& state : loop.hostStates) {
      if (state.initial) requireSameValueType(readHostTensor(*state.initial), writeHostTensor(state.current));
    }
    if (loop.condition) requireScalar(readHostTensor(*loop.condition), DataType::Bool);
    for (const auto& [tensors, keepsHistory] : loop.deviceStates) {
      const texture::LayoutDescription& layout = useDeviceTensor(tensors[0], true).layout;
      require(layout == useDeviceTensor(tensors[1], true).layout &&
                  plan_.deviceTensors[tensors[0]].parts.size() == plan_.deviceTensors[tensors[1]].parts.size(),
              "one layout for both tensors of a state");
      if (!keepsHistory) continue;
      for (const ir::Extent& extent : layout.shape) extents_.requireRange(extent, 1, kMaxTensorElements, "a history");
      if (layout.kind == texture::StorageKind::TextureArray)
        extents_.requireRange(layout.width, 1, extents_.addProduct({layout.rowGroupPitch, layout.tiling.getTileSide()}),
                              "a history's width");
    }
  }

  void checkStep(const plan::LoopEndStep& step) {
    require(!openLoops_.empty() && openLoops_.back() == step.loop, "the end of the innermost open loop");
    openLoops_.pop_back();
    const plan::Loop& loop = plan_.loops[step.loop];
    requireScalar(writeHostTensor(loop.iterationCount), DataType::Int64);
    for (const plan::HostState& state : loop.hostStates) {
      const ir::NodeRecord& next = readHostTensor(state.next);
      requireSameValueType(next, state.initial ? getDefinition(state.current) : writeHostTensor(state.current));
      if (state.result) requireSameValueType(next, writeHostTensor(*state.result));
      if (!state.history) continue;
      const ir::Extents& shape = writeHostTensor(*state.history).shape;
      require(!shape.empty(), "a history with an axis of iterations");
      extents_.requireRelation(loop.tripCount, ir::Relation::LessEqual, shape[0], "tripCount");
      extents_.requireEqual(std::span(shape).subspan(1), next.shape, "a history's slice");
    }
  }

  const Export& contents_;
  const plan::CompiledPlan& plan_;
  ExtentChecker& extents_;
  std::vector<bool> isDefined_;  ///< By host tensor.
  std::vector<bool> isWritten_;  ///< By device tensor.
  std::vector<int> openLoops_;
  int stepIndex_ = 0;
};

}  // namespace

void checkSteps(const Export& contents, const plan::CompiledPlan& plan, ExtentChecker& extents) {
  StepChecker(contents, plan, extents).checkAll();
}

}  // namespace texelrt::manifest
