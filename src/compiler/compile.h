// The compiler's entry point: from an ONNX graph and its inputs' shapes to a CompiledPlan.
#pragma once

#include <functional>

#include "compiler/segments.h"
#include "model/graph.h"
#include "plan/compiled_plan.h"
#include "target/target.h"

namespace texelrt::compiler {

struct CompileCallbacks {
  /// Sees each program as soon as it is printed, so that a driver can compile it while the compiler continues.
  std::function<void(const plan::Program&)> onProgram{};
  /// Where lowering needs a value that depends on the inputs' elements, such as a computed shape or a branch's
  /// condition, the work so far becomes a segment of its own. This runs it, and returns its first output.
  std::function<Tensor(plan::CompiledPlan)> runSegment{};
  bool generatesShaders = true;  ///< Without them, a plan serves only for a report.
};

/// The stages after lowering.
plan::CompiledPlan compileSegment(const Segment& segment, const Target& target, const CompileCallbacks& callbacks);

/// Returns the last segment. `resolved` has the results of any segments for the same `request` that have already run;
/// those are not compiled again.
plan::CompiledPlan compile(const model::Graph& model, const PlanRequest& request, std::vector<ResolvedValue> resolved,
                           const target::Target& target, const CompileCallbacks& callbacks);

}  // namespace texelrt::compiler
