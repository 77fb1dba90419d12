// The usual form of quantized weights within a contraction, which its loop computes with few operations.
#pragma once

#include "compiler/kernel.h"

namespace texelrt::compiler {

/// `integers` × `scale`.
struct Dequantization {
  ir::Expr integers;  ///< A loaded integer as a float, perhaps minus a zero point. It is exact in any order.
  ir::Expr scale;     ///< A load or a literal. Undefined in an integer product.
};

/// The right operand of `reduction`, if that is a contraction and the operand has this form.
std::optional<Dequantization> matchDequantization(const Reduction& reduction);

/// Whether `expr` converts a loaded integer of at most 16 bits to a float.
bool convertsLoadedInteger(const ir::Expr& expr);

}  // namespace texelrt::compiler
