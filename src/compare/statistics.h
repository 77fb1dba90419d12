// Error statistics of a tensor against a reference.
#pragma once

#include "texelrt/compare.h"

namespace texelrt::parity {

enum class AtolScale : uint8_t {
  Absolute,  ///< Use atol unchanged.
  ByRms,     ///< Scale atol by the RMS: the rounding error of a sum is proportional to its terms.
};

/// Sets the type, shape and error statistics; the caller sets the names and the side.
TensorComparison measureTensor(const Tensor& value, const Tensor& reference, Tolerance tolerance, AtolScale scale);

/// The maximum absolute error divided by the RMS, which is comparable across tensors.
double computeNormalizedError(const TensorComparison& tensor);

/// The result has no cells if the types or shapes differ.
HeatMap computeHeatMap(const TensorComparison& tensor, const Tensor& value, const Tensor& reference);

}  // namespace texelrt::parity
