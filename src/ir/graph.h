// The primitives that every operator lowers to.
#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "ir/dynamic_bounds.h"
#include "ir/expr.h"
#include "ir/host_call.h"

namespace texelrt::ir {

/// A tensor in a Graph: a handle on the node that computes it.
class Value {
 public:
  Value() = default;
  explicit Value(const Node* node) : node_(node) {}

  const Node* operator->() const { return node_; }
  const Node& operator*() const { return *node_; }
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Value&) const = default;

  inline DataType type() const;
  inline const Dims& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  Dim dim(int axis) const;  ///< A negative axis counts from the end. Throws for one outside the rank.
  Dim size() const { return product(shape()); }

  /// The element at `index`, which has one integer for each axis. Out of bounds it is unspecified, so guard it with
  /// `select`; clamp an index that comes from data, so that the simplifier knows its bounds.
  Expr at(Index index) const;
  /// The same with NumPy's broadcasting: `index` may be longer, and axes of size 1 read element 0.
  Expr broadcastAt(const Index& index) const;

 private:
  const Node* node_ = nullptr;
};

enum class Primitive : uint8_t {
  Input,
  Constant,
  Map,     ///< Each element is `body` at its index.
  Reduce,  ///< Each element combines `body` over the reduced axes.
  Host,    ///< A C++ function of whole tensors.

  // See ir/loop.h.
  LoopVariable,  ///< The index or a state, in a loop's body.
  Loop,
  LoopResult,  ///< State `position` after the loop that is its input, or after each iteration.
};

struct Loop;
inline constexpr int kNoLoop = -1;

enum class Combiner : uint8_t { Sum, Product, Min, Max };  ///< On Bool, Min is "all" and Max is "any".

/// Tells schedules that a Sum's body is left × right, where `right` is the weights.
enum class Contraction : uint8_t {
  None,
  MatMul,  ///< The output is [batch..., rows, columns]; `left` ignores the column and `right` the row.
  Conv,    ///< The output is [batch, channels, positions...]; the reduced axes are [taps..., input channels].
};

struct Node {
  Primitive primitive = Primitive::Map;
  DataType type = DataType::Float32;
  Dims shape{};
  Range range{};
  std::optional<DimRange> dynamicRange{};  ///< If `range` differs between runs.

  Expr body{};
  Dims reduced{};
  Combiner combiner = Combiner::Sum;
  Contraction contraction = Contraction::None;
  Tensor tensor{};   ///< Of a Constant.
  HostCall call{};   ///< Of a Host node.
  int position = 0;  ///< Of an Input, among the plan's inputs; of a concatenation, its axis.

  std::vector<Value> parts{};  ///< Of a Map from Graph::concatenate.

  std::shared_ptr<const Loop> definition{};  ///< Of a Loop.

  // Derived by the graph.
  std::vector<Value> inputs{};
  int id = 0;                ///< Its index in the graph, in topological order.
  int loop = kNoLoop;        ///< The innermost loop between whose iterations it varies.
  int origin = 0;            ///< The ONNX node that it came from; see Graph::getOriginName.
  Hash hash = 0;             ///< Equal for equal computations, in any graph of one model.
  bool readsInputs = false;  ///< Depends on the elements of an Input.
  bool isConstant = false;   ///< Depends on no Input and no dynamic extent.
  /// Its symbolic elements, if it is small and depends only on constants and extents. This keeps the shapes that a
  /// model computes dynamic.
  std::vector<Expr> elements{};

  /// Bounds on its elements in every run.
  DimRange getBounds() const { return dynamicRange.value_or(DimRange{range.low, range.high}); }
  /// Bounds that `type` cannot hold are ignored, since the elements then wrap.
  void setBounds(const DimRange& bounds);
};

DataType Value::type() const { return node_->type; }
const Dims& Value::shape() const { return node_->shape; }

/// The element at `index` of `parts`, concatenated along `axis`.
Expr loadConcatenated(std::span<const Value> parts, int axis, Index index);

