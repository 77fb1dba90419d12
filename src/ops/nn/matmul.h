// Matrix products.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// NumPy's matmul: batch axes broadcast, and a vector is treated as a row (`a`) or a column (`b`).
Value multiplyMatrices(Graph& graph, Value a, Value b);
/// Swaps the last two axes.
Value transposeMatrices(Graph& graph, Value x);
/// Reads inputs 0 to 2 and the attributes of a Gemm node.
Value lowerGemm(Context& c);

}  // namespace texelrt::ops
