// Winograd's F(4×4, 3×3): a quarter of a convolution's multiplications, for two more passes.
#pragma once

#include "ops/nn/window.h"
#include "ops/winograd_config.h"

namespace texelrt::ops {

/// The dense convolution of `x` by `weights`. Null unless it has 3×3 constant taps, no stride or dilation, and
/// a size that `chooseWinograd` accepts.
Value convolveByWinograd(Graph& graph, Value x, Value weights, const Window& window,
                         const WinogradSelector& chooseWinograd);

}  // namespace texelrt::ops
