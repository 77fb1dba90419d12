#include "session/plan_summary.h"

#include "plan/variables.h"
#include "runtime/memory/working_memory.h"

namespace texelrt::session {

PlanSummary summarizeDryRun(const compiler::DryRun& dryRun, std::vector<int64_t> variables,
                            const target::DeviceCapabilities& capabilities) {
  PlanSummary summary{.isEstimate = dryRun.isEstimate, .incompleteReason = dryRun.error};
  for (const auto& [plan, result] : dryRun.segments) {
    const ir::ExtentValues extents = ir::ExtentValues::evaluate(plan.shapeProgram, variables).value();
    summary.passCount += plan.countPasses();
    plan.appendHostNodeNames(summary.hostNodes);
    for (const plan::DeviceTensor& tensor : plan.deviceTensors) {
      for (size_t part = 0; tensor.role == plan::DeviceTensor::Role::Weight && part < tensor.parts.size(); ++part)
        summary.weightBytes += runtime::evaluateStorage(tensor, part, extents).getByteCount();
    }
    runtime::WorkingMemory memory;
    memory.fitToExtents(plan, extents, capabilities);
    int64_t activationBytes = 0;
    for (const texture::StorageSpec& allocation : memory.getAllocations()) activationBytes += allocation.getByteCount();
    summary.activationBytes = std::max(summary.activationBytes, activationBytes);
    if (!plan.isLastSegment && plan::providesVariables(result)) plan::appendVariables(result, variables);
  }
  return summary;
}

}  // namespace texelrt::session
