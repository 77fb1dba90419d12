// The changes that a user has made to the shader files of a loaded export.
#pragma once

#include "texelrt/session.h"

namespace texelrt::exporting {

struct ShaderEdit {
  int shader = 0;
  std::string path;
  int64_t firstChangedLine = 0;
  std::string originalSource;
  int64_t passIndex = 0;  ///< Of the first pass that uses the shader, as in RunReport::passes.
  int64_t passCount = 0;  ///< Identical passes share a shader.
};

/// The edited shaders that a run on `inputs` uses, in the order of their first passes.
std::vector<ShaderEdit> listShaderEdits(const Model& exported, const Inputs& inputs);

Model revertShaderEdits(const Model& exported, std::span<const ShaderEdit> edits);

}  // namespace texelrt::exporting
