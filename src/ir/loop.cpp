#include "ir/loop.h"

#include <utility>

namespace texelrt::ir {
namespace {

Value combineConditions(Graph& graph, Value a, Value b) {
  return graph.map({}, [&](const Index&) { return a.at({}) && b.at({}); });
}

}  // namespace

bool isHistory(Value result) {
  return result.rank() > result->inputs[0]->definition->states[result->position].current.rank();
}

LoopBuilder::LoopBuilder(Graph& graph, Dim tripCount)
    : graph_(graph),
      loop_{graph.loopCount_++, tripCount, {}, {}, {}},
      parent_(std::exchange(graph.openLoop_, loop_.id)),
      parentAssertions_(std::exchange(graph.loopAssertions_, {})) {
  loop_.index = addVariable(DataType::Int64, {}, {0, tripCount - 1});
}

LoopBuilder::~LoopBuilder() {
  if (graph_.openLoop_ == loop_.id) close();
}

void LoopBuilder::close() {
  graph_.openLoop_ = parent_;
  graph_.loopAssertions_ = std::move(parentAssertions_);
}

Value LoopBuilder::addVariable(DataType type, Dims shape, const DimRange& bounds) {
  const int position = variableCount_++;
  Node node{.primitive = Primitive::LoopVariable,
            .type = type,
            .shape = std::move(shape),
            .position = position,
            .loop = loop_.id};
  node.setBounds(bounds);
  return graph_.add(std::move(node), combineHash(loop_.id, position));
}

LoopState& LoopBuilder::getState(Value variable) {
  return *std::ranges::find(loop_.states, variable, &LoopState::current);
}

Value LoopBuilder::addState(Value initial) {
  return loop_.states.emplace_back(initial, addVariable(initial.type(), initial.shape(), {})).current;
}

// Equal extents may be different dynamic quantities, and the state must have the same ones in every iteration.
void LoopBuilder::setNext(Value state, Value next) {
  if (!areIdentical(state.shape(), next.shape())) {
    next = graph_.addMap({.type = next.type(), .shape = state.shape(), .body = next.at(makeIndex(state.shape()))});
  }
  getState(state).next = next;
}

Value LoopBuilder::addScanOutput(Value value) {
  const auto found = std::ranges::find(loop_.states, value, &LoopState::next);
  if (found != loop_.states.end()) return found->current;
  return loop_.states.emplace_back(Value(), addVariable(value.type(), value.shape(), value->getBounds()), value)
      .current;
}

void LoopBuilder::setCondition(Value initial, Value next) {
  condition_ = addState(initial);
  setNext(condition_, next);
}

void LoopBuilder::removeUnusedStates(std::vector<Value> roots) {
  std::unordered_set<const Node*> visited;
  while (!roots.empty()) {
    const Value value = roots.back();
    roots.pop_back();
    if (value->loop < loop_.id || !visited.insert(&*value).second) continue;
    roots.insert(roots.end(), value->inputs.begin(), value->inputs.end());
    if (value->primitive == Primitive::LoopVariable && value->loop == loop_.id && value != loop_.index)
      roots.push_back(getState(value).next);
  }
  std::erase_if(loop_.states, [&](const LoopState& state) { return !visited.contains(&*state.current); });
}

Value LoopBuilder::finish(std::vector<Value> states) {
  // An assertion accumulates in a state and is checked after the loop, so that it needs no readback per iteration.
  std::vector<RuntimeAssertion> assertions = graph_.loopAssertions_;
  const int origin = graph_.getOrigin();
  for (RuntimeAssertion& assertion : assertions) {
    graph_.setOrigin(assertion.origin);
    // A loop whose exit depends on an invalid index might otherwise never end.
    if (condition_) setNext(condition_, combineConditions(graph_, getState(condition_).next, assertion.condition));
    if (assertion.condition->loop != loop_.id) continue;
    const Value holds = addState(graph_.map({}, [](const Index&) { return boolean(true); }));
    setNext(holds, combineConditions(graph_, holds, assertion.condition));
    states.push_back(assertion.condition = holds);
  }
  graph_.setOrigin(origin);
  if (condition_) states.push_back(condition_);
  removeUnusedStates(std::move(states));
  if (condition_) loop_.condition = static_cast<int>(&getState(condition_) - loop_.states.data());

  std::vector<Value> inputs{loop_.index};
  for (const LoopState& state : loop_.states) {
    if (state.initial) inputs.push_back(state.initial);
    inputs.insert(inputs.end(), {state.current, state.next});
  }
  close();
  node_ = graph_.add({.primitive = Primitive::Loop,
                      .type = DataType::Int64,
                      .range = {0, kMaxTripCount},
                      .position = loop_.id,
                      .definition = std::make_shared<const Loop>(loop_),
                      .inputs = std::move(inputs),
                      .loop = parent_},
                     combineHash(0, loop_.id));

  for (RuntimeAssertion& assertion : assertions) {
    graph_.setOrigin(assertion.origin);
    const Value holds = assertion.condition;
    const auto holdsIfEntered = [&](const Index&) {
      return condition_ ? holds.at({}) || !getState(condition_).initial.at({}) : holds.at({});
    };
    graph_.addAssertion(holds->loop == loop_.id ? getFinalValue(holds) : graph_.map({}, holdsIfEntered),
                        std::move(assertion.message.format), std::move(assertion.message.arguments));
  }
  graph_.setOrigin(origin);
  return node_;
}

Value LoopBuilder::addResult(Value state, Dims shape) {
  const LoopState& entry = getState(state);
  const int position = static_cast<int>(&entry - loop_.states.data());
  Node node{.primitive = Primitive::LoopResult,
            .type = state.type(),
            .shape = std::move(shape),
            .position = position,
            .inputs = {node_}};
  node.setBounds(entry.next->getBounds().unite((entry.initial ? entry.initial : entry.next)->getBounds()));
  return graph_.add(std::move(node), combineHash(node_->hash, position));
}

Value LoopBuilder::getFinalValue(Value state) { return addResult(state, state.shape()); }

Value LoopBuilder::getHistory(Value state) {
  Dims shape = state.shape();
  shape.insert(shape.begin(), loop_.tripCount);
  return addResult(state, std::move(shape));
}

}  // namespace texelrt::ir
