#include "compiler/dry_run.h"

#include "ir/interpreter.h"
#include "ir/loop.h"

namespace texelrt::compiler {
namespace {

using ir::Value;

class QueryEvaluator {
 public:
  QueryEvaluator(std::span<const std::optional<Tensor>> inputs, bool& isEstimate)
      : inputs_(inputs), isEstimate_(isEstimate) {}

  Tensor evaluateQuery(Value queried) {
    const ir::KnownValues findKnown = [this](Value value) { return findKnownValue(value); };
    const double work = estimateWork(queried);
    if (work <= remainingWork_) {
      remainingWork_ -= work;
      return results_[queried->id] = ir::evaluate(queried, findKnown);
    }
    isEstimate_ = true;
    Shape shape;
    for (const ir::Dim& extent : queried.shape()) shape.push_back(extent.getUnguardedValue());
    const std::vector<int64_t> elements(elementCount(shape), queried.type() == DataType::Bool ? 0 : 1);
    return results_[queried->id] = Tensor(shape, elements).cast(queried.type());
  }

 private:
  std::optional<Tensor> findKnownValue(Value value) const {
    if (const auto found = results_.find(value->id); found != results_.end()) return found->second;
    if (value->primitive != ir::Primitive::Input) return std::nullopt;
    if (value->position == ir::Graph::kRunSeedPosition) return Tensor(DataType::UInt32, {});
    return value->position < std::ssize(inputs_) ? inputs_[value->position] : std::nullopt;
  }

  /// In evaluations of one element of a Map.
  double estimateWork(Value queried) const {
    const auto isKnown = [this](Value value) { return findKnownValue(value).has_value(); };
    double work = 0;
    for (const Value value : findAncestors(std::span(&queried, 1), isKnown)) {
      if (isKnown(value) || value->primitive == ir::Primitive::Constant) continue;
      if (value->primitive == ir::Primitive::Input || isLoopNode(value)) return std::numeric_limits<double>::infinity();
      work += static_cast<double>(value.size().getUnguardedValue()) *
              static_cast<double>(product(value->reduced).getUnguardedValue());
    }
    return work;
  }

  std::span<const std::optional<Tensor>> inputs_;
  bool& isEstimate_;
  double remainingWork_ = 1e7;
  std::unordered_map<int, Tensor> results_;  ///< By value id.
};

}  // namespace

DryRun planSegments(const model::Graph& model, const PlanRequest& request,
                    std::span<const std::optional<Tensor>> inputs, const Target& target) {
  const CompileCallbacks callbacks{.generatesShaders = false};
  DryRun dryRun;
  ir::GuardRecorder guards;
  ir::Graph graph;
  QueryEvaluator evaluator(inputs, dryRun.isEstimate);
  try {
    const Segment last = lowerToSegments(model, request, {}, target, graph, guards, [&](const Segment& segment) {
      plan::CompiledPlan plan = compileSegment(segment, target, callbacks);
      return dryRun.segments.emplace_back(std::move(plan), evaluator.evaluateQuery(segment.outputs[0].value)).result;
    });
    dryRun.segments.push_back({compileSegment(last, target, callbacks), {}});
  } catch (const Error& error) {
    if (!dryRun.isEstimate) throw;
    dryRun.error = error.what();
  }
  return dryRun;
}

}  // namespace texelrt::compiler
