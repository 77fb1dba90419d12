#include "ops/nn/pool.h"

#include "ops/nn/families.h"
#include "ops/nn/scatter.h"
#include "ops/nn/window.h"

namespace texelrt::ops {
namespace {

Value requireImages(Value x) { return requireMinRank(requireNumeric(x, "input 0"), 3, "input 0"); }
Value requireFloatImages(Value x) { return requireImages(requireFloat(x, "input 0")); }
Axes getSpatialAxes(Value x) { return makeAxisRange(2, x.rank()); }

Window readPoolWindow(Context& c, Value x) {
  return readWindow(c, sliceList(x.shape(), 2), c.readInts("kernel_shape"), readAutoPad(c), c.readBool("ceil_mode"));
}

/// Reduces `transform` of the elements of each window. `transform` must map the combiner's identity to itself.
Value reduceWindows(Graph& graph, Value x, const Window& window, Combiner combiner,
                    const UnaryFunction& transform = std::identity()) {
  return graph.reduce(
      joinLists(sliceList(x.shape(), 0, 2), window.getWindowCounts()), window.getKernelShape(), combiner,
      [&](const Index& i, const Index& tap) {
        return transform(window.loadTap(x, i[0], i[1], sliceList(i, 2), tap, getIdentity(combiner, x.type())));
      });
}

/// The flat index into `x` of the first maximum of each window.
Value findMaximumIndices(Graph& graph, Value x, Value maxima, const Window& window, bool columnMajor) {
  Dims image = window.getImageShape();
  const Value first =
      graph.reduce(maxima.shape(), window.getKernelShape(), Combiner::Min, [&](const Index& i, const Index& tap) {
        const Index coordinates = window.getPosition(sliceList(i, 2), tap);
        const Expr element = x.at(joinLists(sliceList(i, 0, 2), coordinates));
        Expr isMaximum = equal(element, maxima.at(i));
        if (isFloat(x.type())) isMaximum = isMaximum || isNaN(element);
        return select(window.contains(coordinates) && isMaximum, ir::flatten(coordinates, image), product(image) - 1);
      });
  return graph.map(maxima.shape(), [&](const Index& i) {
    Expr flatIndex = first.at(i);
    if (columnMajor) {
      const Index coordinates = ir::unflatten(flatIndex, image);
      flatIndex = ir::flatten(Index(coordinates.rbegin(), coordinates.rend()), Dims(image.rbegin(), image.rend()));
    }
    return (i[0] * x.dim(1) + i[1]) * product(image) + flatIndex;
  });
}

Value lowerMaxPool(Context& c) {
  const Value x = requireImages(c.getInput(0));
  const Window window = readPoolWindow(c, x);
  const bool columnMajor = c.readBool("storage_order");
  const Value maxima = reduceWindows(c.graph, x, window, Combiner::Max);
  if (c.hasOutput(1)) c.setOutput(1, findMaximumIndices(c.graph, x, maxima, window, columnMajor));
  return maxima;
}

Expr countTaps(const WindowAxis& axis, const Expr& windowIndex, bool countPadding) {
  if (!axis.needsBoundsCheck) return axis.kernelSize;
  const Expr start = windowIndex * axis.stride - axis.padBegin;
  const auto countTapsBefore = [&](Dim end) {
    return clamp((end - start + (axis.dilation - 1)) / axis.dilation, 0, axis.kernelSize);
  };
  return countPadding ? countTapsBefore(axis.imageSize + axis.padEnd)
                      : countTapsBefore(axis.imageSize) - countTapsBefore(0);
}

Value lowerAveragePool(Context& c) { return averageWindows(c, requireFloatImages(c.getInput(0))); }

/// The p-norm, given a function that sums a term of each element. The powers are computed inside the reduction, because
/// a materialized tensor of them could overflow half-precision storage.
Value computePNorm(Context& c, const std::function<Value(const UnaryFunction& term)>& sum) {
  const auto p = static_cast<double>(requireCount(c.readInt("p", 2), 1, "p"));
  const auto power = [&](const Expr& base, double exponent) {
    return exponent == 0.5 ? sqrt(base) : apply(Op::Pow, {base, ir::literal(base.type(), exponent)});
  };
  const Value sums = sum([&](const Expr& element) { return power(abs(element), p); });
  return mapElementwise(c.graph, sums, [&](const Expr& total) { return power(total, 1 / p); });
}

Value lowerLpPool(Context& c) {
  const Value x = requireFloatImages(c.getInput(0));
  const Window window = readPoolWindow(c, x);
  return computePNorm(
      c, [&](const UnaryFunction& term) { return reduceWindows(c.graph, x, window, Combiner::Sum, term); });
}

Value lowerGlobalLpPool(Context& c) {
  const Value x = requireFloatImages(c.getInput(0));
  return computePNorm(c, [&](const UnaryFunction& term) {
    return reduceOver(c.graph, x.shape(), getSpatialAxes(x), true, Combiner::Sum,
                      [&](const Index& i) { return term(x.at(i)); });
  });
}

Value lowerGlobalAveragePool(Context& c) {
  const Value x = requireFloatImages(c.getInput(0));
  return reduceMean(c.graph, x, getSpatialAxes(x), true);
}

Value lowerGlobalMaxPool(Context& c) {
  const Value x = requireFloatImages(c.getInput(0));
  return reduceAxes(c.graph, x, getSpatialAxes(x), true, Combiner::Max);
}

/// Whether each of `indices`, as a flat index into `indexedShape`, lies in the window that it was pooled from.
bool areIndicesInWindows(Context& c, Value indices, const Window& window, const Dims& indexedShape) {
  if (product(indexedShape) == 0) return false;
  const auto isInWindow = [&](const Index& i) {
    const Expr index = indices.at(i);
    const Index coordinates = ir::unflatten(clamp(index, 0, product(indexedShape) - 1), indexedShape);
    Expr inside = inBounds(index, product(indexedShape)) && equal(coordinates[0], i[0]) && equal(coordinates[1], i[1]);
    for (size_t a = 0; a < window.axes.size(); ++a) {
      const WindowAxis& axis = window.axes[a];
      inside = inside && inBounds(coordinates[2 + a] + axis.padBegin - i[2 + a] * axis.stride, axis.kernelSize);
    }
    return inside;
  };
  return c.resolveDim(reduceOver(c.graph, indices.shape(), makeAxisRange(0, indices.rank()), false, Combiner::Min,
                                 isInWindow)) != 0;
}

/// Each output element searches only the windows that cover it. As in a scatter, the last update wins.
Value unpoolInWindows(Graph& graph, Value x, Value indices, const Window& window, const Dims& indexedShape) {
  const Dims windowCounts = window.getWindowCounts(), planes = sliceList(x.shape(), 0, 2);
  const Value sourceWindows =
      overlapAdd(graph, planes, window, Combiner::Max, [&](const Index& i, const Index& windowIndex, const Index&) {
        Expr isTarget = equal(indices.at(joinLists(sliceList(i, 0, 2), windowIndex)), ir::flatten(i, indexedShape));
        for (size_t a = 2; a < indexedShape.size(); ++a) isTarget = isTarget && i[a] < indexedShape[a];
        return cast(select(isTarget, ir::flatten(windowIndex, windowCounts), -1), DataType::Int32);
      });
  return graph.map(sourceWindows.shape(), [&](const Index& i) {
    const Expr windowIndex = cast(sourceWindows.at(i), DataType::Int64);
    const Index coordinates = ir::unflatten(clamp(windowIndex, 0, product(windowCounts) - 1), windowCounts);
    return select(windowIndex >= 0, x.at(joinLists(sliceList(i, 0, 2), coordinates)), 0);
  });
}

Value lowerMaxUnpool(Context& c) {
  Graph& graph = c.graph;
  const Value x = requireImages(c.getInput(0));
  const Value indices = requireShape(requireType(c.getInput(1), DataType::Int64, "indices"), x.shape(), "indices");
  Window window = readWindowAttributes(c, c.readInts("kernel_shape"));
  requireRank(x, static_cast<int>(window.axes.size()) + 2, "input 0");
  Dims inferred = x.shape();
  for (size_t a = 0; a < window.axes.size(); ++a) {
    WindowAxis& axis = window.axes[a];
    axis.windowCount = x.shape()[2 + a];
    inferred[2 + a] = axis.windowCount * axis.stride + (axis.kernelSize - axis.stride - axis.padBegin - axis.padEnd);
    requireCount(inferred[2 + a], 0, "the inferred output size");
  }
  const Dims shape = c.hasInput(2) ? c.resolveDims(requireShape(c.getInput(2), {x.rank()}, "output_shape")) : inferred;
  if (shape[0] != x.dim(0) || shape[1] != x.dim(1))
    failInvalid("output_shape {} must have the batch size and channel count of input shape {}", toString(shape),
                toString(x.shape()));
  for (size_t a = 0; a < window.axes.size(); ++a) window.axes[a].imageSize = shape[2 + a];

  const Value zeros = fill(graph, shape, ir::literal(x.type(), 0.0));
  if (x.size() == 0) return zeros;
  // Exporters flatten indices by output_shape, whereas ONNX's example flattens them by the inferred shape and then
  // pads.
  if (areIndicesInWindows(c, indices, window, shape)) return unpoolInWindows(graph, x, indices, window, shape);
  if (c.hasInput(2) && std::ranges::equal(inferred, shape, std::less_equal()) &&
      areIndicesInWindows(c, indices, window, inferred)) {
    return unpoolInWindows(graph, x, indices, window, inferred);
  }
  const auto flattenTensor = [&](Value value) { return reshape(graph, value, {value.size()}); };
  const Value targets = checkIndices(graph, indices, zeros.size(), "indices");
  return reshape(graph, scatter(graph, flattenTensor(zeros), flattenTensor(targets), flattenTensor(x), std::nullopt),
                 shape);
}

}  // namespace

Value averageWindows(Context& c, Value x) {
  const Window window = readPoolWindow(c, x);
  const bool countPadding = c.readBool("count_include_pad");
  const Value inverseCounts = c.graph.map(window.getWindowCounts(), [&](const Index& windowIndex) {
    Expr count = 1;
    for (size_t a = 0; a < windowIndex.size(); ++a)
      count = count * countTaps(window.axes[a], windowIndex[a], countPadding);
    return reciprocal(cast(maximum(count, 1), getComputeType(x.type())));
  });
  return mapElementwise(c.graph, reduceWindows(c.graph, x, window, Combiner::Sum), inverseCounts,
                        [&](const Expr& sum, const Expr& factor) { return sum * castUnrounded(factor, x.type()); });
}

Family getPoolFamily() {
  static constexpr Operator kOperators[] = {
      {"AveragePool", 1, 1, "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
       lowerAveragePool},
      {"GlobalAveragePool", 1, 1, "", lowerGlobalAveragePool},
      {"GlobalLpPool", 2, 1, "p", lowerGlobalLpPool},
      {"GlobalMaxPool", 1, 1, "", lowerGlobalMaxPool},
      {"LpPool", 2, 1, "auto_pad ceil_mode dilations kernel_shape p pads strides", lowerLpPool},
      {"MaxPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", lowerMaxPool},
      {"MaxUnpool", 9, 3, "kernel_shape pads strides", lowerMaxUnpool,
       "Indices count in `output_shape`, unless they lie in their windows only when counted in the inferred shape."},
  };
  return {"Pooling", kOperators};
}

}  // namespace texelrt::ops
