#include "compiler/schedule/schedule.h"

#include <fmt/format.h>

#include "compiler/layout/output_tiling.h"
#include "compiler/schedule/contraction.h"
#include "compiler/schedule/reduction.h"

namespace texelrt::compiler {

Schedule chooseSchedule(const Kernel& kernel, std::span<const Operand> operands, const LayoutPreference& preference,
                        const Target& target) {
  const std::optional<texture::Layout>& layout = preference.layout;
  if (kernel.findContraction() != nullptr && !layout)
    return scheduleContraction(kernel, operands, preference.positionStep, target);
  Schedule schedule{.tiling = layout ? layout->getTiling() : chooseOutputTiling(kernel, operands, preference, target)};
  if (target.hasWorkgroups()) schedule.threads = target.rules.workgroups.threads;
  if (layout && layout->getLayerGroupRows() > 0 && !layout->getRowCount().isDynamic() &&
      target.rules.textures.mergesLayerGroups) {
    const int64_t layerCount = layout->getStorageSpecs()[0].layers;
    schedule.mergesLayerGroups = kernel.reductions.empty() && layerCount <= getMaxTileTexels(kernel, target);
  }
  return kernel.reductions.empty() ? schedule : scheduleReduction(schedule, kernel, operands, !layout, target);
}

double getPassCost(const Target& target) {
  const target::MaterializationCosts& costs = target.rules.fusion.costs;
  return target.rules.textures.usesAtlas ? costs.passInAtlas : costs.pass;
}

ir::DimText describeSchedule(const Kernel& kernel, const Schedule& schedule) {
  ir::Dims arguments;
  const auto formatShape = [&](const ir::Dims& shape) {
    std::vector<std::string> texts;
    for (const ir::Dim& dim : shape) {
      texts.push_back(dim.variesBetweenRuns() ? "{}" : std::to_string(dim.value()));
      if (dim.variesBetweenRuns()) arguments.push_back(dim);
    }
    return fmt::to_string(fmt::join(texts, "x"));
  };
  std::vector<int> extents;
  for (size_t axis = 0; axis < kernel.shape.size(); ++axis) extents.push_back(schedule.tiling.getTileExtent(axis));
  std::string text = fmt::format("{} in tiles of {}", formatShape(kernel.shape), fmt::join(extents, "x"));
  if (!kernel.reductions.empty()) text += fmt::format(", over {}", formatShape(kernel.reductions[0].extents));
  if (schedule.partials * schedule.threadSlices > 1)
    text += fmt::format(" in {} slices", schedule.partials * schedule.threadSlices);
  if (schedule.tiling.getTileSide() > 1)
    text += schedule.quadSlices > 1 ? fmt::format(", quads sharing by {}", schedule.quadSlices) : ", quads";
  return {schedule.uniformWeights ? text + ", uniform weights" : text, arguments};
}

}  // namespace texelrt::compiler
