// Conversions between what a sampler returns and the gamma-encoded RGB that models are trained on.
#pragma once

#include "ir/expr.h"
#include "texelrt/bindings.h"

namespace texelrt::compiler {

/// Recovers the stored 8-bit value, divided by 255, from the linear one that a sampler returns.
ir::Expr encodeSrgb(const ir::Expr& linear);
/// The linear value that a framebuffer stores as `encoded`.
ir::Expr decodeSrgb(const ir::Expr& encoded);

/// Component 0, 1 or 2 of the RGB color, in [0, 1], from normalized 8-bit samples.
ir::Expr convertYCbCr(const ir::Expr& luma, const ir::Expr& cb, const ir::Expr& cr, int component, ColorMatrix matrix,
                      bool isFullRange);

}  // namespace texelrt::compiler
