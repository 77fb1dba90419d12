// Walks a segment's values in order: host values become host steps, device values go to the Fuser, and a value is
// transferred when the other side first needs it.
#pragma once

#include "compiler/fusion/placement.h"
#include "compiler/pass_graph.h"

namespace texelrt::compiler {

PassGraph buildPassGraph(const Segment& segment, const Placements& placements, const Target& target);

}  // namespace texelrt::compiler
