// Matrix products and convolutions of 8-bit integers.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// If `sums` is a contraction of 8-bit integers, perhaps plus a bias, the same in Float32, which GPUs run much faster.
/// Else null. It equals a cast of `sums` while partial sums stay within 2^24, and differs only by rounding beyond that.
Value contractAsFloats(Graph& graph, Value sums);

}  // namespace texelrt::ops
