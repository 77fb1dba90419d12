// The implementations of HostKernel.
#pragma once

#include <span>

#include "ir/host_call.h"
#include "texelrt/tensor.h"

namespace texelrt::ir {

/// The result has the elements of `outputShape`, in any type that holds them.
Tensor runHostKernel(const HostCall& call, std::span<const Tensor> inputs, const Shape& outputShape);

// The longer kernels, each in a file of its own.
Tensor findUniqueSlices(const Tensor& input, bool isSorted);
Tensor suppressNonMaxima(std::span<const Tensor> inputs, bool hasCenteredBoxes, bool hasScoreThreshold,
                         int64_t maxPerClass);

}  // namespace texelrt::ir
