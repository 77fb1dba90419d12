#include "compiler/layout/tile_arrangement.h"

#include "compiler/layout/quad_tiling.h"

namespace texelrt::compiler {

int64_t estimateTileCount(const ir::Dims& shape, const texture::Tiling& tiling) {
  int64_t count = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    count *= divideUp(getSizeHint(shape[axis]), tiling.getTileExtent(axis));
  return count;
}

// One width for nearly all tensors keeps a quad's fetches adjacent, and lets the tensors share storage.
int64_t chooseTextureWidth(int64_t tileCount, bool isDynamic, const Target& target) {
  const target::TextureRules& rules = target.rules.textures;
  int64_t width = isDynamic ? rules.preferredWidth : rules.minWidth;
  const auto maxHeight =
      static_cast<int64_t>(target.rules.tiling.maxHeightFraction * target.capabilities.maxTextureSide);
  while (width < rules.preferredWidth && tileCount > width * maxHeight) width *= 2;
  return width;
}

void arrangeTiles(texture::Tiling& tiling, const ir::Dims& shape, uint64_t weightAxes, bool drawsEachRowGroup,
                  const Target& target) {
  const uint64_t outerAxes = weightAxes | getAxisBit(tiling.getComponentAxis());
  const auto innerAxes =
      std::ranges::stable_partition(tiling.axisOrder, [&](int axis) { return (outerAxes & getAxisBit(axis)) != 0; });
  const int64_t tileCount = estimateTileCount(shape, tiling);
  const bool isDynamic = product(shape).isDynamic();
  if (tiling.getTileSide() > 1) {
    // A quad is one block of texels wherever it lies, so it needs no row groups.
    tiling.rowGroupAxes = 0;
    tiling.width = distributeWarps(tileCount, isDynamic, target).textureWidth;
    return;
  }
  int64_t tilesPerGroup = 1;
  for (const int axis : innerAxes) tilesPerGroup *= divideUp(getSizeHint(shape[axis]), tiling.getTileExtent(axis));
  const int64_t groupCount = tileCount / tilesPerGroup;
  const int64_t maxWidth = chooseTextureWidth(tileCount, isDynamic, target);
  // The four fragments of a quad fetch fastest from adjacent texels. So a row group is one row, or an even number of
  // rows, with a width that it fills.
  const target::TextureRules& rules = target.rules.textures;
  const bool isOneRow = tilesPerGroup <= rules.maxSingleRowTiles.value_or(maxWidth) && !drawsEachRowGroup;
  const int64_t rowsPerGroup = isOneRow ? 1 : 2 * divideUp(tilesPerGroup, 2 * maxWidth);
  const bool fitsHeight = groupCount * rowsPerGroup <= target.capabilities.maxTextureSide;
  const bool fillsWidth = static_cast<double>(rowsPerGroup * maxWidth - tilesPerGroup) <=
                          target.rules.tiling.maxRowGroupPadding * static_cast<double>(tilesPerGroup);
  const int64_t minTiles = target.rules.tiling.minRowGroupTiles;
  // The width of a dynamic tensor is fitted in each run.
  const bool narrows = rules.fitsWidthToRowGroups && !fillsWidth && !isDynamic;
  const bool avoidsPadding =
      isDynamic ? rules.fitsWidthToRowGroups : fillsWidth || (narrows && tilesPerGroup >= minTiles);
  const bool hasRowGroups = drawsEachRowGroup || (fitsHeight && avoidsPadding);
  tiling.rowGroupAxes = hasRowGroups ? static_cast<int>(innerAxes.begin() - tiling.axisOrder.begin()) : 0;
  tiling.rowGroupAlignment = drawsEachRowGroup ? 2 : 1;

  tiling.width = maxWidth;
  if (narrows && hasRowGroups) tiling.width = 2 * divideUp(tilesPerGroup, 2 * rowsPerGroup);
  if (narrows && !hasRowGroups && tilesPerGroup < minTiles && groupCount <= target.capabilities.maxTextureSide)
    tiling.width = minTiles;
}

}  // namespace texelrt::compiler
