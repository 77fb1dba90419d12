// Lowers an ONNX graph, given the shapes of its inputs, to IR primitives.
#pragma once

#include <map>

#include "ir/graph.h"
#include "model/graph.h"
#include "ops/winograd_config.h"
#include "texelrt/session.h"

namespace texelrt::ops {

struct ResolvedTensor {
  Tensor tensor;
  /// A variable for each element, or none if the plan is specialized to the elements.
  ir::Dims variables{};
};

/// The size hint of a dimension that follows from data, and is `size` in the run that is being compiled.
int64_t estimateSizeHint(int64_t size);

/// Computes the elements of `value`, which depends on the run's inputs.
/// `getLiveValues` lists the values that later nodes may consume, so that intermediate results can be retained.
using ValueResolver =
    std::function<ResolvedTensor(ir::Value value, const std::function<std::vector<ir::Value>()>& getLiveValues)>;

/// Lowers the nodes that `outputs` depend on. The graph is a deterministic function of the arguments and the resolved
/// values. `inputs` contains every required input and any optional ones. Errors name the node.
std::vector<ir::Value> lowerGraph(const model::Graph& model, ir::Graph& graph,
                                  const std::map<std::string, ir::Value>& inputs, std::span<const std::string> outputs,
                                  const ValueResolver& resolver, const WinogradSelector& chooseWinograd = {});

/// Finds the nodes with an unsupported operator, opset or attribute, in subgraphs too. Needs no input shapes.
std::vector<UnsupportedNode> findUnsupportedNodes(const model::Graph& model);

}  // namespace texelrt::ops
