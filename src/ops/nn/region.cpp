// Pooling over regions of interest. A reduction has one trip count for all elements, so where the count depends on the
// regions, the maximum is read back and smaller regions mask the excess iterations.
#include "ops/nn/families.h"
#include "ops/nn/sampling.h"

namespace texelrt::ops {
namespace {

constexpr int64_t kMaxSamplesPerSide = 4096;

Value getFeatureMaps(Context& c) {
  const Value x = requireRank(requireFloat(c.getInput(0), "input 0"), 4, "input 0");
  if (x.dim(2) * x.dim(3) == 0)
    failInvalid("input 0 must have a non-zero height and width, not shape {}", toString(x.shape()));
  return x;
}

Value getRois(Context& c, int64_t columns) {
  const Value rois = requireRank(requireFloat(c.getInput(1), "rois"), 2, "rois");
  return castTo(c.graph, requireShape(rois, {rois.dim(0), columns}, "rois"), getComputeType(c.getInput(0).type()));
}

/// Resolves the maximum of `counts` and 1.
Dim resolveMaxCount(Context& c, Value counts) {
  if (counts.size() == 0) return 1;
  const Value positive = mapElementwise(c.graph, counts, [](const Expr& count) { return maximum(count, 1); });
  return c.resolveDim(reduceAxes(c.graph, positive, makeAxisRange(0, counts.rank()), false, Combiner::Max));
}

/// The sample positions of RoiAlign along one axis.
struct SampleGrid {
  Value counts;     ///< [regions]
  Value positions;  ///< [regions, bins, the largest count]
};

Value lowerRoiAlign(Context& c) {
  Graph& graph = c.graph;
  const Value x = getFeatureMaps(c), boxes = getRois(c, 4);
  const bool averages = c.readEnum("mode", {"avg", "max"}) == "avg";
  const bool halfPixel = c.getOpset() >= 16 && c.readEnum("coordinate_transformation_mode",
                                                          {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const int64_t ratio = requireCount(c.readInt("sampling_ratio", 0), 0, "sampling_ratio");
  const double scale = c.readFloat("spatial_scale", 1.0);
  const Dim count = boxes.dim(0);
  const Value batches =
      checkIndices(graph, requireShape(c.getInput(2), {count}, "batch_indices"), x.dim(0), "batch_indices");
  const DataType type = boxes.type();

  const auto makeSampleGrid = [&](int column, std::string_view attribute) {
    const int64_t bins = requireCount(c.readInt(attribute, 1), 1, attribute);
    const auto getEdge = [&](const Expr& box, int coordinate) {
      return boxes.at({box, coordinate}) * scale - (halfPixel ? 0.5 : 0.0);
    };
    const auto getBinSize = [&](const Expr& box) {
      const Expr size = getEdge(box, column + 2) - getEdge(box, column);
      return (halfPixel ? size : maximum(size, 1.0)) / bins;
    };
    const Value counts = graph.map({count}, [&](const Index& i) {
      return ratio > 0 ? Expr(ratio) : maximum(convertToIndex(ceil(getBinSize(i[0]))), 0);
    });
    const Dim maxSamples = ratio > 0 ? Dim(ratio) : resolveMaxCount(c, counts);
    if (maxSamples > kMaxSamplesPerSide)
      failUnsupported("rois and sampling_ratio give {} samples along one axis of a bin; the limit is {}", maxSamples,
                      kMaxSamplesPerSide);
    return SampleGrid{counts, graph.map({count, bins, maxSamples}, [&](const Index& i) {
                        const Expr size = getBinSize(i[0]), samples = cast(maximum(counts.at({i[0]}), 1), type);
                        return getEdge(i[0], column) + cast(i[1], type) * size +
                               (cast(i[2], type) + 0.5) * size / samples;
                      })};
  };
  const SampleGrid grids[] = {makeSampleGrid(1, "output_height"), makeSampleGrid(0, "output_width")};

  const Sampler sampler{x, Filter::Linear, Border::Edge};
  const Combiner combiner = averages ? Combiner::Sum : Combiner::Max;
  const Value pooled = graph.reduce(
      {count, x.dim(1), grids[0].positions.dim(1), grids[1].positions.dim(1)},
      {grids[0].positions.dim(2), grids[1].positions.dim(2)}, combiner, [&](const Index& i, const Index& sample) {
        Expr isSampled = ir::boolean(true), isNearImage = ir::boolean(true);
        Index coordinates;
        for (int a = 0; a < 2; ++a) {
          const Expr position = grids[a].positions.at({i[0], i[2 + a], sample[a]});
          if (ratio == 0) isSampled = isSampled && sample[a] < grids[a].counts.at({i[0]});
          isNearImage = isNearImage && position >= -1.0 && position <= x.dim(2 + a);
          coordinates.push_back(clamp(position, 0.0, x.dim(2 + a) - 1));
        }
        // ONNX defines the maximum over the four weighted bilinear terms, not over their sum.
        const auto getTapTerm = [&](int n) {
          return sampler.computeTerm(batches.at({i[0]}), i[1], coordinates, {n / 2, n % 2});
        };
        Expr combinedTerms = getTapTerm(0);
        for (int n = 1; n < 4; ++n) combinedTerms = combine(combiner, combinedTerms, getTapTerm(n));
        return select(isSampled, select(isNearImage, combinedTerms, 0), getIdentity(combiner, type));
      });
  return graph.map(pooled.shape(), [&](const Index& i) {
    const Expr samples = cast(grids[0].counts.at({i[0]}), type) * cast(grids[1].counts.at({i[0]}), type);
    return castUnrounded(select(samples > 0, averages ? pooled.at(i) / samples : pooled.at(i), 0), x.type());
  });
}

/// The index range that each bin of MaxRoiPool covers along one axis, as [regions, bins].
struct Bins {
  Value first;
  Value count;
};

Value lowerMaxRoiPool(Context& c) {
  Graph& graph = c.graph;
  const Value x = getFeatureMaps(c), boxes = getRois(c, 5);
  const Integers shape = c.readInts("pooled_shape");
  const double scale = c.readFloat("spatial_scale", 1.0);
  if (shape.size() != 2) failInvalid("pooled_shape must have 2 entries, not {}", shape.size());
  const Dim count = boxes.dim(0);
  const Value batchIndices = graph.map({count}, [&](const Index& i) { return convertToIndex(boxes.at({i[0], 0})); });
  const Value batches = checkIndices(graph, batchIndices, x.dim(0), "the batch indices in rois");

  const auto makeBins = [&](int a) {
    const int64_t bins = requireCount(shape[a], 1, "pooled_shape");
    const auto getEdge = [&](const Expr& box, int column) {
      const Expr scaled = boxes.at({box, column}) * scale;
      return select(scaled < 0, ceil(scaled - 0.5), floor(scaled + 0.5));
    };
    const auto getBound = [&](const Index& i, int step, Op rounding) {
      const Expr begin = getEdge(i[0], 2 - a), size = maximum(getEdge(i[0], 4 - a) - begin + 1.0, 1.0);
      const Expr offset = apply(rounding, {cast(i[1] + step, boxes.type()) * size / bins});
      return clamp(convertToIndex(begin + offset), 0, x.dim(2 + a));
    };
    return Bins{
        graph.map({count, bins}, [&](const Index& i) { return getBound(i, 0, Op::Floor); }),
        graph.map({count, bins}, [&](const Index& i) { return getBound(i, 1, Op::Ceil) - getBound(i, 0, Op::Floor); })};
  };
  const Bins rows = makeBins(0), columns = makeBins(1);
  const auto covers = [&](const Index& i, const Index& k) {
    return k[0] < rows.count.at({i[0], i[2]}) && k[1] < columns.count.at({i[0], i[3]});
  };
  const Value maxima = graph.reduce(
      {count, x.dim(1), shape[0], shape[1]}, {resolveMaxCount(c, rows.count), resolveMaxCount(c, columns.count)},
      Combiner::Max, [&](const Index& i, const Index& k) {
        const Index coordinates{batches.at({i[0]}), i[1], rows.first.at({i[0], i[2]}) + k[0],
                                columns.first.at({i[0], i[3]}) + k[1]};
        return select(covers(i, k), x.at(coordinates), ir::lowest(x.type()));
      });
  return graph.map(maxima.shape(), [&](const Index& i) { return select(covers(i, {0, 0}), maxima.at(i), 0); });
}

}  // namespace

Family getRegionFamily() {
  static constexpr Operator kOperators[] = {
      {"MaxRoiPool", 1, 2, "pooled_shape spatial_scale", lowerMaxRoiPool},
      {"RoiAlign", 10, 3, "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
       lowerRoiAlign, "At most 4096 samples on each side of a bin."},
  };
  return {"Regions of interest", kOperators};
}

}  // namespace texelrt::ops
