// Convolution.
#pragma once

#include "ops/nn/window.h"

namespace texelrt::ops {

/// `x` is [batch, channels, spatial...] and `weights` is [output channels, channels / groups, kernel...].
Value convolve(Graph& graph, Value x, Value weights, const Window& window, int64_t groups);
/// As `convolve`, with the window and groups of a Conv node's attributes. Validates the operands.
Value convolveWithAttributes(Context& c, Value x, Value weights);
/// Adds one element of `bias`, which may be null, to each channel.
Value addChannelBias(Graph& graph, Value y, Value bias);

}  // namespace texelrt::ops
