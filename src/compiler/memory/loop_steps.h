// What loops change about the order of steps and the lifetimes of tensors.
#pragma once

#include "compiler/memory/step_order.h"

namespace texelrt::compiler {

/// Moves each step whose result is the same in all iterations in front of its loop. Fusion materializes a value where
/// its first consumer is, so a later consumer outside the loop relies on this too.
void hoistLoopInvariantSteps(PassGraph& passes);

/// Keeps a loop's states, and the tensors that its body reads from outside, live through all of its steps.
void extendLifetimesOverLoops(const PassGraph& passes, std::span<Lifetime> lifetimes);

}  // namespace texelrt::compiler
