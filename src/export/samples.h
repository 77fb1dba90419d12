// The runs that an export is compiled for. A plan serves every run that satisfies its guards, so a few plans cover
// many sizes; sampling finds out which ones are needed.
#pragma once

#include "compiler/plan_request.h"
#include "texelrt/export.h"

namespace texelrt::exporting {

/// The inputs of one run.
using Sample = std::vector<compiler::InputSpec>;

/// See plan/variables.h.
std::vector<int64_t> listVariables(const Sample& sample);

/// For host tensors, in the order of `declared`. No axis is dynamic.
Sample describeInputs(std::span<const ValueInfo> declared, const Inputs& inputs);

class SampleSpace {
 public:
  /// A size for each dimension. Axes that the model gives one name share a dimension.
  using Sizes = std::vector<int64_t>;

  /// A dimension that is the sum of two others, as the length of a mask that covers cached and new tokens is. ONNX
  /// cannot declare that.
  struct Sum {
    size_t total;
    size_t first;
    size_t second;
  };

  SampleSpace(const Model& model, const ExportOptions& options);

  /// With the sizes that the options fix.
  const std::vector<ValueInfo>& getInputs() const { return inputs_; }

  /// The typical sizes first, then the ends of the ranges and the sizes 0 and 1, then sizes between those.
  std::vector<Sizes> listSizes() const;
  std::vector<Sum> listSums() const;  ///< Those that may hold.
  /// Returns nothing if the total is outside its range.
  std::optional<Sizes> applySum(Sizes sizes, const Sum& sum) const;

  /// Int64 inputs have the magnitude 1, so the plan's guards state how large they may be.
  Sample makeSample(const Sizes& sizes) const;
  Sample makeSample(const Inputs& example) const;

 private:
  struct SampledDimension {
    SizeRange range;
    int64_t typicalSize;
  };

  int addDimension(const std::string& name, SampledDimension dimension);
  void markDynamicAxes(Sample& sample) const;

  std::vector<ValueInfo> inputs_;
  std::vector<SampledDimension> dimensions_;
  std::vector<std::vector<int>> dimensionsByAxis_;  ///< For each input. It is -1 for an axis of a fixed size.
  std::map<std::string, int> dimensionsByName_;
};

}  // namespace texelrt::exporting
