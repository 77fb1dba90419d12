// The last stage: replaces every reference to the IR by plain data.
#pragma once

#include "compiler/codegen/programs.h"
#include "compiler/segments.h"

namespace texelrt::compiler {

plan::CompiledPlan assemblePlan(const Segment& segment, const PassGraph& passes, GeneratedCode code,
                                ir::ShapeProgramBuilder extents, const Target& target);

}  // namespace texelrt::compiler
