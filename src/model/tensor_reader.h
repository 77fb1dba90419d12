// Converts ONNX's TensorProto and SparseTensorProto to tensors.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "texelrt/model.h"

namespace onnx {
class TensorProto;
class SparseTensorProto;
}  // namespace onnx

namespace texelrt::model {

/// Limits the dense size of one model's sparse tensors, since a small file can declare any size.
inline constexpr int64_t kMaxSparseBytes = int64_t{1} << 30;

std::optional<DataType> findDataType(int64_t onnxCode);

class TensorReader {
 public:
  /// External data is taken from `externalData`, or else resolved relative to `modelPath` if there is one.
  explicit TensorReader(std::optional<std::string> modelPath, ExternalData externalData = {})
      : modelPath_(std::move(modelPath)), externalData_(std::move(externalData)) {}

  /// Moves the elements out of `proto`. A repeated read, as for each call of a function, returns the same tensor.
  Tensor read(onnx::TensorProto& proto);
  Tensor read(onnx::SparseTensorProto& proto);

  std::vector<std::string> getSourcePaths() const;  ///< Of the model and of the external data read so far.

 private:
  Tensor readExternal(const onnx::TensorProto& proto, DataType type, const Shape& shape);

  std::optional<std::string> modelPath_;
  ExternalData externalData_;
  std::unordered_map<const onnx::TensorProto*, Tensor> tensorsByProto_;
  std::map<std::string, std::string> externalPaths_;  ///< By location.
  int64_t sparseBytes_ = 0;
};

}  // namespace texelrt::model
