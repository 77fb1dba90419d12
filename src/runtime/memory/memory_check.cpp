#include "runtime/memory/memory_check.h"

#include "backends/host_memory.h"
#include "base/fail.h"

namespace texelrt::runtime {
namespace {

/// A reshape or a slice may be a view of its input, and so need no memory.
bool mayAliasInput(const plan::CompiledPlan& plan, const ir::ExtentValues& extents, const ir::NodeRecord& node) {
  const bool mayBeView = node.primitive == ir::Primitive::Host ||
                         (node.primitive == ir::Primitive::Map && node.body.back().op == ir::Op::Load);
  return mayBeView && std::ranges::any_of(node.inputs, [&](int input) {
           return elementCount(extents[plan.hostTensors[input].definition.shape]) >= elementCount(extents[node.shape]);
         });
}

int64_t computePeakHostTensorBytes(const plan::CompiledPlan& plan, const ir::ExtentValues& extents,
                                   std::span<const size_t> lastHostUses) {
  std::vector<int64_t> freedBytesByStep(plan.steps.size() + 1);
  int64_t liveBytes = 0;
  int64_t peakBytes = 0;
  for (size_t stepIndex = 0; stepIndex < plan.steps.size(); ++stepIndex) {
    const auto allocate = [&](int tensor) {
      const ir::NodeRecord& node = plan.hostTensors[tensor].definition;
      const int64_t bytes = elementCount(extents[node.shape]) * static_cast<int64_t>(byteSize(node.type));
      liveBytes += bytes;
      freedBytesByStep[std::max(lastHostUses[tensor], stepIndex)] += bytes;
    };
    const plan::Step& step = plan.steps[stepIndex];
    if (const auto* download = std::get_if<plan::DownloadStep>(&step)) allocate(download->hostTensor);
    if (const auto* host = std::get_if<plan::HostStep>(&step);
        host != nullptr && !mayAliasInput(plan, extents, plan.hostTensors[host->output].definition))
      allocate(host->output);
    if (const auto* start = std::get_if<plan::LoopStep>(&step)) {
      for (const plan::HostState& state : plan.loops[start->loop].hostStates) {
        if (state.history) allocate(*state.history);
      }
    }
    peakBytes = std::max(peakBytes, liveBytes);
    liveBytes -= freedBytesByStep[stepIndex];
  }
  return peakBytes;
}

int64_t computeDeviceBytes(const plan::CompiledPlan& plan, const ir::ExtentValues& extents,
                           const WorkingMemory& workingMemory) {
  using Role = plan::DeviceTensor::Role;
  int64_t bytes = 0;
  for (const texture::StorageSpec& block : workingMemory.getAllocations()) bytes += block.getByteCount();
  for (const plan::DeviceTensor& tensor : plan.deviceTensors) {
    if (tensor.role != Role::Weight && tensor.role != Role::Output) continue;
    if (tensor.layout.kind == texture::StorageKind::CallerTexture) continue;
    for (size_t part = 0; part < tensor.parts.size(); ++part)
      bytes += evaluateStorage(tensor, part, extents).getByteCount();
  }
  return bytes;
}

}  // namespace

void checkPlanFitsHostMemory(const plan::CompiledPlan& plan, const ir::ExtentValues& extents,
                             std::span<const size_t> lastHostUses, const WorkingMemory& workingMemory,
                             device::Device& device) {
  const int64_t deviceBytes =
      device.getCapabilities().usesHostMemory ? computeDeviceBytes(plan, extents, workingMemory) : 0;
  const int64_t requiredBytes = computePeakHostTensorBytes(plan, extents, lastHostUses) + deviceBytes;
  // Storage that the device already holds may be reused.
  const int64_t newBytes = requiredBytes - std::min(deviceBytes, device.counters().liveBytes);
  if (requiredBytes > device::getHostMemoryBytes()) {
    failDevice("out of memory: the run needs at least {} MiB of host memory, and the host has {} MiB",
               requiredBytes >> 20, device::getHostMemoryBytes() >> 20);
  }
  if (!device::canAllocateHostMemory(newBytes)) {
    failDevice(
        "out of memory: the run needs at least {} MiB more of host memory, which this process's limits do not allow",
        newBytes >> 20);
  }
}

}  // namespace texelrt::runtime
