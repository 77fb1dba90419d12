// Which axes of a run's inputs are variables of its plan, and which sizes their schedules assume.
#pragma once

#include "session/input_checks.h"
#include "texelrt/session.h"

namespace texelrt::session {

/// Throws if `ranges` names no input of `model`, or contradicts its shape.
void checkShapeRanges(const ShapeRanges& ranges, const model::Graph& model);

/// An axis is dynamic unless the model or `ranges` fixes it. Sizes 0 and 1 change what operators do, and which kernels
/// are fastest, so they have plans of their own.
bool isDynamicAxis(const Feed& feed, size_t axis, const ShapeRanges& ranges);

std::map<size_t, compiler::DynamicAxis> chooseDynamicAxes(const Feed& feed, const ShapeRanges& ranges);

}  // namespace texelrt::session
