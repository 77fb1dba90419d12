#include "compare/comparison_context.h"

#include "base/error_context.h"
#include "base/fail.h"

namespace texelrt::parity {
namespace {

TensorMap getHostTensors(const Inputs& inputs) {
  TensorMap tensors;
  for (const auto& [name, input] : inputs) {
    const auto* tensor = std::get_if<Tensor>(&input);
    if (tensor == nullptr) failInvalid("input '{}' must be in host memory so that every side can read it", name);
    tensors.emplace(name, *tensor);
  }
  return tensors;
}

std::vector<Side> assignUniqueLabels(std::vector<Side> sides) {
  if (sides.size() < 2)
    failInvalid("a comparison takes two or more backends, not {}; 'cpu' is always available", sides.size());
  std::map<std::string, int> uses;
  for (Side& side : sides) {
    if (side.label.empty()) side.label = toString(side.device.info().backend);
    if (const int use = ++uses[side.label]; use > 1) side.label += fmt::format(" #{}", use);
  }
  return sides;
}

}  // namespace

ComparisonContext::ComparisonContext(const Model& model, const Inputs& inputs, std::vector<Side> sides,
                                     CompareOptions options)
    : sides_(assignUniqueLabels(std::move(sides))),
      feeds_(getHostTensors(inputs)),
      slicer_(model.graph(), feeds_),
      tolerance_(options.tolerance),
      onProgress_(std::move(options.onProgress)) {
  const auto host =
      std::ranges::find(sides_, Backend::Cpu, [](const Side& side) { return side.device.info().backend; });
  if (host != sides_.end()) reference_ = host - sides_.begin();
  if (std::ranges::any_of(sides_, [](const Side& side) { return side.options.fp16; })) rounding_.relativeL2 = 1e-2;
  if (!tolerance_.rtol && !tolerance_.atol && !tolerance_.relativeL2) tolerance_ = rounding_;
}

void ComparisonContext::reportProgress(const std::string& progress) const {
  if (onProgress_) onProgress_(progress);
}

void ComparisonContext::run(const NodeIndices& nodeIndices, const Names& names, TensorsPerSide& values) const {
  for (size_t side = 0; side < sides_.size(); ++side) {
    const Slice slice = slicer_.slice(nodeIndices, names, values[side]);
    const std::vector<Tensor> results = withErrorContext(sides_[side].label, [&] {
      return Session(slice.model, sides_[side].device, sides_[side].options).run(slice.inputs);
    });
    for (size_t i = 0; i < names.size(); ++i) values[side][names[i]] = results[i];
  }
}

std::vector<TensorComparison> ComparisonContext::compareTensor(const std::string& name, const TensorsPerSide& values,
                                                               const Tolerance& tolerance, AtolScale scale) const {
  std::vector<TensorComparison> tensors;
  for (size_t side = 0; side < sides_.size(); ++side) {
    if (side == reference_) continue;
    TensorComparison& tensor =
        tensors.emplace_back(measureTensor(values[side].at(name), values[reference_].at(name), tolerance, scale));
    tensor.name = name;
    tensor.side = side;
    if (const std::optional<size_t> nodeIndex = slicer_.findProducer(name)) {
      tensor.node = slicer_.getNode(*nodeIndex).name;
      tensor.opType = slicer_.getNode(*nodeIndex).opType;
      tensor.depth = static_cast<int64_t>(*nodeIndex);
    }
  }
  return tensors;
}

HeatMap ComparisonContext::makeHeatMap(const TensorComparison& tensor, const TensorsPerSide& values) const {
  return computeHeatMap(tensor, values[tensor.side].at(tensor.name), values[reference_].at(tensor.name));
}

std::optional<TensorComparison> findWorstMismatch(const std::vector<TensorComparison>& tensors) {
  std::optional<TensorComparison> worst;
  for (const TensorComparison& tensor : tensors) {
    if (!tensor.difference.match && (!worst || computeNormalizedError(tensor) > computeNormalizedError(*worst)))
      worst = tensor;
  }
  return worst;
}

}  // namespace texelrt::parity
