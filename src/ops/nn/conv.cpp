#include "ops/nn/conv.h"

#include "ops/graph_lowerer.h"
#include "ops/nn/families.h"
#include "ops/nn/sampling.h"
#include "ops/nn/winograd.h"

namespace texelrt::ops {
namespace {

int64_t readGroups(Context& c, Value x, Value weights) {
  requireSameType(requireMinRank(x, 3, "input 0"), requireRank(weights, x.rank(), "weights"));
  const int64_t groups = requireCount(c.readInt("group", 1), 1, "group");
  if (x.dim(1) != weights.dim(1) * groups || weights.dim(0) % groups != 0) {
    failInvalid("weights of shape {} with group = {} do not match {} input channels", toString(weights.shape()), groups,
                x.dim(1));
  }
  return groups;
}

Value lowerConv(Context& c) {
  const Value y = convolveWithAttributes(c, requireFloat(c.getInput(0), "input 0"), c.getInput(1));
  return addChannelBias(c.graph, y, c.getOptionalInput(2));
}

/// Samples the input bilinearly at every offset tap, then applies the weights as a pointwise convolution.
Value lowerDeformConv(Context& c) {
  Graph& graph = c.graph;
  const Value x = requireFloat(c.getInput(0), "input 0"), weights = c.getInput(1);
  const int64_t groups = readGroups(c, x, weights);
  const int64_t offsetGroups = requireCount(c.readInt("offset_group", 1), 1, "offset_group");
  const Window window = readWindow(c, sliceList(x.shape(), 2), readKernelShape(c, weights), AutoPad::NotSet);
  if (x.dim(1) % offsetGroups != 0)
    failInvalid("channel count {} is not divisible by offset_group = {}", x.dim(1), offsetGroups);

  const int rank = x.rank() - 2;
  const Dim tapCount = product(window.getKernelShape());
  const auto makeOutputShape = [&](Dim channels) { return joinLists({x.dim(0), channels}, window.getWindowCounts()); };
  const Value offsets = requireShape(c.getInput(2), makeOutputShape(tapCount * offsetGroups * rank), "offset");
  const Value mask =
      c.hasInput(4) ? requireShape(c.getInput(4), makeOutputShape(tapCount * offsetGroups), "mask") : Value();
  requireSameType(x, offsets);
  if (mask) requireSameType(x, mask);

  const DataType type = getComputeType(x.type());
  const Sampler sampler{x, Filter::Linear, Border::Zeros};
  const Value samples =
      sumTaps(graph, makeOutputShape(x.dim(1) * tapCount), sampler.getTapShape(), [&](const Index& i, const Index& k) {
        const Expr channel = i[1] / tapCount, tap = i[1] % tapCount;
        const Expr offsetIndex = channel / (x.dim(1) / offsetGroups) * tapCount + tap;
        Index position = window.getPosition(sliceList(i, 2), ir::unflatten(tap, window.getKernelShape()));
        for (int a = 0; a < rank; ++a)
          position[a] = cast(position[a], type) + cast(offsets.at(replaceAt(i, 1, offsetIndex * rank + a)), type);
        const Expr sample = castUnrounded(sampler.computeTerm(i[0], channel, position, k), x.type());
        return mask ? sample * mask.at(replaceAt(i, 1, offsetIndex)) : sample;
      });
  const Value flatWeights =
      reshape(graph, weights, joinLists({weights.dim(0), weights.dim(1) * tapCount}, Dims(rank, 1)));
  const Value y = convolve(graph, samples, flatWeights, makePointwiseWindow(window.getWindowCounts()), groups);
  return addChannelBias(graph, y, c.getOptionalInput(3));
}

// Lowers non-overlapping patches to channels (im2col), for an image with too few channels to fill a texel.
Value convolvePatches(Graph& graph, Value x, Value weights, const Window& window) {
  const Dims patch = sliceList(weights.shape(), 1);
  const Value patches = graph.map(joinLists({x.dim(0), product(patch)}, window.getWindowCounts()), [&](const Index& i) {
    const Index inPatch = ir::unflatten(i[1], patch);
    return window.loadTap(x, i[0], inPatch[0], sliceList(i, 2), sliceList(inPatch, 1), ir::literal(x.type(), 0.0));
  });
  const Value flatWeights =
      reshape(graph, weights, joinLists({weights.dim(0), product(patch)}, Dims(window.axes.size(), 1)));
  return convolve(graph, patches, flatWeights, makePointwiseWindow(window.getWindowCounts()), 1);
}

}  // namespace

Value convolve(Graph& graph, Value x, Value weights, const Window& window, int64_t groups) {
  const Dim outputChannels = weights.dim(0), groupInputChannels = weights.dim(1);
  const size_t rank = window.axes.size();
  // With one tap, strides and padding are a view of the input, which fusion may materialize.
  const bool isPointwise = product(window.getKernelShape()).is(1);
  const auto hasDisjointWindows = [](const WindowAxis& axis) {
    return axis.kernelSize == axis.stride && axis.dilation == 1;
  };
  if (!isPointwise && groups == 1 && groupInputChannels < 4 && std::ranges::all_of(window.axes, hasDisjointWindows))
    return convolvePatches(graph, x, weights, window);
  if (isPointwise) {
    x = graph.map(joinLists({x.dim(0), x.dim(1)}, window.getWindowCounts()), [&](const Index& i) {
      return window.loadTap(x, i[0], i[1], sliceList(i, 2), Index(rank, 0), ir::literal(x.type(), 0.0));
    });
  }
  return graph.contract(
      ir::Contraction::Conv, joinLists({x.dim(0), outputChannels}, window.getWindowCounts()),
      joinLists(window.getKernelShape(), {groupInputChannels}),
      [&](const Index& i, const Index& k) {
        const Expr channel = groups == 1 ? k[rank] : i[1] / (outputChannels / groups) * groupInputChannels + k[rank];
        if (isPointwise) return x.at(replaceAt(i, 1, channel));
        return window.loadTap(x, i[0], channel, sliceList(i, 2), k, ir::literal(x.type(), 0.0));
      },
      [&](const Index& i, const Index& k) { return weights.at(joinLists({i[1], k[rank]}, sliceList(k, 0, rank))); });
}

Value convolveWithAttributes(Context& c, Value x, Value weights) {
  const int64_t groups = readGroups(c, x, weights);
  const Window window = readWindow(c, sliceList(x.shape(), 2), readKernelShape(c, weights), readAutoPad(c));
  const Value winograd =
      groups == 1 ? convolveByWinograd(c.graph, x, weights, window, c.getLowerer().getWinogradSelector()) : Value();
  return winograd ? winograd : convolve(c.graph, x, weights, window, groups);
}

Value addChannelBias(Graph& graph, Value y, Value bias) {
  if (!bias) return y;
  requireSameType(y, requireShape(bias, {y.dim(1)}, "bias"));
  return graph.map(y.shape(), [&](const Index& i) { return y.at(i) + bias.at({i[1]}); });
}

Family getConvFamily() {
  static constexpr Operator kOperators[] = {
      {"Conv", 1, 3, "auto_pad dilations group kernel_shape pads strides", lowerConv},
      {"DeformConv", 19, 5, "dilations group kernel_shape offset_group pads strides", lowerDeformConv},
  };
  return {"Convolution", kOperators};
}

}  // namespace texelrt::ops
