#include "ops/context.h"

#include <fmt/format.h>

#include "ir/rewrite.h"
#include "ops/checks.h"
#include "ops/graph_lowerer.h"

namespace texelrt::ops {
namespace {

/// Lists hold shapes, axes or sizes. The longest valid ones are the sizes of a Split with many outputs.
constexpr int64_t kMaxListLength = 1 << 20;

Value requireListLength(Value value) {
  if (value.size() > kMaxListLength) {
    failInvalid("a list input has {} elements; the limit is {}", value.size(), kMaxListLength);
  }
  return value;
}

/// Returns the element if it depends only on constants and dimensions, even if other elements depend on data.
std::optional<Dim> findStaticElement(Value value, int64_t index) {
  if (!value->elements.empty()) return ir::asDim(ir::cast(value->elements[index], DataType::Int64));
  if (value->primitive != ir::Primitive::Map || value.rank() != 1 || value.size() > ir::kMaxAxes) return {};
  return ir::asDim(ir::cast(ir::substitute(value->body, {index}), DataType::Int64));
}

}  // namespace

Value importModelTensor(Graph& graph, const Tensor& tensor) {
  // Exporters duplicate small constants. Keying them by content also deduplicates their consumers.
  constexpr int64_t kMaxHashedElements = 16;
  return tensor.size() <= kMaxHashedElements ? graph.constant(tensor) : graph.weight(tensor);
}

Context::Context(GraphLowerer& lowerer, const model::Node& node, std::vector<NodeValue> inputs)
    : graph(lowerer.getGraph()),
      lowerer_(lowerer),
      node_(node),
      inputs_(std::move(inputs)),
      outputs_(node.outputs.size()) {}

NodeValue Context::getInputValue(size_t index) const { return index < inputs_.size() ? inputs_[index] : NodeValue{}; }

bool Context::hasInput(size_t index) const { return static_cast<bool>(getOptionalInput(index)); }

Value Context::getOptionalInput(size_t index) const {
  if (index >= inputs_.size()) return {};
  if (inputs_[index].sequence) failInvalid("input {} must be a tensor, not a sequence", index);
  return inputs_[index].tensor;
}

Value Context::getInput(size_t index) const {
  const Value value = getOptionalInput(index);
  if (!value) failInvalid("input {} is missing", index);
  return value;
}

Values Context::getInputs() const {
  Values values{getInput(0)};
  for (size_t index = 1; index < inputs_.size(); ++index) values.push_back(getInput(index));
  return values;
}

bool Context::hasOutput(size_t outputIndex) const {
  return outputIndex < outputs_.size() && !node_.outputs[outputIndex].empty();
}

void Context::setOutput(size_t outputIndex, Value value) {
  if (value) setOutput(outputIndex, NodeValue{value});
}

void Context::setOutput(size_t outputIndex, NodeValue value) {
  if (outputIndex < outputs_.size()) outputs_[outputIndex] = std::move(value);
}

template <class T>
const T* Context::findAttribute(std::string_view name, std::string_view typeName) {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return nullptr;
  readAttributes_.push_back(&found->second);
  const T* value = std::get_if<T>(&found->second);
  if (value == nullptr) failInvalid("attribute '{}' must be {}", name, typeName);
  return value;
}

template <class T>
T Context::getAttribute(std::string_view name, std::string_view typeName, std::optional<T> defaultValue) {
  if (const T* value = findAttribute<T>(name, typeName)) return *value;
  if (!defaultValue) failInvalid("attribute '{}' is missing", name);
  return *std::move(defaultValue);
}

bool Context::hasAttribute(std::string_view name) const { return node_.attributes.contains(name); }

int64_t Context::readInt(std::string_view name, std::optional<int64_t> defaultValue) {
  return getAttribute(name, "an integer", defaultValue);
}

bool Context::readBool(std::string_view name, bool defaultValue) { return readInt(name, defaultValue ? 1 : 0) != 0; }

double Context::readFloat(std::string_view name, std::optional<double> defaultValue) {
  // ONNX defines defaults as float32, so the default is rounded too.
  return getAttribute(name, "a float", std::optional<float>(defaultValue));
}

std::string Context::readString(std::string_view name, std::optional<std::string> defaultValue) {
  return getAttribute(name, "a string", std::move(defaultValue));
}

std::string_view Context::readEnum(std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string value = readString(name, std::string(*choices.begin()));
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    failInvalid("attribute '{}' is '{}', but must be one of {}", name, value, fmt::join(choices, ", "));
  }
  return *found;
}

