#include "compiler/fusion/loop_passes.h"

#include <ranges>

#include "compiler/layout/history_layout.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Value;
using texture::Layout;

struct LoopPassBuilder::OpenLoop {
  const ir::Loop& definition;
  Expr index;
  size_t firstStep = 0;
};

struct LoopPassBuilder::DeviceState {
  const ir::LoopState* definition;
  Layout layout;                  ///< Of the value in one iteration.
  std::optional<Layout> history;  ///< Of its tensors, if they keep every iteration.
  std::array<int, 2> slots{};

  /// Loads from the tensor that holds the state before iterations of the given parity.
  Expr load(int parity, const Expr& iteration, ir::Index index, const Expr& prototype) const {
    if (index.empty()) index.emplace_back(0);
    if (history) index.insert(index.begin(), iteration / 2);
    return makeOperandLoad(slots.at(parity), std::move(index), prototype);
  }
};

LoopPassBuilder::LoopPassBuilder(PassGraph& passes, PassBuilder& passBuilder, Fuser& fuser,
                                 const Placements& placements, const Target& target, StateLayouts& stateLayouts,
                                 Callbacks callbacks)
    : passes_(passes),
      passBuilder_(passBuilder),
      fuser_(fuser),
      placements_(placements),
      target_(target),
      stateLayouts_(stateLayouts),
      callbacks_(std::move(callbacks)) {
  for (const Value value : placements.getOrder()) {
    if (value->loop != ir::kNoLoop) bodiesByLoopId_[value->loop].push_back(value);
    if (value->primitive == ir::Primitive::LoopResult && !placements[value].isLeaf)
      results_[{value->inputs[0]->id, value->position, isHistory(value)}] = value;
  }
}

std::optional<int> LoopPassBuilder::addResultTensor(Value result) const {
  return result ? std::optional(callbacks_.addHostTensor(result)) : std::nullopt;
}

LoopPassBuilder::DeviceState LoopPassBuilder::beginDeviceState(const OpenLoop& loop, const ir::LoopState& definition,
                                                               bool keepsHistory) {
  const Value variable = definition.current;
  const auto known = stateLayouts_.find(variable->id);
  DeviceState state{&definition,
                    known != stateLayouts_.end() ? known->second
                                                 : makeStateLayout(getKernelShape(variable), variable.type(), target_),
                    std::nullopt};
  if (keepsHistory) state.history = makeHistoryLayout(state.layout, loop.definition.tripCount / 2 + 1, target_);
  if (definition.initial) {
    state.slots[0] = fuser_.copyTo(definition.initial, state.layout);
    if (state.history) passBuilder_.redirectLastPass(*state.history, 0);
  } else {
    state.slots[0] = passBuilder_.addDeviceTensor({.layout = state.history.value_or(state.layout)}, variable.type());
  }
  stateTensors_.insert(passBuilder_.getDeviceTensor(state.slots[0]));
  fuser_.defineAs(variable, [&](const ir::Index& index, const Expr& prototype) {
    return state.load(0, loop.index, index, prototype);
  });
  return state;
}

bool LoopPassBuilder::isWrittenInBody(const OpenLoop& loop, int slot) const {
  const int tensor = passBuilder_.getDeviceTensor(slot);
  const auto writesTensor = [&](const plan::Step& step) {
    const auto* pass = std::get_if<plan::PassStep>(&step);
    return pass != nullptr && pass->output == tensor;
  };
  return !stateTensors_.contains(tensor) &&
         std::ranges::any_of(std::span(passes_.steps).subspan(loop.firstStep), writesTensor);
}

std::optional<int> LoopPassBuilder::findWritableProducer(const OpenLoop& loop, const DeviceState& state) {
  const Value next = state.definition->next;
  if (next->loop != loop.definition.id) return std::nullopt;
  const size_t stepCount = passes_.steps.size();
  const int slot = fuser_.materializeReduction(next).value_or(-1);
  // Earlier consumers of a tensor would not find it in a history.
  if (slot < 0 || (state.history ? passes_.steps.size() == stepCount : !isWrittenInBody(loop, slot)))
    return std::nullopt;
  const Layout& produced = passBuilder_.getOperand(slot).layout.value();
  if (produced == state.layout) return slot;
  if (produced.getLayerGroupRows() == 0) stateLayouts_.try_emplace(state.definition->current->id, produced);
  return std::nullopt;
}

