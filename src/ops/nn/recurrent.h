#pragma once

#include "ops/context.h"

namespace texelrt::ops {

/// Applied to the input [time × batch, input] and to each step's state [directions, batch, hidden], before their
/// products with the weights.
using OperandTransform = std::function<Value(Value)>;

/// Lowers an LSTM node, or one with the same attributes, outputs, and inputs other than 1 and 2. `inputWeights` is
/// [directions, 4 × hidden, input] and `recurrentWeights` is [directions, 4 × hidden, hidden], both of X's type. Sets
/// Y_h and Y_c, and returns Y.
Value lowerLstmWithWeights(Context& c, Value inputWeights, Value recurrentWeights,
                           const OperandTransform& transformOperand = {});

}  // namespace texelrt::ops
