#pragma once

#include "model/graph.h"

namespace texelrt::model {

/// A name that a graph reads but does not define.
struct FreeName {
  std::string name;
  std::string consumer;  ///< Such as "node 'add'".
};

/// Sorts the nodes topologically, preserving an order that is already valid. Throws for a cycle or a name defined
/// twice. Returns the names that an enclosing scope must define.
std::vector<FreeName> linkGraph(Graph& graph);

}  // namespace texelrt::model
