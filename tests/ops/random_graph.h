// Seeded random models of a few nodes, with sizes around the four components of a texel.
#pragma once

#include "ops/support.h"

namespace texelrt::test {

struct RandomGraph {
  Model model;
  std::vector<Inputs> runs;  ///< Same shapes, different values.
};

RandomGraph generateRandomGraph(uint32_t seed, int steps);

}  // namespace texelrt::test
