// A node's stage is the most times that a path to it goes from a supported node to an unsupported one. Stages never
// decrease along a path, so the supported nodes of one stage can run as one.
#include "provider/partitioning.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>

namespace texelrt::ort {
namespace {

struct NodeInfo {
  Ort::ConstNode node;
  std::vector<size_t> producers{};
  bool readsOnlyConstants = true;
  bool isLive = false;
  bool isSupported = false;
  int stage = 0;
  int firstConsumerStage = INT_MAX;
};

/// In topological order.
std::vector<NodeInfo> linkNodes(Ort::ConstGraph graph) {
  std::vector<NodeInfo> nodes;
  std::unordered_map<std::string, size_t> producerByValue;
  for (const Ort::ConstNode& node : graph.GetNodes()) {
    NodeInfo info{node};
    for (const auto& inputs : {node.GetInputs(), node.GetImplicitInputs()}) {
      for (const Ort::ConstValueInfo& input : inputs) {
        if (input == nullptr || input.IsConstantInitializer()) continue;
        const auto producer = producerByValue.find(input.GetName());
        if (producer != producerByValue.end()) info.producers.push_back(producer->second);
        info.readsOnlyConstants &= producer != producerByValue.end() && nodes[producer->second].readsOnlyConstants;
      }
    }
    for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
      if (output == nullptr) continue;
      producerByValue[output.GetName()] = nodes.size();
      info.isLive |= output.IsGraphOutput();
    }
    nodes.push_back(std::move(info));
  }
  for (const NodeInfo& info : std::views::reverse(nodes)) {
    for (const size_t producer : info.producers) nodes[producer].isLive |= info.isLive;
  }
  return nodes;
}

int countTransitions(const NodeInfo& producer, const NodeInfo& consumer) {
  return producer.isSupported && !consumer.isSupported ? 1 : 0;
}

/// A computation on constants, such as dequantizing a weight, joins its first consumer, which can then fold it.
void delayConstantNodes(std::vector<NodeInfo>& nodes) {
  for (NodeInfo& info : std::views::reverse(nodes)) {
    if (info.isSupported && info.readsOnlyConstants && info.firstConsumerStage != INT_MAX)
      info.stage = info.firstConsumerStage;
    for (const size_t index : info.producers) {
      NodeInfo& producer = nodes[index];
      producer.firstConsumerStage =
          std::min(producer.firstConsumerStage, info.stage - countTransitions(producer, info));
    }
  }
}

}  // namespace

std::vector<Partition> partitionGraph(Ort::ConstGraph graph, const std::function<bool(Ort::ConstNode)>& isSupported) {
  std::vector<NodeInfo> nodes = linkNodes(graph);
  for (NodeInfo& info : nodes) {
    // Dead nodes could form a partition without outputs.
    info.isSupported = info.isLive && isSupported(info.node);
    for (const size_t producer : info.producers)
      info.stage = std::max(info.stage, nodes[producer].stage + countTransitions(nodes[producer], info));
  }
  delayConstantNodes(nodes);
  std::map<int, Partition> partitionByStage;
  for (const NodeInfo& info : nodes) {
    if (info.isSupported) partitionByStage[info.stage].push_back(info.node);
  }
  const auto partitions = std::views::values(partitionByStage);
  return {partitions.begin(), partitions.end()};
}

}  // namespace texelrt::ort
