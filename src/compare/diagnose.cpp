// Classifies a mismatch, and finds the incorrect side by majority vote.
#include <fmt/format.h>

#include "compare/comparison_context.h"

namespace texelrt::parity {
namespace {

class Diagnoser {
 public:
  Diagnoser(const ComparisonContext& context, const NodeIndices& nodeIndices, const TensorComparison& tensor,
            const TensorsPerSide& values)
      : context_(context),
        nodeIndices_(nodeIndices),
        values_(values),
        voters_(context.getSides()),
        slice_(makeSlice(tensor.name, context.getReferenceIndex())),
        finding_{.tensor = tensor, .model = slice_.model, .inputs = slice_.inputs} {
    if (!isHost(voters_[context.getReferenceIndex()])) voters_.push_back({Device(Backend::Cpu), {}, "cpu"});
    for (const size_t nodeIndex : nodeIndices) finding_.nodes.push_back(context.getSlicer().getNode(nodeIndex).name);
  }

  Finding run() {
    collectVotes();
    const size_t majority = findMajority();
    finding_.expected = votes_[majority];
    if (!finding_.blamed.empty()) {
      setCause(Cause::Unstable,
               fmt::format("{} gives different results from run to run on the same inputs", formatBlamedSides()));
    } else if (!explainDisagreement(majority) && !explainByContext()) {
      explainAgreement();
    }
    return std::move(finding_);
  }

 private:
  static bool isHost(const Side& side) { return side.device.info().backend == Backend::Cpu; }
  std::string formatBlamedSides() const { return fmt::format("{}", fmt::join(finding_.blamed, " and ")); }
  const std::string& getTensorName() const { return finding_.tensor.name; }

  Slice makeSlice(const std::string& output, size_t side) const {
    return context_.getSlicer().slice(nodeIndices_, {output}, values_[side]);
  }

  Difference compareWithinRounding(const Tensor& value, const Tensor& reference) const {
    return measureTensor(value, reference, context_.getRoundingTolerance(), AtolScale::ByRms).difference;
  }

  void setCause(Cause cause, std::string explanation) {
    finding_.cause = cause;
    finding_.explanation = std::move(explanation);
  }

  /// Runs the slice twice on every voter, and blames each voter whose two results differ.
  void collectVotes() {
    for (size_t side = 0; side < voters_.size(); ++side) {
      Session session(slice_.model, voters_[side].device, voters_[side].options);
      votes_.push_back(session.run(slice_.inputs).front());
      RunReport rerun = session.profile(slice_.inputs);
      if (!compareWithinRounding(rerun.outputs.front(), votes_.back()).match)
        finding_.blamed.push_back(voters_[side].label);
      if (!rerun.passes.empty()) finding_.shaders.push_back({side, std::move(rerun.passes)});
    }
  }

  /// The index of the voter that the most others agree with. The cpu backend breaks a tie.
  size_t findMajority() const {
    std::vector<std::pair<int64_t, bool>> support;
    for (size_t side = 0; side < votes_.size(); ++side) {
      const auto agrees = [&](const Tensor& vote) { return compareWithinRounding(vote, votes_[side]).match; };
      support.emplace_back(std::ranges::count_if(votes_, agrees), isHost(voters_[side]));
    }
    return std::ranges::max_element(support) - support.begin();
  }

  bool explainDisagreement(size_t majority) {
    Names agreeing;
    std::string detail;
    for (size_t side = 0; side < votes_.size(); ++side) {
      const Difference difference = compareWithinRounding(votes_[side], votes_[majority]);
      (difference.match ? agreeing : finding_.blamed).push_back(voters_[side].label);
      if (detail.empty()) detail = difference.description;
    }
    if (finding_.blamed.empty()) return false;
    const std::string vote = fmt::format("on identical inputs {} differs from {} ({})", formatBlamedSides(),
                                         fmt::join(agreeing, " and "), detail);
    if (nodeIndices_.size() == 1) {
      setCause(Cause::Fault, vote);
    } else {
      const std::span others(finding_.nodes.data(), finding_.nodes.size() - 1);
      setCause(Cause::Fusion,
               fmt::format("the result is incorrect only when fused with {}: {}", fmt::join(others, " + "), vote));
    }
    return true;
  }

  /// Compares each side's result inside the model with its result for the same inputs in isolation.
  bool explainByContext() {
    for (size_t side = 0; side < values_.size(); ++side) {
      const Slice sideSlice = makeSlice(getTensorName(), side);
      const Tensor isolated =
          Session(sideSlice.model, voters_[side].device, voters_[side].options).run(sideSlice.inputs).front();
      if (!compareWithinRounding(values_[side].at(getTensorName()), isolated).match)
        finding_.blamed.push_back(voters_[side].label);
    }
    if (finding_.blamed.empty()) return false;
    setCause(Cause::Context, fmt::format("{} is correct on the extracted node, and incorrect in the model: check "
                                         "a tensor's layout or the reuse of memory",
                                         formatBlamedSides()));
    return true;
  }

  void explainAgreement() {
    const TensorComparison rerun = measureTensor(votes_[finding_.tensor.side], votes_[context_.getReferenceIndex()],
                                                 context_.getTolerance(), context_.getAtolScale(getTensorName()));
    const double error = rerun.difference.maxAbsolute;
    if (rerun.difference.match) {
      setCause(Cause::Drift, fmt::format("on identical inputs the sides agree to {:.2g}, so the difference comes from "
                                         "smaller ones in the node's inputs",
                                         error));
    } else {
      setCause(Cause::Rounding, fmt::format("on identical inputs the sides are at most {:.2g} apart at an RMS of "
                                            "{:.2g}, which rounding explains",
                                            error, rerun.rms));
    }
  }

  const ComparisonContext& context_;
  const NodeIndices& nodeIndices_;
  const TensorsPerSide& values_;
  std::vector<Side> voters_;  ///< The sides, plus the cpu backend if it is not one of them.
  std::vector<Tensor> votes_;
  Slice slice_;
  Finding finding_;
};

}  // namespace

Diagnosis diagnoseMismatch(const ComparisonContext& context, const NodeIndices& nodeIndices,
                           const TensorComparison& tensor, const TensorsPerSide& values) {
  context.reportProgress(fmt::format("running {} again on identical inputs", tensor.node));
  return {Diagnoser(context, nodeIndices, tensor, values).run(), context.makeHeatMap(tensor, values)};
}

}  // namespace texelrt::parity
