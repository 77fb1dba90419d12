// Pooling.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// AveragePool of `x`, with the attributes of the node.
Value averageWindows(Context& c, Value x);

}  // namespace texelrt::ops
