#include "provider/model_conversion.h"

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <unordered_set>

namespace texelrt::ort {
namespace {

bool isTensor(Ort::ConstValueInfo value) {
  const Ort::ConstTypeInfo type = value.TypeInfo();
  return type != nullptr && type.GetONNXType() == ONNX_TYPE_TENSOR;
}

/// Whether ONNX Runtime packs several elements of that type into a byte, where a Tensor has one.
bool isPacked(DataType type) { return type >= DataType::Float6E2M3; }

template <class Value>
Value readAttributeValue(Ort::ConstOpAttr attribute) {
  Value value{};
  throwIfFailed(attribute.GetValue(value));
  return value;
}

template <class Value, class Field>
void copyAttributeValues(Ort::ConstOpAttr attribute, Field& field) {
  std::vector<Value> values;
  throwIfFailed(attribute.GetValueArray(values));
  field = {values.begin(), values.end()};
}

/// Writes an ONNX model whose tensors are external data in ONNX Runtime's memory, so that they are copied only once
/// and have no limit on their total size.
class ModelWriter {
 public:
  explicit ModelWriter(Ort::ConstGraph graph) {
    for (const Ort::OperatorSet& opset : graph.GetOperatorSets()) {
      onnx::OperatorSetIdProto& imported = *model_.add_opset_import();
      imported.set_domain(opset.domain);
      imported.set_version(opset.version);
    }
  }

  void addInput(Ort::ConstValueInfo value) {
    if (definedNames_.insert(value.GetName()).second) writeValueInfo(value, *model_.mutable_graph()->add_input());
  }

  void addOutput(Ort::ConstValueInfo value) { writeValueInfo(value, *model_.mutable_graph()->add_output()); }

  /// A value that neither an input nor an earlier node defines must be an initializer.
  void addNode(Ort::ConstNode node) {
    onnx::NodeProto& proto = *model_.mutable_graph()->add_node();
    proto.set_name(node.GetName());
    proto.set_op_type(node.GetOperatorType());
    proto.set_domain(node.GetDomain());
    for (const Ort::ConstValueInfo& input : node.GetInputs()) {
      proto.add_input(input == nullptr ? "" : input.GetName());
      if (input != nullptr && definedNames_.insert(input.GetName()).second) addInitializer(input);
    }
    for (const Ort::ConstValueInfo& output : node.GetOutputs())
      proto.add_output(*definedNames_.insert(output == nullptr ? "" : output.GetName()).first);
    for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) writeAttribute(attribute, *proto.add_attribute());
  }

  Model loadModel() const {
    const std::string bytes = model_.SerializeAsString();
    return Model::fromBytes(std::as_bytes(std::span(bytes)), externalData_);
  }

 private:
  /// ONNX Runtime does not enforce the sizes that it infers, so only the names of dimensions are declared. They let
  /// inputs share a dynamic dimension.
  static void writeValueInfo(Ort::ConstValueInfo value, onnx::ValueInfoProto& proto) {
    const Ort::ConstTensorTypeAndShapeInfo info = value.TypeInfo().GetTensorTypeAndShapeInfo();
    proto.set_name(value.GetName());
    onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
    type.set_elem_type(info.GetElementType());
    const std::vector<const char*> names = info.GetSymbolicDimensions();
    if (std::ranges::all_of(names, [](std::string_view name) { return name.empty(); })) return;
    for (const char* name : names) type.mutable_shape()->add_dim()->set_dim_param(name);
  }

  void writeTensor(Ort::ConstValue value, onnx::TensorProto& proto) {
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    proto.set_data_type(info.GetElementType());
    for (const int64_t extent : info.GetShape()) proto.add_dims(extent);
    proto.set_data_location(onnx::TensorProto::EXTERNAL);
    onnx::StringStringEntryProto& location = *proto.add_external_data();
    location.set_key("location");
    location.set_value(std::to_string(externalData_.size()));
    externalData_[location.value()] = {static_cast<const std::byte*>(value.GetTensorRawData()),
                                       value.GetTensorSizeInBytes()};
  }

  void addInitializer(Ort::ConstValueInfo info) {
    Ort::ConstValue value{nullptr};
    throwIfFailed(info.GetInitializer(value));
    if (value == nullptr) throw Error(ErrorKind::Unsupported, fmt::format("'{}' has no value", info.GetName()));
    onnx::TensorProto& proto = *model_.mutable_graph()->add_initializer();
    proto.set_name(info.GetName());
    writeTensor(value, proto);
  }

