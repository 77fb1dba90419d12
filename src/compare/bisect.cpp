#include <fmt/core.h>

#include <set>

#include "compare/comparison_context.h"

namespace texelrt::parity {
namespace {

class Bisection {
 public:
  Bisection(const ComparisonContext& context, TensorComparison mismatch, TensorsPerSide values,
            const Tolerance& tolerance)
      : context_(context), tolerance_(tolerance), mismatch_(std::move(mismatch)), values_(std::move(values)) {}

  Diagnosis run() {
    while (const std::optional<size_t> nodeIndex = findNextCandidate()) probeNode(*nodeIndex);

    const NodeIndices fused = findFusedNodes();
    Names missing = getSlicer().findInputs(fused);
    std::erase_if(missing, [&](const std::string& name) { return !getSlicer().findProducer(name); });
    if (!missing.empty()) context_.run(getSlicer().findRequiredNodes(missing), missing, values_);
    return diagnoseMismatch(context_, fused, mismatch_, values_);
  }

 private:
  const GraphSlicer& getSlicer() const { return context_.getSlicer(); }
  size_t getMismatchIndex() const { return static_cast<size_t>(mismatch_.depth); }

  /// The median, in topological order, of the nodes that may have caused the mismatch.
  std::optional<size_t> findNextCandidate() const {
    NodeIndices candidates = getSlicer().findRequiredNodes({mismatch_.name});
    std::erase_if(candidates,
                  [&](size_t nodeIndex) { return nodeIndex == getMismatchIndex() || matching_.contains(nodeIndex); });
    if (!candidates.empty()) return candidates[candidates.size() / 2];
    // A matching tensor may have masked its findAncestors' error, so the node's direct producers are always probed.
    for (const std::string& name : getSlicer().findInputs({getMismatchIndex()})) {
      const std::optional<size_t> nodeIndex = getSlicer().findProducer(name);
      if (nodeIndex && !probed_.contains(*nodeIndex)) return nodeIndex;
    }
    return std::nullopt;
  }

  void probeNode(size_t nodeIndex) {
    context_.reportProgress(fmt::format("running the model up to {}", getSlicer().getNode(nodeIndex).name));
    const Names names = getSlicer().getUsedOutputs(nodeIndex);
    const NodeIndices nodeIndices = getSlicer().findRequiredNodes(names);
    TensorsPerSide values = context_.getInputsPerSide();
    context_.run(nodeIndices, names, values);
    probed_.insert(nodeIndex);
    for (const std::string& name : names) {
      if (auto mismatch = findWorstMismatch(context_.compareTensor(name, values, tolerance_, AtolScale::ByRms))) {
        if (matching_.contains(nodeIndex)) matching_.clear();
        mismatch_ = std::move(*mismatch);
        values_ = std::move(values);
        return;
      }
    }
    matching_.insert(nodeIndices.begin(), nodeIndices.end());
  }

  /// The nodes that share a pass with the mismatching node on any side, and the nodes between those.
  NodeIndices findFusedNodes() const {
    const NodeIndices nodeIndices = getSlicer().findRequiredNodes({mismatch_.name});
    const Slice slice = getSlicer().slice(nodeIndices, {mismatch_.name}, values_.front());
    std::set<std::string> fusedNames{mismatch_.node};
    for (const Side& side : context_.getSides()) {
      if (side.device.info().backend == Backend::Cpu) continue;
      for (const PassReport& pass : Session(slice.model, side.device, side.options).profile(slice.inputs).passes) {
        if (std::ranges::count(pass.nodes, mismatch_.node) > 0) fusedNames.insert(pass.nodes.begin(), pass.nodes.end());
      }
    }
    NodeIndices fused;
    for (const size_t nodeIndex : nodeIndices) {
      const bool between = std::ranges::any_of(getSlicer().findInputs({nodeIndex}), [&](const std::string& name) {
        return std::ranges::binary_search(fused, getSlicer().findProducer(name).value_or(SIZE_MAX));
      });
      if (between || fusedNames.contains(getSlicer().getNode(nodeIndex).name)) fused.push_back(nodeIndex);
    }
    return fused;
  }

  const ComparisonContext& context_;
  const Tolerance& tolerance_;
  TensorComparison mismatch_;  ///< The earliest tensor known to mismatch.
  TensorsPerSide values_;      ///< From the run that produced `mismatch_`.
  std::set<size_t> probed_;
  std::set<size_t> matching_;
};

}  // namespace

Diagnosis bisectMismatch(const ComparisonContext& context, const TensorComparison& output, const TensorsPerSide& values,
                         const Tolerance& tolerance) {
  return Bisection(context, output, values, tolerance).run();
}

}  // namespace texelrt::parity
