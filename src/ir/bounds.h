// Interval analysis: an expression's range from the ranges of its arguments.
#pragma once

#include "ir/expr.h"

namespace texelrt::ir {

/// Sets `range` and `stableRange` of an operation that has arguments.
void inferRanges(ExprData& expr);

/// Whether the operation's exact result may lie outside its integer type, so that it has to wrap.
bool mayWrap(const ExprData& expr);

}  // namespace texelrt::ir
