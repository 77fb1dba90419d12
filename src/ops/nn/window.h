// The sliding windows of convolution and pooling.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// One spatial axis. Tap t of window w is at image coordinate w × stride + t × dilation - padBegin.
struct WindowAxis {
  Dim imageSize;
  Dim windowCount;
  int64_t kernelSize = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim padBegin = 0;
  Dim padEnd = 0;
  bool needsBoundsCheck = false;  ///< A tap may be outside the image.

  int64_t getDilatedKernelSize() const { return (kernelSize - 1) * dilation + 1; }
};

struct Window {
  std::vector<WindowAxis> axes;

  Dims getImageShape() const;
  Dims getWindowCounts() const;
  Dims getKernelShape() const;
  /// The image coordinates of a tap of a window.
  Index getPosition(const Index& windowIndex, const Index& tap) const;
  Expr contains(const Index& position) const;
  /// The element of `x` [batch, channels, spatial...] at a tap of a window, or `padding` outside the image.
  Expr loadTap(Value x, const Expr& batch, const Expr& channel, const Index& windowIndex, const Index& tap,
               const Expr& padding) const;
};

enum class AutoPad { NotSet, Valid, SameUpper, SameLower };

AutoPad readAutoPad(Context& c);
/// Reads a list attribute of `count` integers. `minValue` is their lower bound and their default.
Integers readCounts(Context& c, std::string_view name, size_t count, int64_t minValue);
/// The spatial shape of `weights`. Throws if attribute `kernel_shape` differs from it.
Integers readKernelShape(Context& c, Value weights);
/// Reads `strides`, `dilations` and `pads`. The caller sets `imageSize` and `windowCount`.
Window readWindowAttributes(Context& c, const Integers& kernel);
/// Also computes the padding and the window counts. `ceilMode` retains a last window that extends past the padding.
Window readWindow(Context& c, const Dims& image, const Integers& kernel, AutoPad autoPad, bool ceilMode = false);
/// A window with a 1×1 kernel.
Window makePointwiseWindow(const Dims& image);

/// The contribution of one tap of one window to element `index` of [batch, channels, spatial...].
using WindowTerm = std::function<Expr(const Index& index, const Index& windowIndex, const Index& tap)>;

/// The transpose of a sliding window: reduces, for each image element, the taps of all windows that cover it.
Value overlapAdd(Graph& graph, const Dims& batchAndChannels, const Window& window, Combiner combiner,
                 const WindowTerm& term);

}  // namespace texelrt::ops