  void writeAttribute(Ort::ConstOpAttr attribute, onnx::AttributeProto& proto) {
    using Proto = onnx::AttributeProto;
    proto.set_name(attribute.GetName());
    switch (attribute.GetType()) {
      case ORT_OP_ATTR_INT: proto.set_i(readAttributeValue<int64_t>(attribute)); return proto.set_type(Proto::INT);
      case ORT_OP_ATTR_FLOAT: proto.set_f(readAttributeValue<float>(attribute)); return proto.set_type(Proto::FLOAT);
      case ORT_OP_ATTR_STRING:
        proto.set_s(readAttributeValue<std::string>(attribute));
        return proto.set_type(Proto::STRING);
      case ORT_OP_ATTR_INTS:
        copyAttributeValues<int64_t>(attribute, *proto.mutable_ints());
        return proto.set_type(Proto::INTS);
      case ORT_OP_ATTR_FLOATS:
        copyAttributeValues<float>(attribute, *proto.mutable_floats());
        return proto.set_type(Proto::FLOATS);
      case ORT_OP_ATTR_STRINGS:
        copyAttributeValues<std::string>(attribute, *proto.mutable_strings());
        return proto.set_type(Proto::STRINGS);
      case ORT_OP_ATTR_TENSOR:
        throwIfFailed(attribute.GetTensorAttributeAsOrtValue(attributeTensors_.emplace_back(nullptr)));
        writeTensor(attributeTensors_.back().GetConst(), *proto.mutable_t());
        return proto.set_type(Proto::TENSOR);
      default: throw Error(ErrorKind::Unsupported, fmt::format("attribute '{}' has an unsupported type", proto.name()));
    }
  }

  onnx::ModelProto model_;
  ExternalData externalData_;
  std::vector<Ort::Value> attributeTensors_;
  std::unordered_set<std::string> definedNames_;
};

std::vector<Ort::ConstValueInfo> dropOmitted(std::vector<Ort::ConstValueInfo> values) {
  std::erase_if(values, [](Ort::ConstValueInfo value) { return value == nullptr; });
  return values;
}

/// Loads `node` as a model of its own, whose weights are inputs. Throws if texelrt does not take it.
void checkNode(Ort::ConstGraph graph, Ort::ConstNode node) {
  const auto refuse = [](const std::string& reason) { throw Error(ErrorKind::Unsupported, reason); };
  // ONNX Runtime partitions a subgraph before its parent, so the bodies of If, Loop and Scan are taken already.
  if (!node.GetSubgraphs().empty()) refuse("ONNX Runtime runs control flow itself, and its subgraphs on this provider");
  const std::vector<Ort::ConstValueInfo> inputs = dropOmitted(node.GetInputs());
  const std::vector<Ort::ConstValueInfo> outputs = dropOmitted(node.GetOutputs());
  if (!std::ranges::all_of(inputs, isTensor) || !std::ranges::all_of(outputs, isTensor))
    refuse("an input or output is not a tensor");
  ModelWriter writer(graph);
  for (const Ort::ConstValueInfo& input : inputs) writer.addInput(input);
  for (const Ort::ConstValueInfo& output : outputs) writer.addOutput(output);
  writer.addNode(node);
  const Model model = writer.loadModel();
  for (const UnsupportedNode& unsupported : findUnsupportedNodes(model)) refuse(unsupported.reason);
  for (const ValueInfo& output : model.outputs()) {
    if (!output.type || isPacked(*output.type)) refuse(fmt::format("output '{}' has an unsupported type", output.name));
  }
  for (const Ort::ConstValueInfo& input : inputs) {
    const auto declared = std::ranges::find(model.inputs(), input.GetName(), &ValueInfo::name);
    if (!input.IsConstantInitializer() && (!declared->type || isPacked(*declared->type)))
      refuse(fmt::format("input '{}' has a type that only constants may have", declared->name));
  }
}

}  // namespace

std::optional<std::string> findRefusalReason(Ort::ConstGraph graph, Ort::ConstNode node) {
  try {
    checkNode(graph, node);
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  }
}

Model convertPartition(Ort::ConstGraph partition, Ort::ConstNode fusedNode) {
  ModelWriter writer(partition);
  for (const Ort::ConstValueInfo& input : fusedNode.GetInputs()) writer.addInput(input);
  for (const Ort::ConstValueInfo& output : fusedNode.GetOutputs()) writer.addOutput(output);
  for (const Ort::ConstNode& node : partition.GetNodes()) writer.addNode(node);
  return writer.loadModel();
}

ShapeRanges getInferredShapes(Ort::ConstNode fusedNode) {
  ShapeRanges shapes;
  for (const Ort::ConstValueInfo& input : fusedNode.GetInputs()) {
    // An axis is dynamic for any size outside its range, so the range of 1 leaves an unknown size dynamic.
    for (const int64_t size : input.TypeInfo().GetTensorTypeAndShapeInfo().GetShape())
      shapes[input.GetName()].emplace_back(std::clamp<int64_t>(size, 1, kMaxTensorElements));
  }
  return shapes;
}

}  // namespace texelrt::ort
