// Computes primitives on the host: the constant folder, the host steps and the `cpu` backend.
#pragma once

#include "ir/graph.h"

namespace texelrt::ir {

/// One Map, Reduce or Host node from the tensors of `node.inputs`. A narrow float gives a Float32 tensor, so that
/// every backend keeps the same precision between nodes; its inputs may be of either type.
Tensor compute(const Node& node, std::span<const Tensor> inputs);

/// Returns the tensor of a value that need not be computed, such as an Input.
using KnownValues = std::function<std::optional<Tensor>(Value)>;

/// Computes `value` and its transitive inputs, freeing each intermediate after its last use.
Tensor evaluate(Value value, const KnownValues& known = {});

/// The same for several values, sharing their common inputs. `onResult` is called once for each distinct value.
void evaluateEach(std::span<const Value> values, const std::function<void(Value, const Tensor&)>& onResult,
                  const KnownValues& known = {});

}  // namespace texelrt::ir
