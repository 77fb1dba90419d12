// From a kernel's grid to the draws or dispatches of one run.
#pragma once

#include "plan/compiled_plan.h"
#include "plan/launch.h"

namespace texelrt::runtime {

/// The launches that write `part` of the kernel's output.
std::vector<plan::Launch> expandLaunches(const plan::Kernel& kernel, size_t part, const ir::ExtentValues& extents,
                                         int screenTileSide);

}  // namespace texelrt::runtime
