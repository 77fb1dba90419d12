#include "compiler/layout/quad_tiling.h"

#include "compiler/layout/tile_arrangement.h"

namespace texelrt::compiler {

bool prefersQuads(int64_t positionCount, bool inputUsesQuads, const Target& target) {
  const target::QuadRules& rules = target.rules.quads;
  if (rules.maxAccumulators == 0) return false;
  const int64_t perWarp = target.rules.smallMapPositions;
  const bool fillsWarps = positionCount > perWarp &&
                          100 * positionCount > rules.minWarpFillPercent * perWarp * divideUp(positionCount, perWarp);
  const int64_t maxPositions =
      target.overrides.quadPositions.value_or(fillsWarps && !inputUsesQuads ? 0 : rules.maxPositions);
  return positionCount <= (inputUsesQuads ? rules.stickyFactor : 1) * maxPositions;
}

int findQuadLaneAxis(const ir::Expr& load, std::span<const Operand> operands) {
  const std::optional<texture::Layout>& layout = operands[load->slot].layout;
  if (!layout) return -1;
  const std::vector<int>& quadLanes = layout->getTiling().quadLanes;
  const auto found = std::ranges::find(quadLanes, 4);
  return found == quadLanes.end() ? -1 : findUnitStrideAxis(load.arg(found - quadLanes.begin()));
}

// A full screen tile gives each scheduler of one processor two warps. Where that would leave processors idle, half of
// each screen tile stays empty.
WarpDistribution distributeWarps(int64_t quadCount, bool isDynamic, const Target& target) {
  const int64_t width = chooseTextureWidth(kLanesPerQuad * quadCount, isDynamic, target) / 2 * 2;
  const std::optional<target::LatencyCosts>& costs = target.rules.latencyCosts;
  if (!costs) return {width, 1};
  const int64_t warps = divideUp(kLanesPerQuad * quadCount, costs->laneCount);
  const bool isHalfFilled = width == target.rules.textures.screenTileSide && warps <= costs->maxHalfFilledWarps;
  return isHalfFilled ? WarpDistribution{width / 2, warps} : WarpDistribution{width, warps + warps % 2};
}

PositionTile choosePositionTile(int64_t rows, int64_t columns, int maxPositions, const Target& target) {
  const target::QuadRules& rules = target.rules.quads;
  PositionTile best{1, 1};
  double minWork = std::numeric_limits<double>::max();
  for (int width = static_cast<int>(std::min<int64_t>(columns, maxPositions)); width > 0; --width) {
    const int64_t tileRows = divideUp(rows, maxPositions / width);
    const int height = static_cast<int>(divideUp(rows, tileRows));
    // A tile costs its positions and a fixed part for its weights.
    const double work = static_cast<double>(tileRows * divideUp(columns, width)) *
                        (height * width + rules.weightCostInTiles * maxPositions) *
                        (height > 1 && columns >= maxPositions ? rules.multipleRowsPenalty : 1);
    if (work < minWork) std::tie(minWork, best) = std::pair(work, PositionTile{height, width});
  }
  return best;
}

bool addQuadLanes(texture::Tiling& tiling, const ir::Dims& shape, int axis, int maxTexels, const Target& target) {
  const int texelsPerLane = 4 / tiling.components[axis];
  if (getSizeHint(shape[axis]) < target.rules.quads.minExtent || tiling.tile[axis] > 1 ||
      tiling.getLayerCount() * texelsPerLane > maxTexels)
    return false;
  tiling.quadLanes.assign(shape.size(), 1);
  tiling.quadLanes[axis] = 4;
  tiling.tile[axis] = texelsPerLane;
  // The tile extends along the last two other axes that are longer than a texel.
  std::vector<std::pair<int*, int64_t>> positionAxes;
  int unusedTile = 1;
  for (int other = static_cast<int>(shape.size()) - 1; other >= 0; --other) {
    const int64_t texels = divideUp(getSizeHint(shape[other]), tiling.components[other]);
    if (other != axis && tiling.tile[other] == 1 && texels > 1) positionAxes.emplace_back(&tiling.tile[other], texels);
  }
  positionAxes.resize(2, {&unusedTile, 1});
  const PositionTile tile =
      choosePositionTile(positionAxes[1].second, positionAxes[0].second, maxTexels / tiling.getLayerCount(), target);
  *positionAxes[0].first = tile.width;
  *positionAxes[1].first = tile.height;
  return true;
}

}  // namespace texelrt::compiler
