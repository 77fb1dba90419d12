// Reads the .pb files of ONNX's test layout that hold a sequence or an optional.
#include <onnx/onnx-data_pb.h>

#include "base/error_context.h"
#include "base/fail.h"
#include "base/file.h"
#include "model/tensor_file.h"
#include "model/tensor_reader.h"

namespace texelrt::model {
namespace {

/// Protobuf messages have no signature, but a TensorProto's shape and data are unknown fields to the other two.
template <class Proto>
bool parseContainer(const std::string& contents, Proto& proto) {
  return proto.ParseFromString(contents) && proto.unknown_fields().empty();
}

Sequence readSequence(onnx::SequenceProto& proto, TensorReader& reader) {
  if (proto.sparse_tensor_values_size() + proto.sequence_values_size() + proto.map_values_size() +
          proto.optional_values_size() >
      0)
    failUnsupported("only sequences of tensors are supported");
  Sequence sequence;
  for (onnx::TensorProto& tensor : *proto.mutable_tensor_values()) sequence.push_back(reader.read(tensor));
  return sequence;
}

}  // namespace

std::optional<HostValue> readContainerFile(const std::string& path, const ValueInfo& declared) {
  const std::string contents = readFile(path);
  return withErrorContext("'" + path + "'", [&]() -> std::optional<HostValue> {
    TensorReader reader(path);
    if (onnx::OptionalProto proto; declared.isOptional && parseContainer(contents, proto)) {
      if (proto.has_sparse_tensor_value() || proto.has_map_value() || proto.has_optional_value())
        failUnsupported("only optional tensors and sequences are supported");
      if (proto.has_sequence_value()) return readSequence(*proto.mutable_sequence_value(), reader);
      if (!proto.has_tensor_value()) return std::monostate{};
      if (!declared.isSequence) return reader.read(*proto.mutable_tensor_value());
    }
    if (onnx::SequenceProto proto; declared.isSequence && parseContainer(contents, proto))
      return readSequence(proto, reader);
    return std::nullopt;
  });
}

}  // namespace texelrt::model
