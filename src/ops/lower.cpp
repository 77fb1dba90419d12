#include "ops/lower.h"

#include <bit>

#include "ops/graph_lowerer.h"
#include "ops/table.h"

namespace texelrt::ops {
namespace {

void collectUnsupported(const model::Graph& graph, std::vector<UnsupportedNode>& found) {
  const NodeSchedule schedule(graph);
  for (const model::Node* node : schedule.nodes) {
    try {
      getOperator(*node);
    } catch (const Error& error) {
      found.push_back({node->name, error.what()});
    }
    for (const auto& [name, attribute] : node->attributes) {
      const auto* subgraph = std::get_if<std::shared_ptr<const model::Graph>>(&attribute);
      if (subgraph != nullptr) collectUnsupported(**subgraph, found);
    }
  }
}

}  // namespace

int64_t estimateSizeHint(int64_t size) {
  return size > 0 && size <= kMaxTensorElements ? static_cast<int64_t>(std::bit_ceil<uint64_t>(size)) : size;
}

std::vector<ir::Value> lowerGraph(const model::Graph& model, ir::Graph& graph,
                                  const std::map<std::string, ir::Value>& inputs, std::span<const std::string> outputs,
                                  const ValueResolver& resolver, const WinogradSelector& chooseWinograd) {
  GraphLowerer::Bindings bindings;
  for (const auto& [name, value] : inputs) bindings[name] = {value};
  Values results;
  for (const NodeValue& output : GraphLowerer(graph, resolver, chooseWinograd)
                                     .lowerNodes(model, NodeSchedule(model, outputs), std::move(bindings))) {
    if (!output.tensor)
      failUnsupported("output '{}' is a sequence or an empty optional, but is not declared as one",
                      outputs[results.size()]);
    results.push_back(output.tensor);
  }
  return results;
}

std::vector<UnsupportedNode> findUnsupportedNodes(const model::Graph& model) {
  std::vector<UnsupportedNode> found;
  collectUnsupported(model, found);
  return found;
}

}  // namespace texelrt::ops
