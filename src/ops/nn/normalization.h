// Layer normalization, which the fused normalization operators share.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

struct LayerNormalizationResult {
  Value output;
  Value mean;  ///< Null unless the mean is subtracted.
  Value inverseStdDev;
};

/// Normalizes `x` over the axes from `firstAxis` on. Without `subtractsMean`, this is RMS normalization. `bias` may be
/// null.
LayerNormalizationResult normalizeLayer(Graph& graph, Value x, int firstAxis, Value scale, Value bias, double epsilon,
                                        bool subtractsMean);

}  // namespace texelrt::ops
