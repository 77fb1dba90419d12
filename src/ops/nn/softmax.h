// Softmax.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// The result for a row whose elements are all minus infinity.
enum class MaskedRows { NaN, Zero };

/// Normalizes over all of `axes` jointly.
Value computeSoftmax(Graph& graph, Value x, const Axes& axes, MaskedRows maskedRows);

}  // namespace texelrt::ops
