#pragma once

#include "model/graph.h"

namespace onnx {
class ModelProto;
}

namespace texelrt::model {

inline constexpr int kMaxNesting = 32;           ///< Combined depth of subgraphs and function calls.
inline constexpr int64_t kMaxNodes = 1'000'000;  ///< With subgraphs counted and functions inlined.

/// Moves the weights out of `proto`. `path` is the model's file, if it was loaded from one.
std::shared_ptr<const Graph> readGraph(onnx::ModelProto& proto, const std::optional<std::string>& path,
                                       const ExternalData& externalData);

}  // namespace texelrt::model
