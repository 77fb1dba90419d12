#pragma once

#include "texelrt/host_value.h"
#include "texelrt/model.h"

namespace texelrt::model {

struct NamedTensor {
  std::string name;  ///< May be empty.
  Tensor tensor;
};

/// Reads a .pb file: one serialised TensorProto.
NamedTensor readTensorFile(const std::string& path);

/// Reads a .pb file with the SequenceProto or OptionalProto that `declared` calls for. Returns nothing if the file
/// holds neither, as one with a TensorProto does.
std::optional<HostValue> readContainerFile(const std::string& path, const ValueInfo& declared);

}  // namespace texelrt::model
