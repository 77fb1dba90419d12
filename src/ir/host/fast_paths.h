// Fast paths for common kinds of node. Each returns nullopt for a node of another kind.
#pragma once

#include "ir/host/column_program.h"

namespace texelrt::ir {

/// A Map that only reshapes, transposes, slices or broadcasts. The result has the operand's type.
std::optional<Tensor> copyStrided(const Node& node, const Operands& operands);

/// A Sum of products in which each operand is reused by many outputs. The result has `type`.
std::optional<Tensor> multiplyMatrices(const Node& node, const Operands& operands, DataType type);

}  // namespace texelrt::ir
