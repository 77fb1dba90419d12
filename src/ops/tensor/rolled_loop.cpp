#include "ops/tensor/rolled_loop.h"

#include <ranges>

#include "ir/loop.h"
#include "ops/builders.h"
#include "ops/graph_lowerer.h"

namespace texelrt::ops {
namespace {

struct LoweredBody {
  Values states;  ///< One for each carried value.
  IterationResults results;
};

LoweredBody lowerBodyOnce(Context& c, ir::LoopBuilder& loop, const std::vector<NodeValue>& initialValues,
                          const BodyFunction& lowerBody) {
  LoweredBody body;
  std::vector<NodeValue> variables;
  for (const NodeValue& initial : initialValues) {
    if (!initial.tensor) failUnsupported("loop-carried value {} is not a tensor", variables.size());
    variables.push_back({body.states.emplace_back(loop.addState(initial.tensor))});
  }
  c.getLowerer().enterLoop(loop.getIndex());
  body.results = lowerBody(loop.getIndex(), variables);
  for (const auto& [index, state] : std::views::enumerate(body.states)) {
    const Value next = body.results.carried[index].tensor;
    if (!next || next.type() != state.type() || next.shape() != state.shape())
      failUnsupported("the type or shape of loop-carried value {} changes between iterations", index);
    loop.setNext(state, next);
  }
  return body;
}

LoopResults finishLoop(ir::LoopBuilder& loop, const LoweredBody& body) {
  Values scanStates;
  for (const Value value : body.results.scanOutputs) scanStates.push_back(loop.addScanOutput(value));
  loop.finish(joinLists(body.states, scanStates));
  LoopResults results;
  for (const Value state : body.states) results.carried.push_back(loop.getFinalValue(state));
  for (const Value state : scanStates) results.scanOutputs.push_back(loop.getHistory(state));
  return results;
}

}  // namespace

LoopResults lowerRolledLoop(Context& c, std::optional<Dim> tripCount, Value initialCondition,
                            const std::vector<NodeValue>& initialValues, const BodyFunction& lowerBody) {
  GraphLowerer::Checkpoint checkpoint(c.getLowerer());
  ir::LoopBuilder loop(c.graph, tripCount.value_or(ir::kMaxTripCount));
  const LoweredBody body = lowerBodyOnce(c, loop, initialValues, lowerBody);
  const Value alwaysTrue = fill(c.graph, {}, ir::boolean(true));
  const Value condition = body.results.condition ? body.results.condition : alwaysTrue;
  const bool hasCondition = initialCondition || condition.at({}).asInteger() != 1;
  if (hasCondition) loop.setCondition(initialCondition ? initialCondition : alwaysTrue, condition);
  if (!hasCondition && !tripCount)
    failUnsupported("its condition is always true, and it has no trip count of at most {}", ir::kMaxTripCount);
  if (!hasCondition || body.results.scanOutputs.empty()) {
    checkpoint.commit();
    return finishLoop(loop, body);
  }

  // The length of the scan outputs determines their storage, so a first loop only counts the iterations.
  const Dim iterationCount = c.resolveDim(loop.finish({}));
  checkpoint.restore();
  ir::LoopBuilder countedLoop(c.graph, iterationCount);
  const LoweredBody countedBody = lowerBodyOnce(c, countedLoop, initialValues, lowerBody);
  checkpoint.commit();
  return finishLoop(countedLoop, countedBody);
}

}  // namespace texelrt::ops
