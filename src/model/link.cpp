#include "model/link.h"

#include <unordered_map>
#include <unordered_set>

#include "base/fail.h"

namespace texelrt::model {
namespace {

constexpr size_t kNoNode = SIZE_MAX;
using Producers = std::unordered_map<std::string_view, size_t>;

Producers findProducers(const Graph& graph) {
  Producers producers;
  for (const auto& [name, tensor] : graph.initializers) producers.emplace(name, kNoNode);
  for (const ValueInfo& input : graph.inputs) {
    if (!producers.emplace(input.name, kNoNode).second) failInvalid("input '{}' is declared twice", input.name);
  }
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::string& output : graph.nodes[index].outputs) {
      if (!output.empty() && !producers.emplace(output, index).second) {
        failInvalid("node '{}' defines '{}', which is already defined", graph.nodes[index].name, output);
      }
    }
  }
  return producers;
}

/// Depth-first search with an explicit stack, since a long chain of nodes would overflow the call stack.
std::vector<Node> sortTopologically(std::vector<Node> nodes, std::vector<std::vector<size_t>> pending) {
  enum class State : uint8_t { Unvisited, Visiting, Visited };
  std::vector<State> states(nodes.size(), State::Unvisited);
  std::vector<Node> result;
  result.reserve(nodes.size());
  std::vector<size_t> stack;
  for (size_t root = 0; root < nodes.size(); ++root) {
    if (states[root] == State::Unvisited) stack.push_back(root);
    while (!stack.empty()) {
      const size_t top = stack.back();
      states[top] = State::Visiting;
      if (pending[top].empty()) {
        states[top] = State::Visited;
        result.push_back(std::move(nodes[top]));
        stack.pop_back();
        continue;
      }
      const size_t next = pending[top].back();
      pending[top].pop_back();
      if (states[next] == State::Visiting) failInvalid("node '{}' is part of a cycle", nodes[next].name);
      if (states[next] == State::Unvisited) stack.push_back(next);
    }
  }
  return result;
}

}  // namespace

std::vector<FreeName> linkGraph(Graph& graph) {
  const Producers producers = findProducers(graph);
  std::vector<FreeName> freeNames;
  std::unordered_set<std::string_view> seen;
  std::vector<std::vector<size_t>> dependencies(graph.nodes.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    for (const auto* names : {&node.inputs, &node.captures}) {
      for (const std::string& name : *names) {
        if (const auto producer = producers.find(name); producer != producers.end()) {
          if (producer->second != kNoNode) dependencies[index].push_back(producer->second);
        } else if (!name.empty() && seen.insert(name).second) {
          freeNames.push_back({name, "node '" + node.name + "'"});
        }
      }
    }
  }
  for (const ValueInfo& output : graph.outputs) {
    if (!producers.contains(output.name) && seen.insert(output.name).second) {
      freeNames.push_back({output.name, "a graph output"});
    }
  }
  graph.nodes = sortTopologically(std::move(graph.nodes), std::move(dependencies));
  return freeNames;
}

}  // namespace texelrt::model
