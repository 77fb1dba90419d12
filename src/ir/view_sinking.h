// Moves a view of dequantized weights, such as a reshape or a reordering of gates, onto the narrow constants beneath.
// Constant folding then reorders the narrow elements, and a product's loop reads them at plain indices.
#pragma once

#include "ir/graph.h"

namespace texelrt::ir {

/// `load` is the body of a Map of `shape`. If it views a constant that widens a narrower one, returns an equal body
/// that does the widening itself. Otherwise returns `load`.
Expr sinkView(Graph& graph, const Dims& shape, const Expr& load);

}  // namespace texelrt::ir
