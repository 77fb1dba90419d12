#include "session/dynamic_axes.h"

#include <numeric>
#include <ranges>

#include "base/fail.h"
#include "base/suggest.h"

namespace texelrt::session {
namespace {

/// The range that the user gave for the axis, if it contains the feed's size.
const SizeRange* findSizeRange(const Feed& feed, size_t axis, const ShapeRanges& ranges) {
  const auto found = ranges.find(feed.declared->name);
  if (found == ranges.end() || found->second.size() != feed.shape.size()) return nullptr;
  const SizeRange& range = found->second[axis];
  return range.contains(feed.shape[axis]) ? &range : nullptr;
}

constexpr int64_t kMinSizeHint = 64;
/// A batch is usually this many times smaller than another axis.
constexpr int64_t kBatchHintDivisor = 8;
/// Minimum hints on many axes multiply. They are lowered until the input has at most this many elements.
constexpr double kMaxPaddedElements = 1 << 22;

int64_t chooseSizeHint(const Feed& feed, size_t axis, const ShapeRanges& ranges, int64_t minHint) {
  if (!isDynamicAxis(feed, axis, ranges)) return feed.shape[axis];
  if (const SizeRange* range = findSizeRange(feed, axis, ranges)) return std::midpoint(range->max, range->min);
  return std::max(feed.shape[axis], axis == 0 && feed.shape.size() > 1 ? minHint / kBatchHintDivisor : minHint);
}

// Tiles that were chosen for a tiny first input would be slow for every later one.
Shape chooseSizeHints(const Feed& feed, const ShapeRanges& ranges) {
  for (int64_t minHint = kMinSizeHint;; minHint /= 2) {
    Shape hints;
    for (size_t axis = 0; axis < feed.shape.size(); ++axis)
      hints.push_back(chooseSizeHint(feed, axis, ranges, minHint));
    if (minHint == 1 || std::ranges::fold_left(hints, 1.0, std::multiplies()) <= kMaxPaddedElements) return hints;
  }
}

}  // namespace

void checkShapeRanges(const ShapeRanges& ranges, const model::Graph& model) {
  for (const auto& [name, shape] : ranges) {
    if (std::ranges::contains(model.optionalInputs, name, &ValueInfo::name)) continue;
    const auto input = std::ranges::find(model.inputs, name, &ValueInfo::name);
    if (input == model.inputs.end()) {
      std::vector<std::string> names;
      for (const ValueInfo& declared : model.inputs) names.push_back(declared.name);
      failInvalid("shapes: the model has no input '{}'; {}", name, suggestName(name, names));
    }
    if (input->shape && input->shape->size() != shape.size())
      failInvalid("shapes: input '{}' has {} axes, not {}", name, input->shape->size(), shape.size());
    for (const auto& [axis, range] : std::views::enumerate(shape)) {
      if (range.min < 0 || range.min > range.max || range.max > kMaxTensorElements) {
        failInvalid("shapes: axis {} of input '{}' has the range {}..{}; expected 0 <= min <= max <= {}", axis, name,
                    range.min, range.max, kMaxTensorElements);
      }
      const std::optional<int64_t> size = input->shape ? (*input->shape)[axis].size : std::nullopt;
      if (size && (*size != range.min || *size != range.max))
        failInvalid("shapes: axis {} of input '{}' has the fixed size {}, not {}..{}", axis, name, *size, range.min,
                    range.max);
    }
  }
}

bool isDynamicAxis(const Feed& feed, size_t axis, const ShapeRanges& ranges) {
  if (feed.shape[axis] <= 1 || (feed.declared->shape && (*feed.declared->shape)[axis].size)) return false;
  const SizeRange* range = findSizeRange(feed, axis, ranges);
  return range == nullptr || range->min < range->max;
}

std::map<size_t, compiler::DynamicAxis> chooseDynamicAxes(const Feed& feed, const ShapeRanges& ranges) {
  const Shape hints = chooseSizeHints(feed, ranges);
  std::map<size_t, compiler::DynamicAxis> axes;
  for (size_t axis = 0; axis < feed.shape.size(); ++axis) {
    if (!isDynamicAxis(feed, axis, ranges)) continue;
    axes[axis] = {hints[axis], feed.declared->shape ? (*feed.declared->shape)[axis].name : ""};
  }
  return axes;
}

}  // namespace texelrt::session
