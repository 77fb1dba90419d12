// ONNX Runtime's nodes as texelrt models.
#pragma once

#include <span>

#include "provider/api.h"
#include "texelrt/session.h"

namespace texelrt::ort {

/// Why texelrt does not take `node` of `graph`, or nothing if it does.
std::optional<std::string> findRefusalReason(Ort::ConstGraph graph, Ort::ConstNode node);

/// The nodes of `partition`, with the inputs and outputs of `fusedNode` in their order, and a copy of its weights.
Model convertPartition(Ort::ConstGraph partition, Ort::ConstNode fusedNode);

/// The sizes that ONNX Runtime inferred for the inputs of `fusedNode`, for which shaders are specialized.
ShapeRanges getInferredShapes(Ort::ConstNode fusedNode);

}  // namespace texelrt::ort
