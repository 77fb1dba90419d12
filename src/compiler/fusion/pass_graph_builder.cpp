#include "compiler/fusion/pass_graph_builder.h"

#include "base/interrupt.h"
#include "compiler/fusion/fuser.h"
#include "compiler/fusion/loop_passes.h"
#include "compiler/layout/boundary_layout.h"

namespace texelrt::compiler {
namespace {

using ir::Value;

class PassGraphBuilder {
 public:
  PassGraphBuilder(const Segment& segment, const Placements& placements, const Target& target,
                   StateLayouts& stateLayouts)
      : segment_(segment),
        placements_(placements),
        target_(target),
        passBuilder_(passes_, target),
        fuser_(passBuilder_, placements, target, [this](Value value) { return moveToDevice(value); }),
        loopBuilder_(passes_, passBuilder_, fuser_, placements, target, stateLayouts,
                     {[this](Value value) { addValue(value); }, [this](Value value) { return moveToHost(value); },
                      [this](Value value) { return addHostTensor({HostSource::Step, value}); }}) {}

  PassGraph build() && {
    const ir::Graph& graph = segment_.graph;
    std::unordered_set<int> deviceOutputIds;
    for (const SegmentOutput& output : segment_.outputs) {
      if (output.location == MemoryLocation::Device) deviceOutputIds.insert(output.value->id);
    }
    for (const Value value : placements_.getOrder()) {
      if (value->loop != ir::kNoLoop) continue;
      addValue(value);
      if (deviceOutputIds.contains(value->id)) withNodeContext(graph, value->origin, [&] { writeSharedOutput(value); });
    }
    // Every pass is queued before the first readback waits.
    for (const SegmentOutput& output : segment_.outputs) {
      if (output.location == MemoryLocation::Host && comesFromDevice(output.value))
        withNodeContext(graph, output.value->origin, [&] { copyForDownload(output.value); });
    }
    for (const SegmentOutput& output : segment_.outputs)
      passes_.outputs.push_back(withNodeContext(graph, output.value->origin, [&] { return addOutput(output); }));
    return std::move(passes_);
  }

 private:
  using HostSource = plan::HostTensor::Source;

  void addValue(Value value) {
    pollInterrupt();
    const Placement& placement = placements_[value];
    if (value->primitive == ir::Primitive::Loop && !placement.isLeaf)
      withNodeContext(segment_.graph, value->origin, [&] { loopBuilder_.addLoop(value); });
    if (isLoopNode(value)) return;
    if (placement.isOnHost) addHostStep(value);
    if (placement.isOnDevice) withNodeContext(segment_.graph, value->origin, [&] { fuser_.define(value); });
  }

  bool comesFromDevice(Value value) const {
    if (!placements_[value].isLeaf) return !placements_[value].isOnHost;
    return segment_.findSuppliedValue(value).value_or(MemoryLocation::Host) != MemoryLocation::Host;
  }

  texture::Layout makeCallerLayout(Value value, MemoryLocation location) const {
    return location == MemoryLocation::Texture ? makeCallerTextureLayout(value.dim(0), value.dim(1), target_)
                                               : makeDeviceTensorLayout(value.size(), value.type(), target_);
  }

  // Its consumers read the output tensor, so that it is written once and not once more for them.
  void writeSharedOutput(Value value) {
    if (placements_[value].isOnDevice && comesFromDevice(value) && fuser_.isSharedConcatenation(value))
      outputSlotsByValueId_[value->id] = fuser_.materializeFlat(value, makeCallerLayout(value, MemoryLocation::Device));
  }

