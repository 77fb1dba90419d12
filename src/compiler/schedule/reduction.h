// Scheduling the loops of reductions other than contractions.
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

/// Completes a schedule that has its tiling. With `mayChangeTiling`, quad lanes may share the reduction.
Schedule scheduleReduction(Schedule schedule, const Kernel& kernel, std::span<const Operand> operands,
                           bool mayChangeTiling, const Target& target);

}  // namespace texelrt::compiler
