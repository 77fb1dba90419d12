#include "runtime/launches.h"

namespace texelrt::runtime {
namespace {

// A draw ends at a layer group's boundary, where the bound weights change, and before it could trip the GPU's watchdog.
std::vector<plan::Launch> expandDraws(const plan::DrawGrid& grid, const std::vector<int32_t>& parameters,
                                      const ir::ExtentValues& extents, int screenTileSide) {
  const int64_t rows = extents[grid.rowCount];
  const int64_t groupRows = grid.layerGroupRows > 0 ? grid.layerGroupRows : rows;
  const int64_t blockRows = extents[grid.rowsPerBlock];
  const int64_t maxRowsPerFlush = extents[grid.maxRowsPerFlush];
  std::vector<plan::Launch> draws;
  for (int64_t y = 0; y < rows; y += draws.back().height) {
    const int64_t height = std::min({rows - y, groupRows - y % groupRows, blockRows - y % blockRows, maxRowsPerFlush});
    draws.push_back({.firstLayer = static_cast<int>(y / groupRows) * grid.layersPerGroup,
                     .y = static_cast<int>(y % groupRows),
                     .width = static_cast<int>(extents[grid.width]),
                     .height = static_cast<int>(height),
                     .blockOffset = y / blockRows * grid.blockBytes,
                     .parameters = parameters});
    if (grid.layerGroupRows > 0) draws.back().parameters[0] = static_cast<int32_t>(y - y % groupRows);
  }
  // Consecutive small draws in one screen tile would serialize on one shader core, so interleave the screen tiles.
  if (2 * blockRows <= screenTileSide) {
    std::ranges::stable_sort(
        draws, {}, [&](const plan::Launch& draw) { return std::pair(draw.firstLayer, draw.y % screenTileSide); });
  }
  int64_t unflushedRows = 0;
  for (plan::Launch& draw : draws) {
    unflushedRows += draw.height;
    draw.flushAfter = unflushedRows >= maxRowsPerFlush;
    if (draw.flushAfter) unflushedRows = 0;
  }
  return draws;
}

std::vector<plan::Launch> expandDispatches(const plan::DispatchGrid& grid, std::vector<int32_t> parameters, size_t part,
                                           const ir::ExtentValues& extents) {
  const int64_t groupCount = extents[grid.groupCount];
  const int64_t maxGroups = extents[grid.maxGroupsPerDispatch];
  if (grid.partTexels > 0) parameters[1] = static_cast<int32_t>(part * grid.partTexels);
  std::vector<plan::Launch> dispatches;
  for (int64_t first = 0; first < groupCount; first += maxGroups) {
    parameters[0] = static_cast<int32_t>(first);
    dispatches.push_back({.width = static_cast<int>(std::min(maxGroups, groupCount - first)),
                          .parameters = parameters,
                          .flushAfter = groupCount > maxGroups});
  }
  return dispatches;
}

}  // namespace

std::vector<plan::Launch> expandLaunches(const plan::Kernel& kernel, size_t part, const ir::ExtentValues& extents,
                                         int screenTileSide) {
  std::vector<int32_t> parameters;
  for (const ir::Extent& parameter : kernel.parameters) parameters.push_back(static_cast<int32_t>(extents[parameter]));
  if (const auto* draws = std::get_if<plan::DrawGrid>(&kernel.grid))
    return expandDraws(*draws, parameters, extents, screenTileSide);
  return expandDispatches(std::get<plan::DispatchGrid>(kernel.grid), std::move(parameters), part, extents);
}

}  // namespace texelrt::runtime