Integers Context::readInts(std::string_view name, Integers defaultValue) {
  return getAttribute<Integers>(name, "a list of integers", std::move(defaultValue));
}

std::vector<float> Context::readFloats(std::string_view name, std::vector<float> defaultValue) {
  return getAttribute<std::vector<float>>(name, "a list of floats", std::move(defaultValue));
}

std::vector<std::string> Context::readStrings(std::string_view name, std::vector<std::string> defaultValue) {
  return getAttribute<std::vector<std::string>>(name, "a list of strings", std::move(defaultValue));
}

Tensor Context::readTensor(std::string_view name) { return getAttribute<Tensor>(name, "a tensor", {}); }

const model::Graph& Context::readSubgraph(std::string_view name) {
  return *getAttribute<std::shared_ptr<const model::Graph>>(name, "a graph", {});
}

void Context::ignoreAttributes(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto found = node_.attributes.find(name); found != node_.attributes.end()) {
      readAttributes_.push_back(&found->second);
    }
  }
}

Tensor Context::resolveTensor(Value value) { return lowerer_.resolveTensor(value); }

Dims Context::resolveDims(Value value) {
  if (value.type() != DataType::Bool) requireInteger(value, "a size, index or axis input");
  const int64_t size = requireListLength(value).size();
  Dims dims;
  Dims computed;
  for (int64_t index = 0; index < size; ++index) {
    const std::optional<Dim> known = findStaticElement(value, index);
    if (!known && computed.empty()) computed = lowerer_.resolveElements(value);
    dims.push_back(known ? *known : computed[index]);
  }
  return dims;
}

Dim Context::resolveDim(Value value) { return resolveDims(requireOneElement(value, "a scalar input"))[0]; }

Integers Context::resolveInts(Value value) { return ir::toShape(resolveDims(value)); }

std::vector<double> Context::resolveFloats(Value value) {
  const Tensor doubles = resolveTensor(requireListLength(value)).cast(DataType::Float64);
  return {doubles.data<double>().begin(), doubles.data<double>().end()};
}

double Context::resolveFloat(Value value) { return resolveFloats(requireOneElement(value, "a scalar input"))[0]; }

std::optional<Dims> Context::resolveListOperand(std::string_view attribute, size_t index) {
  if (hasInput(index)) return resolveDims(getInput(index));
  if (hasAttribute(attribute)) return ir::toDims(readInts(attribute));
  return {};
}

std::vector<NodeValue> Context::lowerSubgraph(const model::Graph& body, const std::vector<NodeValue>& arguments) {
  return lowerer_.lowerSubgraph(body, arguments);
}

std::vector<NodeValue> Context::collectOutputs() {
  for (const auto& [name, attribute] : node_.attributes) {
    if (std::ranges::find(readAttributes_, &attribute) == readAttributes_.end()) {
      failUnsupported("attribute '{}' does not apply to this form of the operator in opset {}", name, getOpset());
    }
  }
  std::vector<NodeValue> outputs;
  for (size_t outputIndex = 0; outputIndex < outputs_.size(); ++outputIndex) {
    if (hasOutput(outputIndex) && !outputs_[outputIndex]) failInvalid("the operator has no output {}", outputIndex);
    outputs.push_back(outputs_[outputIndex].value_or(NodeValue{}));
  }
  return outputs;
}

}  // namespace texelrt::ops
