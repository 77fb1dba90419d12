// Lowers the body of a Loop or a Scan once, as a loop of the IR.
#pragma once

#include "ops/context.h"

namespace texelrt::ops {

/// What one iteration produces.
struct IterationResults {
  Value condition;  ///< Null for a Scan.
  std::vector<NodeValue> carried;
  Values scanOutputs;
};

/// Lowers the body for an Int64 scalar `index`.
using BodyFunction = std::function<IterationResults(Value index, const std::vector<NodeValue>& carried)>;

struct LoopResults {
  Values carried;
  Values scanOutputs;  ///< Stacked along a new first axis.
};

/// `tripCount` is positive; without one, only the body's condition ends the loop. `initialCondition` is a Bool scalar,
/// or null if it is true. Throws if the iterations are not all alike, as when a shape changes; the caller then unrolls.
LoopResults lowerRolledLoop(Context& c, std::optional<Dim> tripCount, Value initialCondition,
                            const std::vector<NodeValue>& initialValues, const BodyFunction& lowerBody);

}  // namespace texelrt::ops
