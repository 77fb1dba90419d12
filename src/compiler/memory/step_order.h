// Step ordering, and the liveness analysis that depends on it.
#pragma once

#include "compiler/pass_graph.h"

namespace texelrt::compiler {

using plan::Lifetime;

/// Reorders the steps to batch device work and shorten lifetimes.
void orderSteps(PassGraph& passes, const Target& target);

/// One for each device tensor.
std::vector<Lifetime> computeLifetimes(const PassGraph& passes);

/// For each step, whether it and the next are passes that may run concurrently under any memory plan.
std::vector<bool> findOverlaps(const PassGraph& passes, std::span<const Lifetime> lifetimes);

}  // namespace texelrt::compiler
