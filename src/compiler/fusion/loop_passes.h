// Turns a Loop node into the steps of a loop, and gives its states their tensors.
#pragma once

#include <map>

#include "compiler/fusion/fuser.h"
#include "ir/loop.h"

namespace texelrt::compiler {

/// By the id of a state's variable: the layout in which the body produces the state, where that is not the default.
using StateLayouts = std::map<int, texture::Layout>;

class LoopPassBuilder {
 public:
  /// The functions of the builder of the whole graph.
  struct Callbacks {
    std::function<void(ir::Value)> addValue;      ///< Adds the steps of a value, or defines it for fusion.
    std::function<int(ir::Value)> moveToHost;     ///< Returns a host tensor.
    std::function<int(ir::Value)> addHostTensor;  ///< For a value that a loop step sets.
  };

  /// States take their layouts from `stateLayouts`. Where the body then produces another, that one is added.
  LoopPassBuilder(PassGraph& passes, PassBuilder& passBuilder, Fuser& fuser, const Placements& placements,
                  const Target& target, StateLayouts& stateLayouts, Callbacks callbacks);

  /// Adds the loop of a Loop node with its body, and defines its results.
  void addLoop(ir::Value node);

 private:
  struct OpenLoop;
  struct DeviceState;

  std::optional<int> addResultTensor(ir::Value result) const;
  DeviceState beginDeviceState(const OpenLoop& loop, const ir::LoopState& state, bool keepsHistory);
  /// The slot of the state's next value, if the pass that computes it can write the state's tensor without a copy.
  std::optional<int> findWritableProducer(const OpenLoop& loop, const DeviceState& state);
  void writeNextState(const OpenLoop& loop, DeviceState& state);
  bool isWrittenInBody(const OpenLoop& loop, int slot) const;
  void defineResult(ir::Value result, const DeviceState& state);

  PassGraph& passes_;
  PassBuilder& passBuilder_;
  Fuser& fuser_;
  const Placements& placements_;
  const Target& target_;
  StateLayouts& stateLayouts_;
  Callbacks callbacks_;
  std::map<int, std::vector<ir::Value>> bodiesByLoopId_;
  std::map<std::tuple<int, int, bool>, ir::Value> results_;  ///< By Loop node id, state position and `isHistory`.
  std::unordered_set<int> stateTensors_;
};

}  // namespace texelrt::compiler
