// Extracts subgraphs of a model. A node is identified by its index in topological order.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "model/graph.h"
#include "texelrt/bindings.h"

namespace texelrt::parity {

using TensorMap = std::map<std::string, Tensor>;
using Names = std::vector<std::string>;
using NodeIndices = std::vector<size_t>;  ///< In ascending order.

struct Slice {
  Model model;
  Inputs inputs;
};

/// A runtime node is one that depends on a model input, is random, or produces a model output. A slice also copies the
/// constant nodes that it needs, so that its weights remain constants.
class GraphSlicer {
 public:
  GraphSlicer(const model::Graph& graph, const TensorMap& feeds);

  const model::Node& getNode(size_t nodeIndex) const { return graph_.nodes[nodeIndex]; }
  const NodeIndices& getRuntimeNodes() const { return nodeIndices_; }  ///< Excludes dead nodes.
  std::optional<size_t> findProducer(const std::string& name) const;
  bool isOutput(const std::string& name) const { return outputs_.contains(name); }

  Names getUsedOutputs(size_t nodeIndex) const;             ///< Those with a consumer.
  Names findInputs(const NodeIndices& nodeIndices) const;   ///< Their non-constant inputs from outside the set.
  NodeIndices findRequiredNodes(const Names& names) const;  ///< The runtime nodes that `names` depend on.

  /// `values` must contain findInputs(nodeIndices).
  Slice slice(const NodeIndices& nodeIndices, const Names& outputs, const TensorMap& values) const;

 private:
  NodeIndices findAncestors(Names names, bool inputDependent) const;

  const model::Graph& graph_;
  NodeIndices nodeIndices_;
  std::unordered_map<std::string, size_t> producers_;
  std::unordered_set<std::string> inputDependent_;
  std::unordered_set<std::string> outputs_;
  std::unordered_set<std::string> consumed_;
};

ValueInfo makeValueInfo(const std::string& name, const Tensor& tensor);

}  // namespace texelrt::parity
