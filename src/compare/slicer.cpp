#include "compare/slicer.h"

#include <set>

namespace texelrt::parity {
namespace {

Names listConsumedNames(const model::Node& node) {
  Names names = node.inputs;
  std::erase(names, "");
  names.insert(names.end(), node.captures.begin(), node.captures.end());
  return names;
}

}  // namespace

GraphSlicer::GraphSlicer(const model::Graph& graph, const TensorMap& feeds) : graph_(graph) {
  Names outputs;
  for (const ValueInfo& output : graph.outputs) outputs.push_back(output.name);
  outputs_ = consumed_ = {outputs.begin(), outputs.end()};
  for (const auto& [name, tensor] : feeds) inputDependent_.insert(name);

  for (size_t nodeIndex = 0; nodeIndex < graph.nodes.size(); ++nodeIndex) {
    const model::Node& current = getNode(nodeIndex);
    const bool dependsOnInputs =
        current.opType.starts_with("Random") ||
        std::ranges::any_of(listConsumedNames(current), [&](auto& name) { return inputDependent_.contains(name); }) ||
        std::ranges::any_of(current.outputs, [&](auto& name) { return isOutput(name); });
    for (const std::string& name : current.outputs) {
      if (name.empty()) continue;
      producers_.emplace(name, nodeIndex);
      if (dependsOnInputs) inputDependent_.insert(name);
    }
  }
  nodeIndices_ = findRequiredNodes(outputs);
  for (const size_t nodeIndex : nodeIndices_) {
    for (std::string& name : listConsumedNames(getNode(nodeIndex))) consumed_.insert(std::move(name));
  }
}

std::optional<size_t> GraphSlicer::findProducer(const std::string& name) const {
  const auto found = producers_.find(name);
  return found == producers_.end() ? std::nullopt : std::optional(found->second);
}

Names GraphSlicer::getUsedOutputs(size_t nodeIndex) const {
  Names names = getNode(nodeIndex).outputs;
  std::erase_if(names, [&](const std::string& name) { return !consumed_.contains(name); });
  return names;
}

Names GraphSlicer::findInputs(const NodeIndices& nodeIndices) const {
  std::set<std::string> names;
  for (const size_t nodeIndex : nodeIndices) {
    for (const std::string& name : listConsumedNames(getNode(nodeIndex))) {
      const std::optional<size_t> producer = findProducer(name);
      if (inputDependent_.contains(name) && !(producer && std::ranges::binary_search(nodeIndices, *producer)))
        names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

NodeIndices GraphSlicer::findRequiredNodes(const Names& names) const { return findAncestors(names, true); }

NodeIndices GraphSlicer::findAncestors(Names names, bool inputDependent) const {
  std::set<size_t> found;
  while (!names.empty()) {
    const std::optional<size_t> producer =
        inputDependent_.contains(names.back()) == inputDependent ? findProducer(names.back()) : std::nullopt;
    names.pop_back();
    if (producer && found.insert(*producer).second)
      std::ranges::move(listConsumedNames(getNode(*producer)), std::back_inserter(names));
  }
  return {found.begin(), found.end()};
}

Slice GraphSlicer::slice(const NodeIndices& nodeIndices, const Names& outputs, const TensorMap& values) const {
  auto subgraph = std::make_shared<model::Graph>();
  Inputs inputs;
  for (const std::string& name : findInputs(nodeIndices)) {
    const Tensor& value = values.at(name);
    // Model inputs keep their dynamic dimensions, because those affect the generated shaders.
    const auto declared = std::ranges::find(graph_.inputs, name, &ValueInfo::name);
    subgraph->inputs.push_back(declared != graph_.inputs.end() && declared->shape ? *declared
                                                                                  : makeValueInfo(name, value));
    inputs.emplace(name, value);
  }
  for (const std::string& name : outputs) subgraph->outputs.push_back({name});

  Names consumedNames;
  for (const size_t nodeIndex : nodeIndices)
    std::ranges::move(listConsumedNames(getNode(nodeIndex)), std::back_inserter(consumedNames));
  NodeIndices allIndices;
  std::ranges::merge(nodeIndices, findAncestors(consumedNames, false), std::back_inserter(allIndices));
  for (const size_t nodeIndex : allIndices) {
    for (const std::string& name : listConsumedNames(subgraph->nodes.emplace_back(getNode(nodeIndex)))) {
      const auto weight = graph_.initializers.find(name);
      if (weight != graph_.initializers.end() && !inputDependent_.contains(name))
        subgraph->initializers.insert(*weight);
    }
  }
  return {Model(std::move(subgraph)), std::move(inputs)};
}

ValueInfo makeValueInfo(const std::string& name, const Tensor& tensor) {
  std::vector<Dimension> shape;
  for (const int64_t extent : tensor.shape()) shape.push_back({extent});
  return {name, tensor.type(), shape};
}

}  // namespace texelrt::parity