void LoopPassBuilder::writeNextState(const OpenLoop& loop, DeviceState& state) {
  const Value next = state.definition->next;
  if (next == state.definition->current && !state.history) {
    state.slots[1] = state.slots[0];
    return;
  }
  const std::optional<int> slot = findWritableProducer(loop, state);
  state.slots[1] = slot ? *slot : fuser_.copyTo(next, state.layout);
  stateTensors_.insert(passBuilder_.getDeviceTensor(state.slots[1]));
  if (!state.history) return;
  passBuilder_.redirectLastPass(*state.history, (loop.index + 1) / 2);
  if (!slot) return;
  fuser_.defineAs(next, [&](const ir::Index& index, const Expr& prototype) {
    return state.load(1, loop.index + 1, index, prototype);
  });
}

void LoopPassBuilder::defineResult(Value result, const DeviceState& state) {
  if (!result) return;
  const Value node = result->inputs[0];
  fuser_.defineAs(result, [&](ir::Index index, const Expr& prototype) {
    Expr iteration = node->definition->condition ? fuser_.loadScalar(node) : Expr(node->definition->tripCount);
    if (isHistory(result)) {
      iteration = index[0] + 1;
      index.erase(index.begin());
    }
    return select(equal(iteration % 2, 0), state.load(0, iteration, index, prototype),
                  state.load(1, iteration, index, prototype));
  });
}

void LoopPassBuilder::addLoop(Value node) {
  const ir::Loop& definition = *node->definition;
  const int loopIndex = static_cast<int>(passes_.loops.size());
  passes_.loops.emplace_back();
  passes_.tripCounts.push_back(definition.tripCount);
  OpenLoop loop{definition, makeIntrinsic(Intrinsic::LoopIndex, {.type = DataType::Int64,
                                                                 .slot = loopIndex,
                                                                 .range = definition.index->range,
                                                                 .stableRange = {0, ir::kMaxTripCount - 1}})};
  fuser_.defineAs(definition.index, [&](const ir::Index&, const Expr&) { return loop.index; });
  plan::Loop added{.index = callbacks_.addHostTensor(definition.index),
                   .iterationCount = callbacks_.addHostTensor(node)};
  const auto findResult = [&](const ir::LoopState& state, bool isHistory) {
    return results_[{node->id, static_cast<int>(&state - definition.states.data()), isHistory}];
  };

  std::vector<DeviceState> deviceStates;
  std::vector<Value> nextHostValues;
  for (const ir::LoopState& state : definition.states) {
    if (!placements_[state.current].isOnHost) {
      deviceStates.push_back(beginDeviceState(loop, state, static_cast<bool>(findResult(state, true))));
      continue;
    }
    nextHostValues.push_back(state.next);
    added.hostStates.push_back({state.initial ? std::optional(callbacks_.moveToHost(state.initial)) : std::nullopt,
                                callbacks_.addHostTensor(state.current), 0, addResultTensor(findResult(state, false)),
                                addResultTensor(findResult(state, true))});
  }
  if (definition.condition) added.condition = callbacks_.moveToHost(definition.states[*definition.condition].current);

  passes_.steps.emplace_back(plan::LoopStep{loopIndex});
  loop.firstStep = passes_.steps.size();
  std::ranges::for_each(bodiesByLoopId_[definition.id], callbacks_.addValue);
  for (DeviceState& state : deviceStates) {
    writeNextState(loop, state);
    added.deviceStates.push_back(
        {{passBuilder_.getDeviceTensor(state.slots[0]), passBuilder_.getDeviceTensor(state.slots[1])},
         state.history.has_value()});
  }
  for (const auto& [state, next] : std::views::zip(added.hostStates, nextHostValues))
    state.next = callbacks_.moveToHost(next);
  passes_.steps.emplace_back(plan::LoopEndStep{loopIndex});
  passes_.loops[loopIndex] = std::move(added);

  for (const DeviceState& state : deviceStates) {
    defineResult(findResult(*state.definition, false), state);
    defineResult(findResult(*state.definition, true), state);
  }
}

}  // namespace texelrt::compiler
