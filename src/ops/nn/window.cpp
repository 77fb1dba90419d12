#include "ops/nn/window.h"

namespace texelrt::ops {
namespace {

template <class T>
Dims collectDims(const std::vector<WindowAxis>& axes, T WindowAxis::* member) {
  Dims dims;
  for (const WindowAxis& axis : axes) dims.push_back(axis.*member);
  return dims;
}

void padToSame(WindowAxis& axis, AutoPad autoPad) {
  axis.windowCount = ceilDiv(axis.imageSize, axis.stride);
  // With stride 1 the padding is independent of the image size, so it stays static for a dynamic image.
  Dim totalPadding = axis.getDilatedKernelSize() - 1;
  if (axis.stride > 1 && totalPadding > 0)
    totalPadding = (axis.windowCount - 1) * axis.stride + axis.getDilatedKernelSize() - axis.imageSize;
  if (totalPadding < 0) totalPadding = 0;
  axis.padBegin = (totalPadding + (autoPad == AutoPad::SameLower ? 1 : 0)) / 2;
  axis.padEnd = totalPadding - axis.padBegin;
}

void countWindows(WindowAxis& axis, bool ceilMode) {
  int64_t endOffset = axis.padEnd - axis.getDilatedKernelSize() + axis.stride;
  if (ceilMode) endOffset = std::min<int64_t>(endOffset, 0) + axis.stride - 1;  // No window starts past the image.
  axis.windowCount = (axis.imageSize + (axis.padBegin + endOffset)) / axis.stride;
  if (axis.windowCount > 0) return;
  if (axis.imageSize > 0) {
    failInvalid("dilated kernel size {} exceeds spatial size {} with pads {} and {}", axis.getDilatedKernelSize(),
                axis.imageSize, axis.padBegin, axis.padEnd);
  }
  axis.windowCount = 0;
}

}  // namespace

Dims Window::getImageShape() const { return collectDims(axes, &WindowAxis::imageSize); }
Dims Window::getWindowCounts() const { return collectDims(axes, &WindowAxis::windowCount); }
Dims Window::getKernelShape() const { return collectDims(axes, &WindowAxis::kernelSize); }

Index Window::getPosition(const Index& windowIndex, const Index& tap) const {
  Index position;
  for (size_t a = 0; a < axes.size(); ++a) {
    position.push_back(windowIndex[a] * axes[a].stride + tap[a] * axes[a].dilation - axes[a].padBegin);
  }
  return position;
}

Expr Window::contains(const Index& position) const {
  Expr inside = ir::boolean(true);
  for (size_t a = 0; a < axes.size(); ++a) {
    if (axes[a].needsBoundsCheck) inside = inside && inBounds(position[a], axes[a].imageSize);
  }
  return inside;
}

Expr Window::loadTap(Value x, const Expr& batch, const Expr& channel, const Index& windowIndex, const Index& tap,
                     const Expr& padding) const {
  const Index coordinates = getPosition(windowIndex, tap);
  return select(contains(coordinates), x.at(joinLists({batch, channel}, coordinates)), padding);
}

AutoPad readAutoPad(Context& c) {
  const std::string_view name = c.readEnum("auto_pad", {"NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (name == "SAME_UPPER") return AutoPad::SameUpper;
  if (name == "SAME_LOWER") return AutoPad::SameLower;
  return name == "VALID" ? AutoPad::Valid : AutoPad::NotSet;
}

Integers readCounts(Context& c, std::string_view name, size_t count, int64_t minValue) {
  Integers counts = c.readInts(name);
  if (counts.empty()) counts.assign(count, minValue);
  if (counts.size() != count) failInvalid("{} must have {} entries, not {}", name, count, counts.size());
  for (const int64_t value : counts) requireCount(value, minValue, name);
  return counts;
}

Integers readKernelShape(Context& c, Value weights) {
  const Integers kernel = toShape(sliceList(weights.shape(), 2));
  if (const Integers kernelShape = c.readInts("kernel_shape"); !kernelShape.empty() && kernelShape != kernel) {
    failInvalid("kernel_shape is {}, but the weights have {}", toString(kernelShape), toString(kernel));
  }
  return kernel;
}

Window readWindowAttributes(Context& c, const Integers& kernel) {
  const size_t rank = kernel.size();
  const Integers strides = readCounts(c, "strides", rank, 1);
  const Integers dilations = readCounts(c, "dilations", rank, 1);
  const Integers pads = readCounts(c, "pads", 2 * rank, 0);
  Window window;
  for (size_t a = 0; a < rank; ++a) {
    window.axes.push_back({.kernelSize = requireCount(kernel[a], 1, "kernel_shape"),
                           .stride = strides[a],
                           .dilation = dilations[a],
                           .padBegin = pads[a],
                           .padEnd = pads[rank + a]});
    requireCount(window.axes.back().getDilatedKernelSize(), 1, "the dilated kernel size");
  }
  return window;
}

Window readWindow(Context& c, const Dims& image, const Integers& kernel, AutoPad autoPad, bool ceilMode) {
  if (kernel.size() != image.size()) {
    failInvalid("kernel_shape has {} entries, but the input has {} spatial axes", kernel.size(), image.size());
  }
  Window window = readWindowAttributes(c, kernel);
  for (size_t a = 0; a < image.size(); ++a) {
    WindowAxis& axis = window.axes[a];
    axis.imageSize = image[a];
    if (autoPad == AutoPad::Valid) axis.padBegin = axis.padEnd = 0;
    if (autoPad == AutoPad::SameUpper || autoPad == AutoPad::SameLower) {
      padToSame(axis, autoPad);
    } else {
      countWindows(axis, ceilMode);
    }
    axis.needsBoundsCheck = ceilMode || !axis.padBegin.is(0) || !axis.padEnd.is(0);
  }
  return window;
}

Window makePointwiseWindow(const Dims& image) {
  Window window;
  for (const Dim& extent : image) window.axes.push_back({.imageSize = extent, .windowCount = extent});
  return window;
}

Value overlapAdd(Graph& graph, const Dims& batchAndChannels, const Window& window, Combiner combiner,
                 const WindowTerm& term) {
  // Without dilation, only every stride-th tap can coincide with a given element.
  Dims candidates;
  for (const WindowAxis& axis : window.axes) {
    candidates.push_back(axis.dilation == 1 ? ceilDiv(Dim(axis.kernelSize), axis.stride) : Dim(axis.kernelSize));
  }
  const Dims shape = joinLists(batchAndChannels, window.getImageShape());
  return graph.reduce(shape, candidates, combiner, [&](const Index& i, const Index& candidate) {
    Index windowIndex, tap;
    Expr isCovered = ir::boolean(true);
    for (size_t a = 0; a < window.axes.size(); ++a) {
      const WindowAxis& axis = window.axes[a];
      const Expr padded = i[2 + a] + axis.padBegin;
      if (axis.dilation == 1) {
        tap.push_back(padded % axis.stride + candidate[a] * axis.stride);
        windowIndex.push_back(padded / axis.stride - candidate[a]);
        isCovered = isCovered && tap[a] < axis.kernelSize;
      } else {
        const Expr start = padded - candidate[a] * axis.dilation;
        tap.push_back(candidate[a]);
        windowIndex.push_back(start / axis.stride);
        isCovered = isCovered && equal(start % axis.stride, 0);
      }
      isCovered = isCovered && inBounds(windowIndex[a], axis.windowCount);
    }
    const Expr value = term(i, windowIndex, tap);
    return select(isCovered, value, getIdentity(combiner, value.type()));
  });
}

}  // namespace texelrt::ops
