// Loops in a Graph. The body is ordinary nodes that depend on the loop's variables.
#pragma once

#include "ir/graph.h"

namespace texelrt::ir {

/// The trip count of a loop that only its condition ends. The index is a 32-bit uniform.
inline constexpr int64_t kMaxTripCount = std::numeric_limits<int32_t>::max();

/// A value that each iteration passes to the next.
struct LoopState {
  Value initial;  ///< Null for a scan output, which no iteration reads.
  Value current;  ///< The LoopVariable that stands for it in the body.
  Value next;
};

/// What a Loop node executes. The node's own value is the number of iterations that ran.
struct Loop {
  int id = 0;  ///< The `loop` of the nodes in its body.
  Dim tripCount;
  Value index;
  std::vector<LoopState> states;
  /// If present, the position in `states` of a Bool scalar. An iteration runs only if it is true.
  std::optional<int> condition;
};

inline bool isLoopNode(Value value) { return value->primitive >= Primitive::LoopVariable; }

/// Whether a LoopResult stacks the state after each iteration, as opposed to being the final state.
bool isHistory(Value result);

/// Builds one loop. Between its construction and `finish`, the graph's assertions apply to each iteration. Destroying
/// an unfinished builder discards them, and leaves only unreachable nodes in the graph.
class LoopBuilder {
 public:
  /// `tripCount` is from 1 to kMaxTripCount.
  LoopBuilder(Graph& graph, Dim tripCount);
  LoopBuilder(const LoopBuilder&) = delete;
  LoopBuilder& operator=(const LoopBuilder&) = delete;
  ~LoopBuilder();

  Value getIndex() const { return loop_.index; }  ///< An Int64 scalar.
  /// Returns the state's variable, which also identifies it to the functions below.
  Value addState(Value initial);
  /// `next` has the type and shape of `state`.
  void setNext(Value state, Value next);
  /// Returns a state whose history is `value` in each iteration.
  Value addScanOutput(Value value);
  void setCondition(Value initial, Value next);

  /// Ends the body and returns the number of iterations. The loop computes only what `states`, the condition and the
  /// assertions depend on.
  Value finish(std::vector<Value> states);
  Value getFinalValue(Value state);
  /// [trip count, state's shape...]. The loop must have no condition.
  Value getHistory(Value state);

 private:
  Value addVariable(DataType type, Dims shape, const DimRange& bounds);
  Value addResult(Value state, Dims shape);
  LoopState& getState(Value variable);
  void removeUnusedStates(std::vector<Value> roots);
  void close();

  Graph& graph_;
  Loop loop_;
  int parent_;
  std::vector<RuntimeAssertion> parentAssertions_;
  int variableCount_ = 0;
  Value condition_;
  Value node_;
};

}  // namespace texelrt::ir
