// Hash tables whose keys are expressions, compared by structure.
#pragma once

#include "base/hash_map.h"
#include "ir/expr.h"

namespace texelrt::ir {

struct ExprEqual {
  bool operator()(const Expr& a, const Expr& b) const { return a.equals(b); }
};

template <class Value>
using ExprMap = HashMap<Expr, Value, ExprEqual>;
using ExprSet = HashSet<Expr, ExprEqual>;

}  // namespace texelrt::ir
