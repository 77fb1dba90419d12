// Mixed precision: a contraction multiplies one texel of its depth in float16, and accumulates the result in float32.
#pragma once

#include "compiler/pass_graph.h"

namespace texelrt::compiler {

/// The slots of the operands that are multiplied in float16, or none if the kernel must compute in float32.
std::vector<int> findHalfProductOperands(const ScheduledKernel& scheduled, const Target& target);

}  // namespace texelrt::compiler