/// Whether two tensors have the same bytes. Constant time for one tensor and itself.
bool haveEqualBytes(const Tensor& a, const Tensor& b);

/// The result of combining no elements.
Expr getIdentity(Combiner combiner, DataType type);
Expr combine(Combiner combiner, const Expr& a, const Expr& b);

/// A condition on a run's data, and the error message if it is false.
struct RuntimeAssertion {
  Value condition;  ///< A Bool scalar.
  DimText message;
  int origin = 0;
};

/// Owns nodes, and deduplicates equal ones (hash consing). Evaluation is lazy and chains of Maps are fused, so
/// lowerings compose at no cost.
class Graph {
 public:
  using Element = std::function<Expr(const Index& index)>;
  using Term = std::function<Expr(const Index& index, const Index& reduced)>;

  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Value input(int position, DataType type, Dims shape, const DimRange& range);
  Value constant(Tensor tensor);   ///< Deduplicated by its contents.
  Value weight(Tensor tensor);     ///< Deduplicated by its address: for tensors that the model owns.
  Value dims(const Dims& values);  ///< A 1-D Int64 tensor whose elements may be dynamic.
  /// A UInt32 scalar that differs in every run.
  Value getRunSeed();
  static constexpr int kRunSeedPosition = -1;

  Value map(Dims shape, const Element& element);
  /// Concatenates `parts` along `axis`. A Map over the result is applied to each part, so that it can still be fused
  /// into the epilogue of that part's producer.
  Value concatenate(std::vector<Value> parts, int axis);
  Value reduce(Dims shape, Dims reduced, Combiner combiner, const Term& term);
  /// The sum of left × right over `reduced`. Keep both to loads, perhaps with a `select` of zero for padding.
  Value contract(Contraction kind, Dims shape, Dims reduced, const Term& left, const Term& right);
  /// `range` bounds integer results.
  Value host(std::vector<Value> inputs, DataType type, Dims shape, HostCall call, const DimRange& range = {});

  /// Fails any run in which an element of the Bool tensor `condition` is false. Free if bounds prove it true.
  /// Each "{}" in `message` stands for the next of `arguments`.
  void addAssertion(Value condition, std::string message, Dims arguments = {});
  const std::vector<RuntimeAssertion>& getAssertions() const { return assertions_; }

  /// Registers the ONNX node `name`. New nodes are attributed to the current origin; 0 is the runtime, which has no
  /// name.
  int addOrigin(std::string name);
  void setOrigin(int origin) { origin_ = origin; }
  int getOrigin() const { return origin_; }
  const std::string& getOriginName(int origin) const { return originNames_[origin]; }

  size_t size() const { return nodes_.size(); }

 private:
  friend class LoopBuilder;

  struct NodeHash {
    size_t operator()(const Node* node) const { return node->hash; }
  };
  struct NodeEqual {
    bool operator()(const Node* a, const Node* b) const;
  };

  Value add(Node node, Hash contentHash);
  Value addMap(Node node);
  Value addReduce(Node node);
  Value mapParts(const Expr& body, std::span<const Value> concatenations);

  std::deque<Node> nodes_;
  std::unordered_set<const Node*, NodeHash, NodeEqual> distinctNodes_;
  std::vector<RuntimeAssertion> assertions_;
  std::vector<RuntimeAssertion> loopAssertions_;  ///< Of the body of `openLoop_`.
  int openLoop_ = kNoLoop;
  int loopCount_ = 0;
  std::vector<std::string> originNames_{""};
  int origin_ = 0;
  bool hasConcatenations_ = false;
};

/// Index variables `first`, `first` + 1 and so on for the axes of `shape`. An axis of size 1 gets the literal 0.
Index makeIndex(const Dims& shape, int first = 0);

/// `roots` and their transitive inputs, in topological order. The inputs of nodes that `isLeaf` accepts are not
/// visited.
std::vector<Value> findAncestors(std::span<const Value> roots, const std::function<bool(Value)>& isLeaf);

}  // namespace texelrt::ir
