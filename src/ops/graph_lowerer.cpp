#include "ops/graph_lowerer.h"

#include "base/error_context.h"
#include "base/interrupt.h"
#include "ir/interpreter.h"
#include "ops/builders.h"
#include "ops/table.h"

namespace texelrt::ops {
namespace {

int getNodeId(Value value) { return value->id; }

}  // namespace

NodeSchedule::NodeSchedule(const model::Graph& graph, std::span<const std::string> outputs)
    : outputs(outputs.begin(), outputs.end()) {
  findNodes(graph);
}

NodeSchedule::NodeSchedule(const model::Graph& graph) {
  for (const ValueInfo& output : graph.outputs) outputs.push_back(output.name);
  findNodes(graph);
}

void NodeSchedule::findNodes(const model::Graph& graph) {
  for (const std::string_view name : outputs) lastConsumer[name] = nullptr;
  const auto isConsumed = [&](const std::string& name) { return !name.empty() && lastConsumer.contains(name); };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, isConsumed)) continue;
    nodes.push_back(&*node);
    for (const std::string& name : node->inputs) lastConsumer.try_emplace(name, &*node);
    for (const std::string& name : node->captures) lastConsumer.try_emplace(name, &*node);
  }
  std::ranges::reverse(nodes);
}

std::vector<NodeValue> GraphLowerer::lowerNodes(const model::Graph& model, const NodeSchedule& schedule,
                                                Bindings inputs) {
  const int origin = graph_.getOrigin();
  scopes_.push_back({&model, std::move(inputs)});
  for (const model::Node* node : schedule.nodes) {
    std::vector<NodeValue> outputs =
        withErrorContext(fmt::format("node '{}' ({})", node->name, node->opType), [&] { return lowerNode(*node); });
    Bindings& bindings = scopes_.back().bindings;
    for (const auto* names : {&node->inputs, &node->captures}) {
      for (const std::string& name : *names) {
        if (schedule.lastConsumer.at(name) == node) bindings.erase(name);
      }
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string& name = node->outputs[i];
      if (!name.empty() && schedule.lastConsumer.contains(name)) bindings[name] = std::move(outputs[i]);
    }
  }
  graph_.setOrigin(origin);
  std::vector<NodeValue> outputs;
  for (const std::string_view name : schedule.outputs) outputs.push_back(lookUpValue(name));
  scopes_.pop_back();
  return outputs;
}

std::vector<NodeValue> GraphLowerer::lowerSubgraph(const model::Graph& body, const std::vector<NodeValue>& arguments) {
  if (arguments.size() != body.inputs.size()) {
    failInvalid("the subgraph declares {} inputs, but the node passes {}", body.inputs.size(), arguments.size());
  }
  Bindings bindings;
  for (size_t i = 0; i < arguments.size(); ++i) bindings[body.inputs[i].name] = arguments[i];
  loweredNodeCount_ += std::ssize(body.outputs) + 1;
  return lowerNodes(body, schedules_.try_emplace(&body, body).first->second, std::move(bindings));
}

std::vector<std::optional<TensorType>> GraphLowerer::inferOutputTypes(const model::Graph& body,
                                                                      std::vector<NodeValue> arguments,
                                                                      std::span<const std::string> captures) {
  // The body is lowered into a scratch graph, so that its run-time assertions do not apply to the run.
  Graph scratch;
  const auto copyTensor = [&](Value value) {
    if (!value->readsInputs) return importModelTensor(scratch, resolveTensor(value));
    return scratch.input(value->id, value.type(), value.shape(), value->getBounds());
  };
  const auto copyValue = [&](const NodeValue& nodeValue) {
    if (!nodeValue.sequence) return NodeValue{nodeValue.tensor ? copyTensor(nodeValue.tensor) : Value()};
    Values tensors = *nodeValue.sequence;
    std::ranges::transform(tensors, tensors.begin(), copyTensor);
    return NodeValue{.sequence = std::make_shared<const Values>(std::move(tensors))};
  };
  const ValueResolver refuse = [](Value, const auto&) -> ResolvedTensor {
    failUnsupported("the shape depends on input data");
  };
  GraphLowerer lowerer(scratch, refuse);
  lowerer.loweredNodeCount_ = loweredNodeCount_;
  lowerer.scopes_.push_back({&body, {}});
  for (const std::string& name : captures) lowerer.scopes_[0].bindings[name] = copyValue(lookUpValue(name));
  std::ranges::transform(arguments, arguments.begin(), copyValue);

  std::vector<std::optional<TensorType>> types;
  try {
    for (const NodeValue& nodeValue : lowerer.lowerSubgraph(body, arguments)) {
      types.push_back(nodeValue.tensor ? std::optional(TensorType{nodeValue.tensor.type(), nodeValue.tensor.shape()})
                                       : std::nullopt);
    }
  } catch (const Error&) {  // A body that never runs may be invalid for these arguments.
    types.clear();
  }
  loweredNodeCount_ = lowerer.loweredNodeCount_;
  return types;
}

std::vector<NodeValue> GraphLowerer::lowerNode(const model::Node& node) {
  pollInterrupt();
  if (++loweredNodeCount_ > kMaxLoweredNodes)
    failUnsupported("the graph has more than {} nodes after loop unrolling", kMaxLoweredNodes);
  const Operator& entry = getOperator(node);
  graph_.setOrigin(graph_.addOrigin(node.name));
  std::vector<NodeValue> inputs;
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? NodeValue{} : lookUpValue(name));
  Context context(*this, node, std::move(inputs));
  if (const Value first = entry.lower(context)) context.setOutput(0, first);
  return context.collectOutputs();
}

