// Reshape as an index map that generates no index arithmetic for unchanged axes.
#include "ops/builders.h"

namespace texelrt::ops {
namespace {

/// Source axes and result axes whose sizes have the same product.
struct AxisGroup {
  Axes from;
  Axes to;
};

Axes findNonUnitAxes(const Dims& shape) {
  Axes axes = makeAxisRange(0, static_cast<int>(shape.size()));
  std::erase_if(axes, [&](int axis) { return shape[axis].is(1); });
  return axes;
}

std::vector<AxisGroup> groupAxes(const Dims& source, const Dims& result) {
  Axes from = findNonUnitAxes(source);
  Axes to = findNonUnitAxes(result);
  std::vector<AxisGroup> groups;
  // Pair identical dimensions first, so that the grouping does not depend on dynamic ones that are equal by chance.
  const auto pairFromEnd = [&] {
    for (; !from.empty() && !to.empty() && areIdentical(source[from.back()], result[to.back()]); to.pop_back()) {
      groups.push_back({{from.back()}, {to.back()}});
      from.pop_back();
    }
  };
  pairFromEnd();
  std::ranges::reverse(from);
  std::ranges::reverse(to);
  while (pairFromEnd(), !from.empty() || !to.empty()) {
    AxisGroup& group = groups.emplace_back();
    Dim fromSize = 1;
    Dim toSize = 1;
    const auto extend = [](Axes& groupedAxes, Dim& size, Axes& remainingAxes, const Dims& shape) {
      if (remainingAxes.empty()) return;
      size = size * shape[groupedAxes.emplace_back(remainingAxes.back())];
      remainingAxes.pop_back();
    };
    extend(group.from, fromSize, from, source);
    extend(group.to, toSize, to, result);
    while (fromSize != toSize) {
      fromSize < toSize ? extend(group.from, fromSize, from, source) : extend(group.to, toSize, to, result);
    }
  }
  return groups;
}

}  // namespace

Value reshape(Graph& graph, Value x, const Dims& shape) {
  if (ir::areIdentical(x.shape(), shape)) return x;
  if (ir::countElements(shape) != x.size()) {
    failInvalid("shape {} cannot be reshaped to {}: the element counts differ", ir::toString(x.shape()),
                ir::toString(shape));
  }
  if (x.size() == 0) return fill(graph, shape, ir::literal(x.type(), 0));
  return graph.map(shape, [&](const Index& index) {
    Index source(x.rank(), 0);
    for (const AxisGroup& group : groupAxes(x.shape(), shape)) {
      if (group.from.empty() || group.to.empty()) continue;
      const Expr flatIndex = ir::flatten(selectAt(index, group.to), selectAt(shape, group.to));
      const Index split = ir::unflatten(flatIndex, selectAt(x.shape(), group.from));
      for (size_t i = 0; i < split.size(); ++i) source[group.from[i]] = split[i];
    }
    return x.at(source);
  });
}

}  // namespace texelrt::ops
