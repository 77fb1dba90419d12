#include "export/edits.h"

#include "base/fail.h"
#include "base/file.h"
#include "export/samples.h"
#include "io/output_directory.h"
#include "manifest/directory.h"
#include "manifest/plan_loading.h"

namespace texelrt::exporting {
namespace {

/// Converted line endings are no edit.
int64_t findFirstChangedLine(std::string edited, std::string_view original) {
  std::erase(edited, '\r');
  if (edited == original) return 0;
  return 1 + std::count(edited.begin(), std::ranges::mismatch(edited, original).in1, '\n');
}

}  // namespace

std::vector<ShaderEdit> listShaderEdits(const Model& exported, const Inputs& inputs) {
  const manifest::Export& contents = *exported.graph().exported;
  const manifest::StoredPlan* stored = findPlan(contents, listVariables(describeInputs(contents.inputs, inputs)));
  if (stored == nullptr) return {};
  const std::string path = manifest::resolveExportFile(contents.directory, manifest::kOriginalsFile);
  if (!io::hasValidChecksumLine(path)) failInvalid("'{}' is damaged", path);
  const std::string originals = readFile(path);

  std::vector<int> shadersByPass;
  for (const plan::Step& step : stored->plan.steps) {
    if (const auto* pass = std::get_if<plan::PassStep>(&step))
      shadersByPass.push_back(stored->plan.kernels[pass->kernel].program);
  }
  std::vector<ShaderEdit> edits;
  std::vector<bool> isVisited(contents.shaders.size());
  for (int64_t passIndex = 0; passIndex < std::ssize(shadersByPass); ++passIndex) {
    const int index = shadersByPass[passIndex];
    if (isVisited[index]) continue;
    isVisited[index] = true;
    const manifest::Shader& shader = contents.shaders[index];
    std::string original =
        originals.substr(std::min<size_t>(shader.original.offset, originals.size()), shader.original.byteCount);
    if (const int64_t line = findFirstChangedLine(shader.source, original); line > 0) {
      edits.push_back({index, contents.directory + "/" + shader.file, line, std::move(original), passIndex,
                       std::ranges::count(shadersByPass, index)});
    }
  }
  return edits;
}

Model revertShaderEdits(const Model& exported, std::span<const ShaderEdit> edits) {
  const auto contents = std::make_shared<manifest::Export>(*exported.graph().exported);
  for (const ShaderEdit& edit : edits) contents->shaders[edit.shader].source = edit.originalSource;
  return makeExportedModel(contents, exported.sourcePaths());
}

}  // namespace texelrt::exporting
