// Scheduling MatMul and Conv: enumerate the tiles that the target can hold, and take the cheapest.
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

/// `consumerStep` is LayoutPreference::positionStep.
Schedule scheduleContraction(const Kernel& kernel, std::span<const Operand> operands, int consumerStep,
                             const Target& target);

/// Whether texels hold 2×2 blocks of the matrices.
bool usesBlockPacking(const Reduction& contraction, const Target& target);

/// The steps in which a contraction reads its left or right operand.
AxisSteps getOperandSteps(const Reduction& contraction, bool isRight, const Target& target);

}  // namespace texelrt::compiler
