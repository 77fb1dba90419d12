// Plans take and give only tensors. So each sequence or optional in a model's interface becomes two tensors: the
// elements of all its tensors, concatenated, and an Int64 list of their count (-1 for no value) and of each one's rank
// and extents. Two internal operators convert between the forms.
#pragma once

#include "model/graph.h"
#include "texelrt/bindings.h"
#include "texelrt/host_value.h"

namespace texelrt::model {

inline constexpr std::string_view kInternalDomain = "texelrt";
inline constexpr int64_t kAbsentTensorCount = -1;

inline bool isPlainTensor(const ValueInfo& value) { return !value.isSequence && !value.isOptional; }

/// An equivalent model whose inputs and outputs are all tensors. Returns `model` if they already are.
Model flattenInterface(const Model& model);

/// The inputs of flattenInterface(`model`) for `inputs`, which are those of `model`.
Inputs flattenInputs(const Model& model, Inputs inputs);

/// The outputs of the flattened model that hold `output`.
std::vector<std::string> getFlatNames(const ValueInfo& output);

/// `tensors` holds the outputs that getFlatNames(`output`) lists. The result shares their elements.
HostValue unflattenOutput(const ValueInfo& output, std::span<const Tensor> tensors);

}  // namespace texelrt::model
