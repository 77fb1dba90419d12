// Refuses a plan that cannot fit in host memory before any of its steps runs.
#pragma once

#include "runtime/memory/working_memory.h"

namespace texelrt::runtime {

/// Throws if a lower bound of the plan's host memory exceeds what is available. `lastHostUses` has the index of each
/// host tensor's last step. A GPU's own memory needs no estimate: it is allocated before the first step.
void checkPlanFitsHostMemory(const plan::CompiledPlan& plan, const ir::ExtentValues& extents,
                             std::span<const size_t> lastHostUses, const WorkingMemory& workingMemory,
                             device::Device& device);

}  // namespace texelrt::runtime
