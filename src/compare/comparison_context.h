// The state shared by the stages of a comparison, and the stages' entry points.
#pragma once

#include "compare/slicer.h"
#include "compare/statistics.h"

namespace texelrt::parity {

/// For each side, its inputs and the tensors that it has computed.
using TensorsPerSide = std::vector<TensorMap>;

class ComparisonContext {
 public:
  ComparisonContext(const Model& model, const Inputs& inputs, std::vector<Side> sides, CompareOptions options);

  const std::vector<Side>& getSides() const { return sides_; }
  size_t getReferenceIndex() const { return reference_; }
  const GraphSlicer& getSlicer() const { return slicer_; }
  void reportProgress(const std::string& progress) const;

  const Tolerance& getTolerance() const { return tolerance_; }  ///< The caller's.
  /// The default, which separates rounding from faults.
  const Tolerance& getRoundingTolerance() const { return rounding_; }

  TensorsPerSide getInputsPerSide() const { return {sides_.size(), feeds_}; }
  /// Each side runs `nodeIndices` on its entry of `values`, and adds the outputs `names` to that entry.
  void run(const NodeIndices& nodeIndices, const Names& names, TensorsPerSide& values) const;

  /// Compares tensor `name` on every other side with the reference side.
  std::vector<TensorComparison> compareTensor(const std::string& name, const TensorsPerSide& values,
                                              const Tolerance& tolerance, AtolScale scale) const;
  /// Model outputs use the absolute tolerance, as they do for Comparison::match.
  AtolScale getAtolScale(const std::string& name) const {
    return slicer_.isOutput(name) ? AtolScale::Absolute : AtolScale::ByRms;
  }
  HeatMap makeHeatMap(const TensorComparison& tensor, const TensorsPerSide& values) const;

 private:
  std::vector<Side> sides_;
  size_t reference_ = 0;
  TensorMap feeds_;
  GraphSlicer slicer_;
  Tolerance tolerance_;
  Tolerance rounding_;
  std::function<void(const std::string&)> onProgress_;
};

/// The mismatching tensor with the largest normalized error.
std::optional<TensorComparison> findWorstMismatch(const std::vector<TensorComparison>& tensors);

inline bool isBenign(Cause cause) { return cause == Cause::Rounding || cause == Cause::Drift; }

/// A finding with the heat map of its tensor.
struct Diagnosis {
  Finding finding;
  HeatMap heatMap;
};

/// Reruns `nodeIndices` on identical inputs to classify the mismatch in `tensor`, their last output. `values` must
/// contain their inputs and that output.
Diagnosis diagnoseMismatch(const ComparisonContext& context, const NodeIndices& nodeIndices,
                           const TensorComparison& tensor, const TensorsPerSide& values);

/// For a side that runs an export: the first edit of its shaders that changes an output, if any. `shaders` are the
/// passes of each side's whole run.
std::optional<Diagnosis> diagnoseEditedExport(const ComparisonContext& context, size_t sideIndex, const Inputs& inputs,
                                              const std::vector<SideShaders>& shaders);

struct NodeScan {
  std::vector<TensorComparison> tensors;
  std::vector<Diagnosis> diagnoses;  ///< As Comparison::findings.
  std::optional<HeatMap> worst;
};

/// Compares every node's outputs, one slice at a time. `result` keeps the partial results if a run throws.
void scanNodes(const ComparisonContext& context, NodeScan& result);

/// Finds the first divergence behind `output` by bisecting over prefixes of the model. A prefix has one output, so it
/// fuses nodes and reuses memory as the full model does. `values` must contain the inputs and `output`.
Diagnosis bisectMismatch(const ComparisonContext& context, const TensorComparison& output, const TensorsPerSide& values,
                         const Tolerance& tolerance);

}  // namespace texelrt::parity
