// Shader expressions that extract packed integers from 32-bit words.
#pragma once

#include <array>

#include "ir/expr.h"

namespace texelrt::compiler {

struct BitField {
  ir::Expr word;    ///< An Int32 scalar.
  ir::Expr offset;  ///< Of the lowest bit.
  int width = 0;    ///< At most 16.
  bool isSigned = false;
};

/// The field as an Int32.
ir::Expr extractInteger(const BitField& field);

/// Four fields of one width as a texel of floats. It is a difference of large floats, so it must not be reassociated
/// with a sum of anything but small integers.
ir::Expr extractFloats(const std::array<BitField, 4>& fields);

}  // namespace texelrt::compiler
