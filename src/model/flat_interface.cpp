#include "model/flat_interface.h"

#include "base/error_context.h"
#include "base/fail.h"

namespace texelrt::model {
namespace {

/// `role` keeps the names of an input distinct from those of an output that passes it through.
std::vector<std::string> makeFlatNames(const ValueInfo& value, std::string_view role) {
  return {fmt::format("{}#{}_elements", value.name, role), fmt::format("{}#{}_shapes", value.name, role)};
}

void appendFlatValues(const ValueInfo& value, std::string_view role, std::vector<ValueInfo>& values) {
  const std::vector<std::string> names = makeFlatNames(value, role);
  values.push_back({names[0], value.type, std::vector<Dimension>(1)});
  values.push_back({names[1], DataType::Int64, std::vector<Dimension>(1)});
}

Node makeUnflattenNode(const ValueInfo& input) {
  std::vector<int64_t> declaredShape;
  for (const Dimension& axis : input.shape.value_or(std::vector<Dimension>{}))
    declaredShape.push_back(axis.size.value_or(-1));
  return {.name = input.name + "#unflatten",
          .opType = "UnflattenValue",
          .domain = std::string(kInternalDomain),
          .opset = 1,
          .inputs = makeFlatNames(input, "input"),
          .outputs = {input.name},
          .attributes = {{"is_sequence", int64_t{input.isSequence}}, {"declared_shape", declaredShape}}};
}

Node makeFlattenNode(const ValueInfo& output) {
  return {.name = output.name + "#flatten",
          .opType = "FlattenValue",
          .domain = std::string(kInternalDomain),
          .opset = 1,
          .inputs = {output.name},
          .outputs = getFlatNames(output),
          .attributes = {{"is_sequence", int64_t{output.isSequence}}, {"is_optional", int64_t{output.isOptional}}}};
}

Sequence getGivenTensors(const ValueInfo& declared, const Input& input) {
  if (declared.isSequence) {
    if (const auto* sequence = std::get_if<Sequence>(&input)) return *sequence;
    failInvalid("the model takes a sequence, not a tensor");
  }
  if (const auto* tensor = std::get_if<Tensor>(&input)) return {*tensor};
  if (const auto* tensor = std::get_if<DeviceTensor>(&input)) return {tensor->download()};
  failInvalid("the model takes an optional tensor, not a sequence or a texture");
}

/// Returns the elements, and appends each tensor's rank and extents to `shapes`.
Tensor concatenateElements(const Sequence& tensors, DataType type, std::vector<int64_t>& shapes) {
  int64_t size = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.type() != type) failInvalid("the model takes {}, not {}", toString(type), toString(tensor.type()));
    shapes.push_back(std::ssize(tensor.shape()));
    shapes.insert(shapes.end(), tensor.shape().begin(), tensor.shape().end());
    size += tensor.size();
  }
  Tensor elements = Tensor::uninitialized(type, {size});
  auto destination = elements.mutableBytes().begin();
  for (const Tensor& tensor : tensors) destination = std::ranges::copy(tensor.bytes(), destination).out;
  return elements;
}

}  // namespace

Model flattenInterface(const Model& model) {
  if (std::ranges::all_of(model.inputs(), isPlainTensor) && std::ranges::all_of(model.outputs(), isPlainTensor))
    return model;
  auto graph = std::make_shared<Graph>(model.graph());
  graph->inputs.clear();
  graph->outputs.clear();
  std::vector<Node> inputNodes;
  for (const ValueInfo& input : model.inputs()) {
    if (isPlainTensor(input)) {
      graph->inputs.push_back(input);
      continue;
    }
    appendFlatValues(input, "input", graph->inputs);
    inputNodes.push_back(makeUnflattenNode(input));
  }
  graph->nodes.insert(graph->nodes.begin(), inputNodes.begin(), inputNodes.end());
  for (const ValueInfo& output : model.outputs()) {
    if (isPlainTensor(output)) {
      graph->outputs.push_back(output);
      continue;
    }
    appendFlatValues(output, "output", graph->outputs);
    graph->nodes.push_back(makeFlattenNode(output));
  }
  return Model(std::move(graph));
}

Inputs flattenInputs(const Model& model, Inputs inputs) {
  for (const ValueInfo& declared : model.inputs()) {
    if (isPlainTensor(declared)) continue;
    const auto given = inputs.extract(declared.name);
    if (!given && !declared.isOptional) failInvalid("input '{}' is missing", declared.name);
    withErrorContext("input '" + declared.name + "'", [&] {
      const Sequence tensors = given ? getGivenTensors(declared, given.mapped()) : Sequence();
      std::vector<int64_t> shapes{given ? std::ssize(tensors) : kAbsentTensorCount};
      const std::vector<std::string> names = makeFlatNames(declared, "input");
      inputs.emplace(names[0], concatenateElements(tensors, declared.type.value(), shapes));
      inputs.emplace(names[1], Tensor({std::ssize(shapes)}, shapes));
    });
  }
  return inputs;
}

std::vector<std::string> getFlatNames(const ValueInfo& output) {
  return isPlainTensor(output) ? std::vector{output.name} : makeFlatNames(output, "output");
}

HostValue unflattenOutput(const ValueInfo& output, std::span<const Tensor> tensors) {
  if (isPlainTensor(output)) return tensors[0];
  const std::span<const int64_t> shapes = tensors[1].data<int64_t>();
  if (shapes[0] == kAbsentTensorCount) return std::monostate{};
  const auto elements = std::make_shared<const Tensor>(tensors[0]);
  const std::byte* data = elements->bytes().data();
  Sequence sequence;
  for (auto rank = shapes.begin() + 1; rank != shapes.end(); rank += 1 + *rank) {
    sequence.push_back(Tensor::view(elements->type(), Shape(rank + 1, rank + 1 + *rank), data, elements));
    data += sequence.back().bytes().size();
  }
  if (output.isSequence) return sequence;
  return sequence.front();
}

}  // namespace texelrt::model
