// Hashes that are the same in every process.
#pragma once

#include "base/hash.h"
#include "model/graph.h"

namespace texelrt::session {

Hash digestText(std::string_view text);

/// Covers what a plan's schedules depend on. The elements of weights do not count, so a retrained model is equal.
Hash digestGraph(const model::Graph& graph);

}  // namespace texelrt::session
