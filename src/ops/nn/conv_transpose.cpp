// Transposed convolution. Neither lowering multiplies by the zeros that the stride would insert.
#include "ops/nn/conv.h"
#include "ops/nn/families.h"

namespace texelrt::ops {
namespace {

/// The window of the corresponding forward convolution: its image is the output, and it has one window per input
/// position.
Window readTransposedWindow(Context& c, Value x, Value weights) {
  const size_t rank = x.rank() - 2;
  const AutoPad autoPad = readAutoPad(c);
  const Integers outputPadding = readCounts(c, "output_padding", rank, 0);
  Integers outputShape = c.readInts("output_shape");
  if (outputShape.size() == rank + 2) outputShape = sliceList(outputShape, 2);
  if (!outputShape.empty() && outputShape.size() != rank)
    failInvalid("output_shape must have {} entries, not {}", rank, outputShape.size());

  Window window = readWindowAttributes(c, readKernelShape(c, weights));
  for (size_t a = 0; a < rank; ++a) {
    WindowAxis& axis = window.axes[a];
    axis.windowCount = x.shape()[2 + a];
    const Dim stridedSize = axis.windowCount * axis.stride,
              excess = axis.getDilatedKernelSize() + outputPadding[a] - axis.stride;
    if (!outputShape.empty() || autoPad == AutoPad::SameUpper || autoPad == AutoPad::SameLower) {
      axis.imageSize = outputShape.empty() ? stridedSize : Dim(requireCount(outputShape[a], 1, "output_shape"));
      const Dim totalPadding = outputShape.empty() ? excess : stridedSize + excess - axis.imageSize;
      axis.padBegin = totalPadding < 0 ? Dim(0) : (totalPadding + (autoPad == AutoPad::SameUpper ? 0 : 1)) / 2;
    } else {
      if (autoPad == AutoPad::Valid) axis.padBegin = axis.padEnd = 0;
      axis.imageSize = stridedSize + (excess - axis.padBegin - axis.padEnd);
      if (axis.imageSize < 0)
        failInvalid("pads {} and {} give spatial axis {} the negative size {}", axis.padBegin, axis.padEnd, a,
                    axis.imageSize);
    }
  }
  return window;
}

/// Maps each pair of an output channel and a part (a phase or a tap) to a channel of a forward convolution.
struct ChannelExpansion {
  Value weights;
  int64_t groups;
  Dims parts;

  Expr getChannel(const Expr& output, const Index& index) const {
    const Dim perGroup = weights.dim(1);
    return (output / perGroup * product(parts) + ir::flatten(index, parts)) * perGroup + output % perGroup;
  }

