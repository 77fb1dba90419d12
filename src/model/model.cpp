#include "texelrt/model.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <onnx/onnx_pb.h>

#include <climits>

#include "base/error_context.h"
#include "base/fail.h"
#include "base/file.h"
#include "model/graph_reader.h"
#include "model/onnx_file.h"

namespace texelrt {
namespace {

Model parseModel(google::protobuf::io::ZeroCopyInputStream& stream, uint64_t size,
                 const std::optional<std::string>& path, const ExternalData& externalData = {}) {
  if (size > INT_MAX)
    failInvalid("an ONNX file holds at most 2 GiB, not {} bytes; larger weights go in external data", size);
  google::protobuf::io::CodedInputStream coded(&stream);
  const void* start = nullptr;
  int length = 0;
  coded.GetDirectBufferPointer(&start, &length);
  if (std::string_view(static_cast<const char*>(start), length).starts_with("version https://git-lfs")) {
    failInvalid("a Git LFS pointer, not the model itself; 'git lfs pull' downloads the model");
  }
  // Each subgraph nests three messages. The higher limit lets the graph reader report excessive nesting instead.
  coded.SetRecursionLimit(10 * model::kMaxNesting);
  onnx::ModelProto proto;
  if (!proto.ParseFromCodedStream(&coded) || !coded.ConsumedEntireMessage() || !proto.has_graph()) {
    failInvalid("not an ONNX model, or a truncated or damaged one");
  }
  if (proto.graph().output().empty()) failInvalid("the model has no outputs");
  return Model(model::readGraph(proto, path, externalData));
}

}  // namespace

Model model::loadOnnxFile(const std::string& path) {
  // Parsing from a stream avoids holding the file's bytes in memory in addition to the weights.
  constexpr int kBlockBytes = 1 << 16;
  const InputFile file(path);
  google::protobuf::io::FileInputStream stream(file.getDescriptor(), kBlockBytes);
  return withErrorContext("'" + path + "'", [&] { return parseModel(stream, file.size(), path); });
}

Model Model::fromBytes(std::span<const std::byte> bytes, const ExternalData& externalData) {
  google::protobuf::io::ArrayInputStream stream(bytes.data(),
                                                static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX)));
  return parseModel(stream, bytes.size(), std::nullopt, externalData);
}

const std::vector<ValueInfo>& Model::inputs() const { return graph_->inputs; }
const std::vector<ValueInfo>& Model::optionalInputs() const { return graph_->optionalInputs; }
const std::vector<ValueInfo>& Model::outputs() const { return graph_->outputs; }
const ModelMetadata& Model::metadata() const { return graph_->metadata; }
const std::vector<std::string>& Model::sourcePaths() const { return graph_->sourcePaths; }

}  // namespace texelrt
