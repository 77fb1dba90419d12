#include <cmath>
#include <optional>

#include "ir/host/kernels.h"

namespace texelrt::ir {
namespace {

struct Box {
  float low[2], high[2];

  /// From two opposite corners, or from a center and a size.
  Box(const float* numbers, bool isCentered) {
    for (int axis = 0; axis < 2; ++axis) {
      low[axis] = isCentered ? numbers[axis] - numbers[axis + 2] / 2 : std::min(numbers[axis], numbers[axis + 2]);
      high[axis] = isCentered ? numbers[axis] + numbers[axis + 2] / 2 : std::max(numbers[axis], numbers[axis + 2]);
    }
  }

  float getArea() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float computeIou(const Box& other) const {
    const auto getOverlap = [&](int axis) {
      return std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0F);
    };
    const float intersection = getOverlap(0) * getOverlap(1);
    return intersection > 0 ? intersection / (getArea() + other.getArea() - intersection) : 0;
  }
};

struct BoxSelector {
  bool hasCenteredBoxes;
  float iouThreshold;
  std::optional<float> scoreThreshold;
  int64_t maxPerClass;

  /// The indices of the boxes that one class keeps, best first.
  std::vector<int64_t> selectBoxes(const float* boxes, std::span<const float> scores) const {
    std::vector<int64_t> candidates;
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      if (scoreThreshold ? scores[i] > *scoreThreshold : !std::isnan(scores[i])) candidates.push_back(i);
    }
    std::ranges::stable_sort(candidates, std::greater(), [&](int64_t i) { return scores[i]; });
    std::vector<int64_t> selected;
    std::vector<Box> selectedBoxes;
    for (const int64_t i : candidates) {
      if (std::ssize(selected) == maxPerClass) break;
      const Box box(boxes + 4 * i, hasCenteredBoxes);
      if (std::ranges::any_of(selectedBoxes, [&](const Box& better) { return box.computeIou(better) > iouThreshold; }))
        continue;
      selected.push_back(i);
      selectedBoxes.push_back(box);
    }
    return selected;
  }
};

}  // namespace

Tensor suppressNonMaxima(std::span<const Tensor> inputs, bool hasCenteredBoxes, bool hasScoreThreshold,
                         int64_t maxPerClass) {
  const std::span<const float> boxes = inputs[0].data<float>();
  const std::span<const float> scores = inputs[1].data<float>();
  const BoxSelector selector{hasCenteredBoxes, inputs[2].data<float>()[0],
                             hasScoreThreshold ? std::optional(inputs[3].data<float>()[0]) : std::nullopt, maxPerClass};
  const int64_t classCount = inputs[1].shape()[1];
  const int64_t boxCount = inputs[1].shape()[2];
  maxPerClass = std::min(maxPerClass, boxCount);
  const int64_t listCount = inputs[1].shape()[0] * classCount;
  std::vector<int64_t> rows;
  for (int64_t list = 0; list < listCount; ++list) {
    const int64_t batch = list / classCount;
    for (const int64_t box :
         selector.selectBoxes(&boxes[batch * boxCount * 4], scores.subspan(list * boxCount, boxCount)))
      rows.insert(rows.end(), {batch, list % classCount, box});
  }
  rows.resize(listCount * maxPerClass * 3, -1);
  return {{listCount * maxPerClass, 3}, rows};
}

}  // namespace texelrt::ir
