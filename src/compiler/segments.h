// Lowering a model, and cutting the result wherever lowering needs a value that only a run can compute.
#pragma once

#include "compiler/plan_request.h"
#include "ir/graph.h"
#include "ir/symbol.h"
#include "model/graph.h"
#include "target/target.h"

namespace texelrt::compiler {

using target::Target;

/// A value that a segment must compute.
struct SegmentOutput {
  ir::Value value;
  MemoryLocation location = MemoryLocation::Host;  ///< A texture's value is [height, width, 4].
  /// It steers the run and is no output of the model, so integer work for it is better done on the host.
  bool isControlValue = false;
};

/// The part of a graph that one CompiledPlan computes.
struct Segment {
  const ir::Graph& graph;
  std::vector<SegmentOutput> outputs;  ///< Followed by the condition of each of `assertions`.
  std::vector<ir::RuntimeAssertion> assertions;
  /// Where a value is if the run supplies it: an input, or an output of an earlier segment.
  std::function<std::optional<MemoryLocation>(ir::Value)> findSuppliedValue;
  bool isLast = true;
  Hash queryFingerprint = 0;            ///< See CompiledPlan.
  ir::GuardRecorder* guards = nullptr;  ///< Null if there are no variables.
};

/// Lowers `model` into `graph`, and returns the last segment. `runSegment` compiles and runs each earlier one that is
/// not in `resolved`, and returns its first output.
Segment lowerToSegments(const model::Graph& model, const PlanRequest& request, std::vector<ResolvedValue> resolved,
                        const Target& target, ir::Graph& graph, ir::GuardRecorder& guards,
                        const std::function<Tensor(const Segment&)>& runSegment);

}  // namespace texelrt::compiler
