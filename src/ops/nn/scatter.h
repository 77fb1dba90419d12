// Scatter, lowered to gathers.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// Returns `data` [batch..., n, rest...] with `updates` [batch..., u, rest...] written at `targets` [batch..., u],
/// which are Int64 in [0, n). Without a combiner, the last update of an element wins.
Value scatter(Graph& graph, Value data, Value targets, Value updates, std::optional<Combiner> combiner);

}  // namespace texelrt::ops