NodeValue GraphLowerer::lookUpValue(std::string_view name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto bound = scope->bindings.find(name); bound != scope->bindings.end()) return bound->second;
    const auto& initializers = scope->model->initializers;
    if (const auto found = initializers.find(name); found != initializers.end()) {
      return scope->bindings[name] = {importModelTensor(graph_, found->second)};
    }
  }
  failInvalid("the model has no value '{}'", name);
}

Expr GraphLowerer::takeIterationKey(const model::Node& node) {
  // An odd multiplier with well-mixed bits, so that nested loops seldom repeat a key.
  const Expr multiplier = ir::literal(DataType::UInt32, 0x9E3779B1U);
  Expr key = ir::cast(makeIterationDim(iterationCounts_[&node]++), DataType::UInt32);
  for (const Value index : loopIndices_) key = key * multiplier + ir::cast(index.at({}), DataType::UInt32);
  return key;
}

GraphLowerer::Checkpoint::Checkpoint(GraphLowerer& lowerer)
    : lowerer_(lowerer),
      scopeCount_(lowerer.scopes_.size()),
      loopCount_(lowerer.loopIndices_.size()),
      origin_(lowerer.graph_.getOrigin()),
      iterationCounts_(lowerer.iterationCounts_) {}

void GraphLowerer::Checkpoint::restore() {
  lowerer_.scopes_.resize(scopeCount_);
  lowerer_.loopIndices_.resize(loopCount_);
  lowerer_.graph_.setOrigin(origin_);
  lowerer_.iterationCounts_ = iterationCounts_;
}

const ResolvedTensor& GraphLowerer::resolveValue(Value value) {
  if (value->loop != ir::kNoLoop)
    failUnsupported("a shape or a branch depends on a value that varies between iterations");
  if (const auto found = resolvedTensors_.find(&*value); found != resolvedTensors_.end()) return found->second;
  ResolvedTensor resolved = value->readsInputs ? resolver_(value, [&] { return collectLiveValues(); })
                                               : ResolvedTensor{evaluateOnHost(value)};
  resolved.tensor = resolved.tensor.cast(value.type());
  return resolvedTensors_[&*value] = std::move(resolved);
}

Tensor GraphLowerer::resolveTensor(Value value) {
  if (value->primitive == ir::Primitive::Constant) return value->tensor;
  const ResolvedTensor& resolved = resolveValue(value);
  ir::guardValues(resolved.variables);
  return resolved.tensor;
}

Dims GraphLowerer::resolveElements(Value value) {
  const ResolvedTensor& resolved = resolveValue(value);
  if (!resolved.variables.empty()) return resolved.variables;
  const Tensor integers = resolved.tensor.cast(DataType::Int64);
  Dims dims;
  // As uniforms, so that the plans for other values share their programs.
  for (const int64_t element : integers.data<int64_t>()) {
    dims.push_back(value->isConstant
                       ? Dim(element)
                       : Dim::makeDynamic(element, estimateSizeHint(element), combineHash(value->hash, dims.size())));
  }
  return dims;
}

// A loop's condition depends on all earlier iterations. To keep evaluation linear in their number, a long computation
// checkpoints the intermediate values that later nodes consume.
Tensor GraphLowerer::evaluateOnHost(Value value) {
  constexpr size_t kCheckpointThreshold = 32;
  const auto findCheckpoint = [&](Value other) {
    const auto found = checkpoints_.find(&*other);
    return found == checkpoints_.end() ? std::nullopt : std::optional(found->second);
  };
  const Values dependencies =
      ir::findAncestors(std::span(&value, 1), [&](Value other) { return checkpoints_.contains(&*other); });
  if (dependencies.size() > kCheckpointThreshold) {
    const Values live = collectLiveValues();
    Values liveDependencies;
    std::ranges::set_intersection(dependencies, live, std::back_inserter(liveDependencies), {}, getNodeId, getNodeId);
    for (const Value other : liveDependencies) checkpoints_[&*other] = ir::evaluate(other, findCheckpoint);
    std::erase_if(checkpoints_,
                  [&](const auto& entry) { return !std::ranges::binary_search(live, entry.first->id, {}, getNodeId); });
  }
  return ir::evaluate(value, findCheckpoint);
}

Values GraphLowerer::collectLiveValues() const {
  Values live;
  // Older scan outputs were reported in earlier iterations; reporting all of them each time would be quadratic.
  constexpr ptrdiff_t kMaxRecentValues = 256;
  for (const Values* values : guardedValues_)
    live.insert(live.end(), values->end() - std::min(std::ssize(*values), kMaxRecentValues), values->end());
  for (const Scope& scope : scopes_) {
    for (const auto& [name, nodeValue] : scope.bindings) {
      if (nodeValue.tensor) live.push_back(nodeValue.tensor);
      if (nodeValue.sequence) live.insert(live.end(), nodeValue.sequence->begin(), nodeValue.sequence->end());
    }
  }
  std::erase_if(live, [](Value value) { return value->loop != ir::kNoLoop; });
  std::ranges::sort(live, {}, getNodeId);
  live.erase(std::unique(live.begin(), live.end()), live.end());
  return live;
}

}  // namespace texelrt::ops
