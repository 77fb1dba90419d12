// The caller's textures as tensors. Apart from resizing with a wide filter the conversions are Maps, so they fuse into
// the model's first and last passes.
#pragma once

#include "compiler/plan_request.h"
#include "ir/graph.h"

namespace texelrt::compiler {

/// The model's input for the texture at `position` of `request.inputs`.
ir::Value readTexture(ir::Graph& graph, const PlanRequest& request, int position, const ir::Dims& shape);
/// The texels, [height, width, 4], for one of the model's outputs. `size` is the texture's height and width.
ir::Value writeTexture(ir::Graph& graph, ir::Value output, const TextureSpec& spec, const ir::Dims& size);

}  // namespace texelrt::compiler
