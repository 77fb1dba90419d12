// The arguments of runs and preparations as the C++ API takes them.
#pragma once

#include "c_api/handles.h"

namespace texelrt::c_api {

Inputs convertInputs(std::span<const texelrt_input> inputs);
OutputRequest convertOutputs(std::span<const texelrt_output> outputs);
ShapeRanges convertShapeRanges(std::span<const texelrt_shape_range> shapes);
PrepareOptions convertCallbacks(const texelrt_callbacks* callbacks);

}  // namespace texelrt::c_api
