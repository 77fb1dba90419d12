#include "ops/builders.h"
#include "ops/tensor/families.h"

namespace texelrt::ops {
namespace {

/// The padding at the two ends of an axis. A negative amount crops.
struct AxisPadding {
  Dim before = 0;
  Dim after = 0;

  bool isNonZero() const { return !before.is(0) || !after.is(0); }
};

Dims getPaddedShape(Value x, const std::vector<AxisPadding>& padding) {
  Dims shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) shape[axis] = shape[axis] + padding[axis].before + padding[axis].after;
  return shape;
}

Value padWithConstant(Graph& graph, Value x, const std::vector<AxisPadding>& padding, const Expr& padValue) {
  return graph.map(getPaddedShape(x, padding), [&](Index index) {
    Expr inside = ir::boolean(x.size() != 0);
    for (int axis = 0; axis < x.rank(); ++axis) {
      index[axis] = index[axis] - padding[axis].before;
      if (!padding[axis].before.is(0)) inside = inside && index[axis] >= 0;
      if (!padding[axis].after.is(0)) inside = inside && index[axis] < x.dim(axis);
    }
    return ir::select(inside, x.at(index), padValue);
  });
}

Expr reflectIndex(const Expr& sourceIndex, Dim extent, AxisPadding padding) {
  if (extent == 1) return 0;
  const Dim last = extent - 1;
  const bool reflectsOnce = padding.before <= last && padding.after <= last;
  return last - ir::abs(last - (reflectsOnce ? ir::abs(sourceIndex) : sourceIndex % (2 * last)));
}

/// The edge, wrap and reflect modes. Cropping is applied first, so they repeat only the remaining elements.
Value padByRepeating(Graph& graph, Value x, std::vector<AxisPadding> padding, std::string_view mode) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    auto& [before, after] = padding[axis];
    const Dim croppedSize = x.dim(axis) + std::min<Dim>(0, before) + std::min<Dim>(0, after);
    if (croppedSize < 0 || (croppedSize == 0 && (before > 0 || after > 0)))
      failInvalid("mode '{}' needs a non-empty axis, but axis {} has size {} after cropping", mode, axis, croppedSize);
    x = slice(graph, x, axis, 0 - std::min<Dim>(0, before), croppedSize);
    padding[axis] = {std::max<Dim>(before, 0), std::max<Dim>(after, 0)};
  }
  return graph.map(getPaddedShape(x, padding), [&](Index index) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Dim extent = x.dim(axis);
      if (!padding[axis].isNonZero() || extent == 0) continue;
      const Expr sourceIndex = index[axis] - padding[axis].before;
      index[axis] = mode == "edge"   ? ir::clamp(sourceIndex, 0, extent - 1)
                    : mode == "wrap" ? sourceIndex % extent
                                     : reflectIndex(sourceIndex, extent, padding[axis]);
    }
    return x.at(index);
  });
}

Value lowerPad(Context& c) {
  const Value x = c.getInput(0);
  const std::string_view mode = c.readEnum("mode", {"constant", "reflect", "edge", "wrap"});
  const Dims pads = c.resolveListOperand("pads", 1).value_or(Dims{});
  const Axes axes = c.hasInput(3) ? normalizeAxes(c.resolveInts(c.getInput(3)), x.rank()) : makeAxisRange(0, x.rank());
  if (pads.size() != 2 * axes.size()) failInvalid("pads must have {} entries, not {}", 2 * axes.size(), pads.size());
  const auto exceedsLimit = [](Dim amount) { return amount < -kMaxTensorElements || amount > kMaxTensorElements; };
  if (std::ranges::any_of(pads, exceedsLimit))
    failInvalid("pads {} exceed the limit of {}", ir::toString(pads), kMaxTensorElements);
  std::vector<AxisPadding> padding(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) padding[axes[i]] = {pads[i], pads[i + axes.size()]};

  Expr padValue = ir::literal(x.type(), c.getOpset() < 11 ? c.readFloat("value", 0) : 0);
  if (mode != "constant") return padByRepeating(c.graph, x, padding, mode);
  if (c.hasInput(2) && c.getInput(2).size() != 0) {
    padValue = loadOnlyElement(requireType(c.getInput(2), x.type(), "constant_value"), "constant_value");
  }
  return padWithConstant(c.graph, x, padding, padValue);
}

Value lowerCenterCropPad(Context& c) {
  const Value x = c.getInput(0);
  const Axes axes = c.hasAttribute("axes") ? normalizeAxes(c.readInts("axes"), x.rank()) : makeAxisRange(0, x.rank());
  const Dims sizes = c.resolveDims(requireShape(c.getInput(1), {axes.size()}, "shape"));
  std::vector<AxisPadding> padding(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim sizeDifference = sizes[i] - x.dim(axes[i]);
    const Dim before = sizeDifference < 0 ? 0 - (0 - sizeDifference) / 2 : sizeDifference / 2;
    padding[axes[i]] = {before, sizeDifference - before};
  }
  return padWithConstant(c.graph, x, padding, ir::literal(x.type(), 0));
}

}  // namespace

Family getPadFamily() {
  static constexpr Operator kOperators[] = {
      {"CenterCropPad", 18, 2, "axes", lowerCenterCropPad},
      {"Pad", 2, 4, "mode pads value", lowerPad},
  };
  return {"Padding", kOperators};
}

}  // namespace texelrt::ops
