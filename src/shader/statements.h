// Traversal of a shader's statements.
#pragma once

#include "shader/shader.h"

namespace texelrt::shader {

/// Replaces each value and address in `block` and its nested blocks by `rewrite(expression)`, in program order.
template <class Rewrite>
void rewriteExpressions(std::vector<Statement>& block, Rewrite& rewrite) {
  for (Statement& statement : block) {
    if (statement.value.isDefined()) statement.value = rewrite(statement.value);
    if (statement.address.isDefined()) statement.address = rewrite(statement.address);
    rewriteExpressions(statement.body, rewrite);
  }
}

}  // namespace texelrt::shader
