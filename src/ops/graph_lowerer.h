// Traverses a graph and its subgraphs, and calls each node's lowering.
#pragma once

#include <unordered_map>

#include "ops/context.h"
#include "ops/lower.h"

namespace texelrt::ops {

/// The limit on the iterations of a loop that must be unrolled.
inline constexpr int64_t kMaxIterations = 10'000;
/// The limit on nodes lowered for one set of inputs, counting each loop iteration.
inline constexpr int64_t kMaxLoweredNodes = 1'000'000;

/// The nodes that the given outputs depend on, in topological order.
struct NodeSchedule {
  NodeSchedule(const model::Graph& graph, std::span<const std::string> outputs);
  explicit NodeSchedule(const model::Graph& graph);  ///< For all of its outputs.

  std::vector<std::string_view> outputs;
  std::vector<const model::Node*> nodes;
  /// The last node that consumes each value, or null for a graph output.
  std::unordered_map<std::string_view, const model::Node*> lastConsumer;

 private:
  void findNodes(const model::Graph& graph);
};

struct TensorType {
  DataType elementType;
  Dims shape;
};

class GraphLowerer {
 public:
  using Bindings = std::unordered_map<std::string_view, NodeValue>;

  GraphLowerer(Graph& graph, const ValueResolver& resolver, WinogradSelector chooseWinograd = {})
      : graph_(graph), resolver_(resolver), chooseWinograd_(std::move(chooseWinograd)) {}

  const WinogradSelector& getWinogradSelector() const { return chooseWinograd_; }
  Graph& getGraph() { return graph_; }
  std::vector<NodeValue> lowerNodes(const model::Graph& model, const NodeSchedule& schedule, Bindings inputs);
  std::vector<NodeValue> lowerSubgraph(const model::Graph& body, const std::vector<NodeValue>& arguments);
  /// The types of the tensors that `lowerSubgraph` would return, without adding to the graph or reading the run's data.
  /// Returns an empty list if they depend on that data or the body rejects the arguments. `captures` are the body's
  /// free names.
  std::vector<std::optional<TensorType>> inferOutputTypes(const model::Graph& body, std::vector<NodeValue> arguments,
                                                          std::span<const std::string> captures);
  Tensor resolveTensor(Value value);
  /// For an integer or Bool tensor. Unlike resolveTensor, it does not specialize the plan to the elements.
  Dims resolveElements(Value value);
  /// A UInt32 that distinguishes the executions of `node` in the iterations of the enclosing loops.
  Expr takeIterationKey(const model::Node& node);
  /// Includes `index` in iteration keys until the latest Checkpoint is destroyed or restored.
  void enterLoop(Value index) { loopIndices_.push_back(index); }

  /// Lets the caller lower a subgraph again, after an error too. Unless committed, its destructor restores the lowerer.
  class Checkpoint {
   public:
    explicit Checkpoint(GraphLowerer& lowerer);
    Checkpoint(const Checkpoint&) = delete;
    Checkpoint& operator=(const Checkpoint&) = delete;
    ~Checkpoint() { restore(); }

    void commit() { iterationCounts_ = lowerer_.iterationCounts_; }
    void restore();

   private:
    GraphLowerer& lowerer_;
    size_t scopeCount_;
    size_t loopCount_;
    int origin_;
    std::unordered_map<const model::Node*, int64_t> iterationCounts_;
  };

  /// Reports `values` to the ValueResolver as live for the lifetime of the guard.
  class LiveValueGuard {
   public:
    LiveValueGuard(GraphLowerer& lowerer, const Values& values) : lowerer_(lowerer) {
      lowerer_.guardedValues_.push_back(&values);
    }
    LiveValueGuard(const LiveValueGuard&) = delete;
    LiveValueGuard& operator=(const LiveValueGuard&) = delete;
    ~LiveValueGuard() { lowerer_.guardedValues_.pop_back(); }

   private:
    GraphLowerer& lowerer_;
  };

 private:
  struct Scope {
    const model::Graph* model;
    Bindings bindings;  ///< Only the values that later nodes consume.
  };

  std::vector<NodeValue> lowerNode(const model::Node& node);
  NodeValue lookUpValue(std::string_view name);
  const ResolvedTensor& resolveValue(Value value);
  Tensor evaluateOnHost(Value value);
  Values collectLiveValues() const;  ///< Sorted by id.

  Graph& graph_;
  const ValueResolver& resolver_;
  WinogradSelector chooseWinograd_;
  std::vector<Scope> scopes_;
  std::vector<const Values*> guardedValues_;
  std::unordered_map<const model::Graph*, NodeSchedule> schedules_;
  std::unordered_map<const ir::Node*, ResolvedTensor> resolvedTensors_;
  std::unordered_map<const ir::Node*, Tensor> checkpoints_;  ///< See evaluateOnHost.
  std::unordered_map<const model::Node*, int64_t> iterationCounts_;
  Values loopIndices_;  ///< Of the enclosing loops that are not unrolled.
  int64_t loweredNodeCount_ = 0;
};

}  // namespace texelrt::ops
