// Finds the edit of an export's shader files that changes its outputs.
#include <fmt/format.h>

#include "compare/comparison_context.h"
#include "export/edits.h"

namespace texelrt::parity {
namespace {

/// The passes of `shaders` that compute any of `nodes`.
SideShaders selectPasses(SideShaders shaders, const std::vector<std::string>& nodes) {
  std::erase_if(shaders.passes, [&](const PassReport& pass) {
    return std::ranges::find_first_of(pass.nodes, nodes) == pass.nodes.end();
  });
  return shaders;
}

}  // namespace

std::optional<Diagnosis> diagnoseEditedExport(const ComparisonContext& context, size_t sideIndex, const Inputs& inputs,
                                              const std::vector<SideShaders>& shaders) {
  const Side& side = context.getSides()[sideIndex];
  const Model& exported = side.exported.value();
  const std::vector<exporting::ShaderEdit> edits = exporting::listShaderEdits(exported, inputs);
  if (edits.empty()) return std::nullopt;
  const auto runWithEdits = [&](size_t count) {
    return Session(exporting::revertShaderEdits(exported, std::span(edits).subspan(count)), side.device, side.options)
        .run(inputs);
  };
  const std::vector<Tensor> expected = runWithEdits(0);
  // One edit may undo another, so the search is linear.
  for (size_t count = 1; count <= edits.size(); ++count) {
    const exporting::ShaderEdit& edit = edits[count - 1];
    context.reportProgress("running with the edit of " + edit.path);
    const std::vector<Tensor> outputs = runWithEdits(count);
    for (size_t index = 0; index < outputs.size(); ++index) {
      TensorComparison tensor =
          measureTensor(outputs[index], expected[index], context.getTolerance(), AtolScale::Absolute);
      if (tensor.difference.match) continue;

      const PassReport& pass = std::ranges::find(shaders, sideIndex, &SideShaders::side)->passes.at(edit.passIndex);
      tensor.name = exported.outputs()[index].name;
      tensor.side = sideIndex;
      tensor.node = pass.nodes.empty() ? pass.kind : pass.nodes.front();
      tensor.opType = pass.kind + " pass";
      Finding finding{.cause = Cause::Fault,
                      .tensor = tensor,
                      .nodes = pass.nodes,
                      .blamed = {side.label},
                      .model = exported,
                      .inputs = inputs,
                      .expected = expected[index],
                      .shaderPath = edit.path};
      finding.explanation = fmt::format(
          "pass {} ({}) is the first that diverges, since its shader was edited at {}:{}{}; output '{}' then differs "
          "({})",
          edit.passIndex, fmt::join(pass.nodes, " + "), edit.path, edit.firstChangedLine,
          edit.passCount > 1 ? fmt::format(", which {} passes share", edit.passCount) : "", tensor.name,
          tensor.difference.description);
      finding.shaders = {{sideIndex, {pass}, "as exported"}, {sideIndex, {pass}, "edited"}};
      finding.shaders[0].passes[0].source = edit.originalSource;
      for (const SideShaders& other : shaders) {
        if (other.side != sideIndex) finding.shaders.push_back(selectPasses(other, pass.nodes));
      }
      return Diagnosis{std::move(finding), computeHeatMap(tensor, outputs[index], expected[index])};
    }
  }
  return std::nullopt;
}

}  // namespace texelrt::parity
