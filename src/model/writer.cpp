#include "model/writer.h"

#include <onnx/onnx_pb.h>

#include <climits>

#include "base/fail.h"
#include "base/file.h"
#include "model/bit_packing.h"
#include "model/tensor_reader.h"

namespace texelrt::model {
namespace {

using Opsets = std::map<std::string, int64_t>;

int getOnnxTypeCode(DataType type) {
  int code = 1;
  while (findDataType(code) != type) ++code;
  return code;
}

/// The lowest IR version that supports `opset`, so that older runtimes can read the file.
int64_t getMinIrVersion(int64_t opset) {
  return opset <= 18 ? 8 : opset <= 20 ? 9 : opset <= 22 ? 10 : opset <= 27 ? std::min<int64_t>(opset - 12, 13) : 14;
}

void writeProto(const Tensor& tensor, const std::string& name, onnx::TensorProto& proto) {
  proto.set_name(name);
  proto.set_data_type(getOnnxTypeCode(tensor.type()));
  for (const int64_t extent : tensor.shape()) proto.add_dims(extent);
  proto.set_raw_data(encodeRawData(tensor));
}

void writeProto(const ValueInfo& info, onnx::ValueInfoProto& proto) {
  proto.set_name(info.name);
  if (!info.type) return;
  onnx::TypeProto* type = proto.mutable_type();
  if (info.isOptional) type = type->mutable_optional_type()->mutable_elem_type();
  if (info.isSequence) type = type->mutable_sequence_type()->mutable_elem_type();
  onnx::TypeProto::Tensor& tensor = *type->mutable_tensor_type();
  tensor.set_elem_type(getOnnxTypeCode(*info.type));
  if (!info.shape) return;
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const Dimension& dimension : *info.shape) {
    onnx::TensorShapeProto::Dimension& axis = *shape.add_dim();
    if (dimension.size) {
      axis.set_dim_value(*dimension.size);
    } else if (!dimension.name.empty()) {
      axis.set_dim_param(dimension.name);
    }
  }
}

void writeProto(const Graph& graph, onnx::GraphProto& proto, Opsets& opsets);

struct AttributeWriter {
  using Proto = onnx::AttributeProto;
  Proto& proto;
  Opsets& opsets;

  Proto::AttributeType operator()(int64_t value) const {
    proto.set_i(value);
    return Proto::INT;
  }
  Proto::AttributeType operator()(float value) const {
    proto.set_f(value);
    return Proto::FLOAT;
  }
  Proto::AttributeType operator()(const std::string& value) const {
    proto.set_s(value);
    return Proto::STRING;
  }
  Proto::AttributeType operator()(const Tensor& value) const {
    writeProto(value, "", *proto.mutable_t());
    return Proto::TENSOR;
  }
  Proto::AttributeType operator()(const std::shared_ptr<const Graph>& value) const {
    writeProto(*value, *proto.mutable_g(), opsets);
    return Proto::GRAPH;
  }
  Proto::AttributeType operator()(const std::vector<int64_t>& values) const {
    proto.mutable_ints()->Add(values.begin(), values.end());
    return Proto::INTS;
  }
  Proto::AttributeType operator()(const std::vector<float>& values) const {
    proto.mutable_floats()->Add(values.begin(), values.end());
    return Proto::FLOATS;
  }
  Proto::AttributeType operator()(const std::vector<std::string>& values) const {
    for (const std::string& value : values) proto.add_strings(value);
    return Proto::STRINGS;
  }
  Proto::AttributeType operator()(const UnsupportedAttribute& value) const {
    failUnsupported("attribute '{}' cannot be written: {}", proto.name(), value.description);
  }
};

void writeProto(const Node& node, onnx::NodeProto& proto, Opsets& opsets) {
  proto.set_name(node.name);
  proto.set_op_type(node.opType);
  proto.set_domain(node.domain);
  opsets[node.domain] = std::max({opsets[node.domain], node.opset, int64_t{1}});
  for (const std::string& input : node.inputs) proto.add_input(input);
  for (const std::string& output : node.outputs) proto.add_output(output);
  for (const auto& [name, value] : node.attributes) {
    onnx::AttributeProto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    attribute.set_type(std::visit(AttributeWriter{attribute, opsets}, value));
  }
}

void writeProto(const Graph& graph, onnx::GraphProto& proto, Opsets& opsets) {
  proto.set_name("graph");
  for (const ValueInfo& input : graph.inputs) writeProto(input, *proto.add_input());
  for (const ValueInfo& input : graph.optionalInputs) writeProto(input, *proto.add_input());
  for (const ValueInfo& output : graph.outputs) writeProto(output, *proto.add_output());
  for (const auto& [name, tensor] : graph.initializers) writeProto(tensor, name, *proto.add_initializer());
  for (const Node& node : graph.nodes) writeProto(node, *proto.add_node(), opsets);
}

std::string serialize(const google::protobuf::MessageLite& message) {
  if (message.ByteSizeLong() > INT_MAX)
    failUnsupported("an ONNX file holds at most 2 GiB, not {} bytes", message.ByteSizeLong());
  return message.SerializeAsString();
}

}  // namespace

std::string serializeModel(const Graph& graph) {
  constexpr int64_t kOpsetIfUnused = 13;
  onnx::ModelProto proto;
  Opsets opsets;
  writeProto(graph, *proto.mutable_graph(), opsets);
  opsets.try_emplace("", kOpsetIfUnused);
  proto.set_producer_name("texelrt");
  proto.set_ir_version(getMinIrVersion(opsets[""]));
  for (const auto& [domain, version] : opsets) {
    onnx::OperatorSetIdProto& opset = *proto.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  return serialize(proto);
}

std::string serializeTensor(const Tensor& tensor, const std::string& name) {
  onnx::TensorProto proto;
  writeProto(tensor, name, proto);
  return serialize(proto);
}

}  // namespace texelrt::model
