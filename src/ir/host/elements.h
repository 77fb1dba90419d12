// Moving elements between tensors and columns of Scalars.
#pragma once

#include "ir/op.h"
#include "texelrt/tensor.h"

namespace texelrt::ir {

/// Long enough to hide the cost of dispatch, short enough to stay in the L1 cache.
inline constexpr size_t kColumnLength = 512;

void loadColumn(const Tensor& tensor, int64_t first, Scalar* column, size_t count);
/// Replaces each position in `column` by the element there. An out-of-bounds position is clamped; an empty tensor gives
/// zeros.
void gatherColumn(const Tensor& tensor, Scalar* column, size_t count);
/// Rounds or wraps to the tensor's type.
void storeColumn(Tensor& tensor, int64_t first, const Scalar* column, size_t count);

}  // namespace texelrt::ir
