// Serializes graphs and tensors as ONNX files.
#pragma once

#include "model/graph.h"

namespace texelrt::model {

/// A .onnx file with embedded weights. Each domain is imported at the highest opset among its nodes.
std::string serializeModel(const Graph& graph);

/// A .pb file: one TensorProto.
std::string serializeTensor(const Tensor& tensor, const std::string& name);

}  // namespace texelrt::model