  plan::Output addOutput(const SegmentOutput& output) {
    const Value value = output.value;
    plan::Output result{.type = value.type(), .valueId = value->id};
    result.isOnHost = output.location == MemoryLocation::Host ||
                      (output.location == MemoryLocation::Device && !comesFromDevice(value));
    if (result.isOnHost) {
      result.tensor = moveToHost(value);
    } else {
      const auto written = outputSlotsByValueId_.extract(output.location == MemoryLocation::Device ? value->id : -1);
      result.tensor = passBuilder_.getDeviceTensor(
          written ? written.mapped() : fuser_.copyTo(value, makeCallerLayout(value, output.location)));
      passes_.deviceTensors[result.tensor].role = DeviceTensor::Role::Output;
    }
    return result;
  }

  int addHostTensor(HostTensor tensor) {
    const int index = hostTensorsByValueId_[tensor.value->id] = static_cast<int>(passes_.hostTensors.size());
    passes_.hostTensors.push_back(std::move(tensor));
    return index;
  }

  void addHostStep(Value value) {
    std::vector<int> inputs;
    for (const Value input : value->inputs) inputs.push_back(moveToHost(input));
    const int output = addHostTensor({HostSource::Step, value, std::move(inputs)});
    passes_.steps.emplace_back(plan::HostStep{output, value->origin});
    if (placements_[value].needsHost && value.size() > 0 && value->readsInputs)
      passes_.hostOrigins.push_back(value->origin);
  }

  /// Returns a device tensor.
  int copyForDownload(Value value) {
    const auto [entry, isNew] = downloadCopiesByValueId_.try_emplace(value->id);
    if (isNew) {
      entry->second = passBuilder_.getDeviceTensor(
          fuser_.copyTo(value, makeTransferLayout(value.size(), value.type(), true, target_)));
    }
    return entry->second;
  }

  /// Returns a host tensor.
  int moveToHost(Value value) {
    if (const auto found = hostTensorsByValueId_.find(value->id); found != hostTensorsByValueId_.end())
      return found->second;
    if (!comesFromDevice(value))
      return addHostTensor({segment_.findSuppliedValue(value) ? HostSource::Input : HostSource::Constant, value});
    const int deviceTensor = copyForDownload(value);
    const int hostTensor = addHostTensor({HostSource::Step, value});
    passes_.steps.emplace_back(plan::DownloadStep{deviceTensor, hostTensor});
    return hostTensor;
  }

  /// Returns a slot.
  int moveToDevice(Value value) {
    const std::optional<MemoryLocation> supplied = segment_.findSuppliedValue(value);
    if (placements_[value].isLeaf && !supplied) return passBuilder_.addConstant(value, placements_[value].elementBits);
    if (supplied && *supplied != MemoryLocation::Host)
      return passBuilder_.addDeviceTensor({DeviceTensor::Role::Input, makeCallerLayout(value, *supplied), value},
                                          value.type());
    const texture::Layout layout = makeTransferLayout(value.size(), value.type(), false, target_);
    const int hostTensor = moveToHost(value);
    const int slot = passBuilder_.addDeviceTensor({.layout = layout}, value.type());
    passes_.steps.emplace_back(plan::UploadStep{hostTensor, passBuilder_.getDeviceTensor(slot)});
    return slot;
  }

  const Segment& segment_;
  const Placements& placements_;
  const Target& target_;
  PassGraph passes_;
  PassBuilder passBuilder_;
  Fuser fuser_;
  LoopPassBuilder loopBuilder_;
  std::unordered_map<int, int> hostTensorsByValueId_;
  std::unordered_map<int, int> outputSlotsByValueId_;
  std::unordered_map<int, int> downloadCopiesByValueId_;
};

}  // namespace

PassGraph buildPassGraph(const Segment& segment, const Placements& placements, const Target& target) {
  // A loop's body must read a state in the layout in which it writes it, and that is known only once it is scheduled.
  StateLayouts stateLayouts;
  PassGraph passes = PassGraphBuilder(segment, placements, target, stateLayouts).build();
  if (!stateLayouts.empty()) passes = PassGraphBuilder(segment, placements, target, stateLayouts).build();
  return passes;
}

}  // namespace texelrt::compiler
