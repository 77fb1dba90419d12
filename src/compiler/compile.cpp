#include "compiler/compile.h"

#include "compiler/assemble_plan.h"
#include "compiler/codegen/programs.h"
#include "compiler/fusion/pass_graph_builder.h"
#include "compiler/memory/step_order.h"

namespace texelrt::compiler {

plan::CompiledPlan compileSegment(const Segment& segment, const Target& target, const CompileCallbacks& callbacks) {
  // fusion/: where each value is computed, and which values share a kernel. Each kernel gets its schedule (schedule/)
  // and its layouts (layout/) as soon as it is complete, because fusing its consumers depends on them.
  const Placements placements(segment, target);
  PassGraph passes = buildPassGraph(segment, placements, target);
  // codegen/: a shader and its launches for each distinct kernel.
  ir::ShapeProgramBuilder extents;
  GeneratedCode code =
      generateCode(passes, segment.graph, target, extents, callbacks.onProgram, callbacks.generatesShaders);
  // memory/: the order of the steps, and so the lifetimes from which the runtime assigns storage.
  orderSteps(passes, target);
  return assemblePlan(segment, passes, std::move(code), std::move(extents), target);
}

plan::CompiledPlan compile(const model::Graph& model, const PlanRequest& request, std::vector<ResolvedValue> resolved,
                           const Target& target, const CompileCallbacks& callbacks) {
  // ops/: ONNX nodes to primitives.
  ir::GuardRecorder guards;
  ir::Graph graph;
  const Segment last = lowerToSegments(
      model, request, std::move(resolved), target, graph, guards,
      [&](const Segment& segment) { return callbacks.runSegment(compileSegment(segment, target, callbacks)); });
  return compileSegment(last, target, callbacks);
}

}  // namespace texelrt::compiler
