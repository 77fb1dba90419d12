// Each side runs the model in short slices on its own intermediate tensors. Errors therefore accumulate as in the full
// model, while memory holds only one slice's outputs and the tensors that are still live.
#include <fmt/core.h>

#include "compare/comparison_context.h"

namespace texelrt::parity {
namespace {

constexpr size_t kMaxSliceLength = 32;
constexpr size_t kMaxSliceBytes = size_t{128} << 20;

// A benign mismatch propagates to every later node, so another is diagnosed only if the error grows by this factor.
constexpr double kMinErrorGrowth = 4;
constexpr int kMaxDiagnoses = 32;

class NodeScanner {
 public:
  NodeScanner(const ComparisonContext& context, NodeScan& result)
      : context_(context), result_(result), values_(context.getInputsPerSide()) {
    for (const size_t nodeIndex : getSlicer().getRuntimeNodes()) {
      for (const std::string& name : getSlicer().findInputs({nodeIndex})) lastConsumer_[name] = nodeIndex;
    }
  }

  void run() {
    const NodeIndices& all = getSlicer().getRuntimeNodes();
    for (size_t scannedCount = 0; scannedCount < all.size();) {
      context_.reportProgress(fmt::format("comparing node {} of {}", scannedCount + 1, all.size()));
      const auto first = all.begin() + static_cast<ptrdiff_t>(scannedCount);
      const NodeIndices nodeIndices(
          first, first + static_cast<ptrdiff_t>(std::min(chooseSliceLength(scannedCount), all.size() - scannedCount)));
      Names names;
      for (const size_t nodeIndex : nodeIndices)
        std::ranges::move(getSlicer().getUsedOutputs(nodeIndex), std::back_inserter(names));
      context_.run(nodeIndices, names, values_);
      for (const size_t nodeIndex : nodeIndices) compareNodeOutputs(nodeIndex);
      releaseDeadTensors(nodeIndices.back() + 1);
      scannedCount += nodeIndices.size();
    }
  }

 private:
  const GraphSlicer& getSlicer() const { return context_.getSlicer(); }

  /// Output sizes are unknown before a run, so each is estimated as that of the largest live tensor.
  size_t chooseSliceLength(size_t scannedCount) const {
    size_t largest = 1;
    for (const auto& [name, tensor] : values_.front()) largest = std::max(largest, tensor.bytes().size());
    return std::clamp<size_t>(std::min(kMaxSliceBytes / largest, scannedCount + 2), 1, kMaxSliceLength);
  }

  void compareNodeOutputs(size_t nodeIndex) {
    std::vector<TensorComparison> tensors;
    for (const std::string& name : getSlicer().getUsedOutputs(nodeIndex)) {
      for (TensorComparison& tensor :
           context_.compareTensor(name, values_, context_.getTolerance(), context_.getAtolScale(name))) {
        normalizedErrors_[name] = std::max(normalizedErrors_[name], computeNormalizedError(tensor));
        if (!result_.worst || computeNormalizedError(tensor) > computeNormalizedError(result_.worst->tensor)) {
          result_.worst = context_.makeHeatMap(tensor, values_);
        }
        tensors.push_back(std::move(tensor));
      }
    }
    result_.tensors.insert(result_.tensors.end(), tensors.begin(), tensors.end());

    const std::optional<TensorComparison> mismatch = findWorstMismatch(tensors);
    if (!mismatch || !(result_.diagnoses.empty() || mayBeNewFault(nodeIndex, *mismatch))) return;
    ++diagnosisCount_;
    Diagnosis diagnosis = diagnoseMismatch(context_, {nodeIndex}, *mismatch, values_);
    if (result_.diagnoses.empty() || !isBenign(diagnosis.finding.cause))
      result_.diagnoses.push_back(std::move(diagnosis));
  }

  bool mayBeNewFault(size_t nodeIndex, const TensorComparison& mismatch) {
    if (!isBenign(result_.diagnoses.back().finding.cause) || diagnosisCount_ == kMaxDiagnoses) return false;
    double inherited = 0;
    for (const std::string& name : getSlicer().findInputs({nodeIndex}))
      inherited = std::max(inherited, normalizedErrors_[name]);
    return computeNormalizedError(mismatch) > kMinErrorGrowth * inherited &&
           findWorstMismatch(
               context_.compareTensor(mismatch.name, values_, context_.getRoundingTolerance(), AtolScale::ByRms));
  }

  void releaseDeadTensors(size_t nodeIndex) {
    for (TensorMap& tensors : values_) {
      std::erase_if(tensors, [&](const auto& entry) {
        const auto consumer = lastConsumer_.find(entry.first);
        return consumer == lastConsumer_.end() || consumer->second < nodeIndex;
      });
    }
  }

  const ComparisonContext& context_;
  NodeScan& result_;
  TensorsPerSide values_;
  std::unordered_map<std::string, size_t> lastConsumer_;
  std::unordered_map<std::string, double> normalizedErrors_;
  int diagnosisCount_ = 0;
};

}  // namespace

void scanNodes(const ComparisonContext& context, NodeScan& result) { NodeScanner(context, result).run(); }

}  // namespace texelrt::parity
