// Threefry-2x32 with 20 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011). Unlike Philox it
// needs no 32×32→64-bit product, which GLSL ES 3.00 lacks.
#pragma once

#include <array>

#include "ir/expr.h"

namespace texelrt::ops {

using WordPair = std::array<ir::Expr, 2>;  ///< Two UInt32 expressions.

/// The 64 random bits for `counter` under `key`.
WordPair computeThreefry(const WordPair& counter, const WordPair& key);

}  // namespace texelrt::ops
