// Plans a model for a report, without shaders, constants or a device.
#pragma once

#include "compiler/compile.h"

namespace texelrt::compiler {

struct DryRun {
  struct PlannedSegment {
    plan::CompiledPlan plan;  ///< Without programs.
    Tensor result;            ///< What selects the next segment.
  };
  std::vector<PlannedSegment> segments;
  /// A result would have taken long to compute, so it was assumed: 1 for a number, and false for a condition.
  bool isEstimate = false;
  std::string error;  ///< Why planning stopped after such an assumption, which may be the cause.
};

/// `inputs` has the elements of each of `request.inputs` that is on the host.
DryRun planSegments(const model::Graph& model, const PlanRequest& request,
                    std::span<const std::optional<Tensor>> inputs, const Target& target);

}  // namespace texelrt::compiler
