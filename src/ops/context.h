// The interface through which a lowering function accesses its node.
#pragma once

#include <initializer_list>
#include <optional>

#include "base/fail.h"
#include "ir/graph.h"
#include "model/graph.h"

namespace texelrt::ops {

using ir::Combiner;
using ir::Dim;
using ir::Dims;
using ir::Expr;
using ir::Graph;
using ir::Index;
using ir::Op;
using ir::Value;

using Attributes = decltype(model::Node::attributes);
using Values = std::vector<Value>;
using Integers = std::vector<int64_t>;

/// An ONNX value: a tensor, a sequence of tensors, or neither (an omitted input or an empty optional).
struct NodeValue {
  Value tensor{};
  std::shared_ptr<const Values> sequence{};
};

/// A constant for a tensor that the model owns.
Value importModelTensor(Graph& graph, const Tensor& tensor);

class GraphLowerer;

/// A lowering must read every attribute of its node or it fails, so that no attribute is silently ignored. GraphLowerer
/// adds the node's name to errors.
class Context {
 public:
  Context(GraphLowerer& lowerer, const model::Node& node, std::vector<NodeValue> inputs);

  Graph& graph;
  const model::Node& getNode() const { return node_; }
  int64_t getOpset() const { return node_.opset; }

  size_t getInputCount() const { return inputs_.size(); }
  bool hasInput(size_t index) const;
  Value getInput(size_t index) const;          ///< Throws if the input is omitted.
  Value getOptionalInput(size_t index) const;  ///< Null if the input is omitted.
  Values getInputs() const;                    ///< Throws if any is omitted, or there are none.
  NodeValue getInputValue(size_t index) const;

  size_t getOutputCount() const { return outputs_.size(); }
  bool hasOutput(size_t outputIndex) const;         ///< Whether the node names this output.
  void setOutput(size_t outputIndex, Value value);  ///< Ignores an output that the node does not have.
  void setOutput(size_t outputIndex, NodeValue value);

  // An attribute without a default value is required.
  bool hasAttribute(std::string_view name) const;
  int64_t readInt(std::string_view name, std::optional<int64_t> defaultValue = {});
  bool readBool(std::string_view name, bool defaultValue = false);
  double readFloat(std::string_view name, std::optional<double> defaultValue = {});
  std::string readString(std::string_view name, std::optional<std::string> defaultValue = {});
  /// A string that must be one of `choices`, the first of which is the default.
  std::string_view readEnum(std::string_view name, std::initializer_list<std::string_view> choices);
  Integers readInts(std::string_view name, Integers defaultValue = {});
  std::vector<float> readFloats(std::string_view name, std::vector<float> defaultValue = {});
  std::vector<std::string> readStrings(std::string_view name, std::vector<std::string> defaultValue = {});
  Tensor readTensor(std::string_view name);
  const model::Graph& readSubgraph(std::string_view name);
  /// Marks attributes that cannot affect the result as read.
  void ignoreAttributes(std::initializer_list<std::string_view> names);

  // Each resolves a value to its flattened elements during lowering. If they depend on the run's inputs, the plan is
  // specialized to them, so use `Value::at` unless the value determines a shape.
  Tensor resolveTensor(Value value);
  Dims resolveDims(Value value);  ///< For integer or Bool tensors. Data-dependent elements are dynamic.
  Dim resolveDim(Value value);    ///< For a one-element tensor.
  Integers resolveInts(Value value);
  std::vector<double> resolveFloats(Value value);  ///< For any element type.
  double resolveFloat(Value value);
  /// A list that is an attribute in older opsets and an input in newer ones. Empty if the node has neither.
  std::optional<Dims> resolveListOperand(std::string_view attribute, size_t index);

  /// Lowers `body` with its inputs bound to `arguments`, and returns its outputs.
  std::vector<NodeValue> lowerSubgraph(const model::Graph& body, const std::vector<NodeValue>& arguments);
  GraphLowerer& getLowerer() { return lowerer_; }

  /// Checks that every attribute was read and every output was set, and returns the outputs.
  std::vector<NodeValue> collectOutputs();

 private:
  template <class T>
  const T* findAttribute(std::string_view name, std::string_view typeName);
  template <class T>
  T getAttribute(std::string_view name, std::string_view typeName, std::optional<T> defaultValue);

  GraphLowerer& lowerer_;
  const model::Node& node_;
  std::vector<NodeValue> inputs_;
  std::vector<std::optional<NodeValue>> outputs_;
  std::vector<const model::Attribute*> readAttributes_;
};

}  // namespace texelrt::ops
