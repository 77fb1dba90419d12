// Split-K: dividing one reduction among several invocations, whose partial results are then combined.
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

/// Sets `slices`, `partials`, `threadSlices` and `threads`. There are up to `requestedSlices` slices, and more if a
/// loop would otherwise be too long.
void splitReduction(Schedule& schedule, const ir::Dims& extents, int64_t requestedSlices, const Target& target);

/// Turns a kernel whose schedule has partials into the first of its two passes, which leaves each slice's result along
/// a new last axis.
void makePartialKernel(Kernel& kernel, Schedule& schedule, std::vector<Operand>& operands, const Target& target);

/// The second pass: `kernel`, reducing the partial results in operand `slot`.
Kernel makeCombiningKernel(Kernel kernel, int slot, int partials);

}  // namespace texelrt::compiler
