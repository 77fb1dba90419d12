#include "ops/nn/sampling.h"

#include "ops/nn/families.h"

namespace texelrt::ops {
namespace {

constexpr double kCubicCoefficient = -0.75;

/// Maps an out-of-range `position` into the image according to `border`.
Expr applyBorder(Border border, const Expr& position, Dim extent) {
  if (border == Border::Reflect) {
    const Expr folded = position % (extent * 2);
    return minimum(folded, (extent * 2 - 1) - folded);
  }
  if (border == Border::ReflectAboutCenters) {
    const Expr period = maximum(Expr(extent * 2 - 2), 1), folded = position % period;
    return minimum(folded, period - folded);
  }
  return clamp(position, 0, extent - 1);
}

/// Maps [-1, 1] to the centers of the corner elements if `alignCorners`, and otherwise to their outer edges.
Expr denormalize(const Expr& coordinate, Dim extent, bool alignCorners) {
  return alignCorners ? (coordinate + 1.0) * 0.5 * (extent - 1) : ((coordinate + 1.0) * extent - 1.0) * 0.5;
}

Value lowerGridSample(Context& c) {
  const std::string_view mode = c.readEnum("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding = c.readEnum("padding_mode", {"zeros", "border", "reflection"});
  const bool alignCorners = c.readBool("align_corners");
  const Value x = requireMinRank(requireNumeric(c.getInput(0), "input 0"), 3, "input 0");
  const Value grid = requireRank(requireFloat(c.getInput(1), "grid"), x.rank(), "grid");
  const int rank = x.rank() - 2;
  const Dims outputSizes = sliceList(grid.shape(), 1, rank + 1);
  requireShape(grid, joinLists(joinLists({x.dim(0)}, outputSizes), {rank}), "grid");
  if (product(sliceList(x.shape(), 2)) == 0 && grid.size() > 0)
    failInvalid("input 0 must have non-empty spatial axes, not shape {}", toString(x.shape()));
  if (rank > 5) failUnsupported("input 0 has {} spatial axes; the limit is 5", rank);

  const Border reflection = alignCorners ? Border::ReflectAboutCenters : Border::Reflect;
  const Sampler sampler{x,
                        mode == "nearest"         ? Filter::Nearest
                        : mode.ends_with("cubic") ? Filter::Cubic
                                                  : Filter::Linear,
                        padding == "zeros"    ? Border::Zeros
                        : padding == "border" ? Border::Edge
                                              : reflection};
  const DataType type = getComputeType(x.type() == DataType::Float64 ? x.type() : grid.type());
  const Dims shape = joinLists(sliceList(x.shape(), 0, 2), outputSizes);
  const Value y = sumTaps(c.graph, shape, sampler.getTapShape(), [&](const Index& i, const Index& tap) {
    Index position;
    for (int a = 0; a < rank; ++a) {  // The grid lists the innermost axis first.
      const Expr coordinate = cast(grid.at(joinLists(removeAt(i, 1), {rank - 1 - a})), type);
      position.push_back(denormalize(coordinate, x.dim(2 + a), alignCorners));
    }
    return sampler.computeTerm(i[0], i[1], position, tap);
  });
  return castTo(c.graph, y, x.type());
}

Value lowerAffineGrid(Context& c) {
  const bool alignCorners = c.readBool("align_corners");
  const Dims size = c.resolveDims(c.getInput(1));
  if (size.size() != 4 && size.size() != 5) failInvalid("size must have 4 or 5 entries, not {}", size.size());
  const int rank = static_cast<int>(size.size()) - 2;
  const Value theta = requireShape(requireFloat(c.getInput(0), "theta"), {size[0], rank, rank + 1}, "theta");
  const DataType type = getComputeType(theta.type());
  return c.graph.map(joinLists(removeAt(size, 1), {rank}), [&](const Index& i) {
    const auto coefficient = [&](int column) { return cast(theta.at({i[0], i.back(), column}), type); };
    Expr sum = coefficient(rank);
    for (int a = 0; a < rank; ++a) {
      const Dim extent = size[2 + a];
      const Expr span = alignCorners ? maximum(Expr(extent - 1), 1) : Expr(extent);
      const Expr doubledIndex = i[1 + a] * 2 + (alignCorners ? 0 : 1);
      sum = sum + coefficient(rank - 1 - a) * (cast(doubledIndex - span, type) / cast(span, type));
    }
    return castUnrounded(sum, theta.type());
  });
}

}  // namespace

Expr computeFilterWeight(Filter filter, const Expr& offset, double a) {
  const Expr d = abs(offset);
  if (filter != Filter::Cubic) return maximum(1.0 - d, 0.0);
  // Factored, so that the weights are exactly zero at integer offsets.
  const Expr inner = (d - 1.0) * ((d * (a + 2) - 1.0) * d - 1.0), outer = (d - 1.0) * (d - 2.0) * (d - 2.0) * a;
  return select(d <= 1.0, inner, select(d < 2.0, outer, 0.0));
}

Dims Sampler::getTapShape() const {
  return Dims(images.rank() - 2, filter == Filter::Nearest ? 1 : 2 * getFilterRadius(filter));
}

Expr Sampler::computeTerm(const Expr& batch, const Expr& channel, const Index& position, const Index& tap) const {
  Index index{batch, channel};
  Expr inside = ir::boolean(true), weight;
  for (size_t a = 0; a < position.size(); ++a) {
    const Dim extent = images.shape()[2 + a];
    const Expr finite = clamp(position[a], -kMaxTensorElements, kMaxTensorElements);
    Expr element;
    if (filter == Filter::Nearest) {
      element = convertToIndex(roundEven(finite));
    } else {
      const Expr step = tap[a] - (getFilterRadius(filter) - 1);
      const Expr axisWeight =
          computeFilterWeight(filter, finite - floor(finite) - cast(step, finite.type()), kCubicCoefficient);
      element = convertToIndex(floor(finite)) + step;
      weight = a == 0 ? axisWeight : weight * axisWeight;
    }
    if (border == Border::Zeros) inside = inside && inBounds(element, extent);
    index.push_back(applyBorder(border, element, extent));
  }
  const Expr element = select(inside, images.at(index), 0);
  return filter == Filter::Nearest ? element : cast(element, weight.type()) * weight;
}

Family getSamplingFamily() {
  static constexpr Operator kOperators[] = {
      {"AffineGrid", 20, 2, "align_corners", lowerAffineGrid},
      {"GridSample", 16, 2, "align_corners mode padding_mode", lowerGridSample, "At most 5 spatial axes."},
  };
  return {"Grid sampling", kOperators};
}

}  // namespace texelrt::ops
