// The math library: operations that shader languages lack or specify too loosely, defined once from reliable ones.
#pragma once

#include "ir/expr.h"

namespace texelrt::shader {

struct LibraryFunction {
  std::string_view name;
  ir::Expr (*define)(std::span<const ir::Expr> arguments);  ///< On scalars.
};

struct LibraryCall {
  const LibraryFunction* function;
  std::vector<ir::Expr> args;
};

/// The call that computes `expr`'s own operation, if it needs one.
std::optional<LibraryCall> findLibraryCall(const ir::Expr& expr);

/// The operations in the definitions of all calls that `expr` needs: its growth once a driver has inlined them.
int countLibraryOperations(const ir::Expr& expr);

/// Whether `expr` is a built-in operation, not a call, inside a library function's definition.
bool isNativeInLibrary(const ir::Expr& expr);

}  // namespace texelrt::shader