  /// `source` returns the original tap for a part and a tap of the new kernel.
  Value rearrangeWeights(Graph& graph, const Dims& taps,
                         const std::function<Index(const Index& index, const Index& tap)>& source) const {
    const Dims outputs = joinLists(joinLists({groups}, parts), {weights.dim(1)});
    const Dim inputs = weights.dim(0) / groups;
    return graph.map(joinLists({product(outputs), inputs}, taps), [&](const Index& i) {
      const Index output = ir::unflatten(i[0], outputs);
      const Index tap = source(sliceList(output, 1, output.size() - 1), sliceList(i, 2));
      return weights.at(joinLists({output.front() * inputs + i[1], output.back()}, tap));
    });
  }
};

bool splitsIntoPhases(const WindowAxis& axis) {
  return axis.stride == 1 || (axis.dilation == 1 && axis.kernelSize % axis.stride == 0);
}

/// Polyphase decomposition: outputs with the same position modulo the stride use the same taps, so each phase is one
/// stride-1 convolution, and the results are interleaved.
Value convolveByPhases(Graph& graph, Value x, Value weights, const Window& window, int64_t groups) {
  ChannelExpansion phases{weights, groups, {}};
  Window dense;
  for (const WindowAxis& axis : window.axes) {
    const int64_t taps = axis.kernelSize / axis.stride;
    phases.parts.push_back(axis.stride);
    dense.axes.push_back({.imageSize = axis.windowCount,
                          .windowCount = ceilDiv(axis.imageSize + axis.padBegin % axis.stride, axis.stride),
                          .kernelSize = taps,
                          .dilation = axis.dilation,
                          .padBegin = (taps - 1) * axis.dilation - axis.padBegin / axis.stride,
                          .needsBoundsCheck = true});
  }
  const Value flipped = phases.rearrangeWeights(graph, dense.getKernelShape(), [&](const Index& phase, Index tap) {
    for (size_t a = 0; a < tap.size(); ++a)
      tap[a] = phase[a] + (dense.axes[a].kernelSize - 1 - tap[a]) * phases.parts[a];
    return tap;
  });
  const Value y = convolve(graph, x, flipped, dense, groups);
  return graph.map(joinLists({x.dim(0), weights.dim(1) * groups}, window.getImageShape()), [&](const Index& i) {
    Index phase, windowIndex;
    for (size_t a = 0; a < window.axes.size(); ++a) {
      const WindowAxis& axis = window.axes[a];
      const Expr padded = i[2 + a] + axis.padBegin % axis.stride;
      phase.push_back(padded % axis.stride);
      windowIndex.push_back(padded / axis.stride);
    }
    return y.at(joinLists({i[0], phases.getChannel(i[1], phase)}, windowIndex));
  });
}

/// Computes each input position's contribution to each tap by a pointwise convolution, then sums them as Col2Im does.
Value convolveByColumns(Graph& graph, Value x, Value weights, const Window& window, int64_t groups) {
  const ChannelExpansion taps{weights, groups, window.getKernelShape()};
  const Window point = makePointwiseWindow(window.getWindowCounts());
  const Value perTap =
      taps.rearrangeWeights(graph, point.getKernelShape(), [](const Index& tap, const Index&) { return tap; });
  const Value columns = convolve(graph, x, perTap, point, groups);
  return overlapAdd(graph, {x.dim(0), weights.dim(1) * groups}, window, Combiner::Sum,
                    [&](const Index& i, const Index& windowIndex, const Index& tap) {
                      return columns.at(joinLists({i[0], taps.getChannel(i[1], tap)}, windowIndex));
                    });
}

Value lowerConvTranspose(Context& c) {
  const Value x = requireMinRank(requireFloat(c.getInput(0), "input 0"), 3, "input 0");
  const Value weights = requireRank(c.getInput(1), x.rank(), "weights");
  requireSameType(x, weights);
  const int64_t groups = requireCount(c.readInt("group", 1), 1, "group");
  if (weights.dim(0) != x.dim(1) || x.dim(1) % groups != 0) {
    failInvalid("weights of shape {} with group = {} do not match {} input channels", toString(weights.shape()), groups,
                x.dim(1));
  }
  const Window window = readTransposedWindow(c, x, weights);
  const auto lowering = std::ranges::all_of(window.axes, splitsIntoPhases) ? convolveByPhases : convolveByColumns;
  return addChannelBias(c.graph, lowering(c.graph, x, weights, window, groups), c.getOptionalInput(2));
}

Value lowerCol2Im(Context& c) {
  const Value columns = requireRank(requireNumeric(c.getInput(0), "input 0"), 3, "input 0");
  const Dims image = c.resolveDims(requireRank(c.getInput(1), 1, "image_shape"));
  for (const Dim& extent : image) requireCount(extent, 0, "image_shape");
  const Window window = readWindow(c, image, c.resolveInts(c.getInput(2)), AutoPad::NotSet);
  const Dims taps = window.getKernelShape(), windowCounts = window.getWindowCounts();
  if (columns.dim(1) % product(taps) != 0 || columns.dim(2) != product(windowCounts)) {
    failInvalid("input of shape {} does not match a grid of {} blocks with block_shape {}", toString(columns.shape()),
                toString(windowCounts), toString(taps));
  }
  return overlapAdd(c.graph, {columns.dim(0), columns.dim(1) / product(taps)}, window, Combiner::Sum,
                    [&](const Index& i, const Index& windowIndex, const Index& tap) {
                      return columns.at({i[0], i[1] * product(taps) + ir::flatten(tap, taps),
                                         ir::flatten(windowIndex, windowCounts)});
                    });
}

}  // namespace

Family getConvTransposeFamily() {
  static constexpr Operator kOperators[] = {
      {"Col2Im", 18, 3, "dilations pads strides", lowerCol2Im},
      {"ConvTranspose", 1, 3, "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
       lowerConvTranspose},
  };
  return {"Transposed convolution", kOperators};
}

}  // namespace texelrt::ops
