#include "compiler/layout/history_layout.h"

#include "base/fail.h"
#include "compiler/layout/tile_arrangement.h"

namespace texelrt::compiler {

using texture::Layout;
using texture::Tiling;

Layout makeStateLayout(const ir::Dims& shape, DataType type, const Target& target) {
  int componentAxis = static_cast<int>(shape.size()) - 1;
  while (componentAxis > 0 && shape[componentAxis].is(1)) --componentAxis;
  Tiling tiling = Tiling::makeRowMajor(componentAxis, shape.size());
  tiling.width = chooseTextureWidth(estimateTileCount(shape, tiling), product(shape).isDynamic(), target);
  return {shape, tiling, texture::getWorkingStorageKind(target.capabilities),
          texture::chooseFormat(type, false, true, target.capabilities), target.capabilities};
}

Layout makeHistoryLayout(const Layout& slice, ir::Dim sliceCount, const Target& target) {
  if (slice.getLayerGroupRows() > 0)
    failUnsupported("a scan output of shape {} per iteration does not fit one texture layer",
                    toString(slice.getShape()));
  Tiling tiling = slice.getTiling();
  for (int& axis : tiling.axisOrder) ++axis;
  tiling.axisOrder.insert(tiling.axisOrder.begin(), 0);
  tiling.components.insert(tiling.components.begin(), 1);
  tiling.tile.insert(tiling.tile.begin(), 1);
  if (!tiling.quadLanes.empty()) tiling.quadLanes.insert(tiling.quadLanes.begin(), 1);
  if (tiling.rowGroupAxes++ == 0) tiling.rowGroupAlignment = 1;
  tiling.width = slice.getWidth().getSizeHint();
  tiling.hasFixedWidth = true;
  ir::Dims shape = slice.getShape();
  shape.insert(shape.begin(), sliceCount);
  return {shape, tiling, slice.getKind(), slice.getFormat(), target.capabilities};
}

Layout makeSliceLayout(const Layout& slice, const Layout& history, const Target& target) {
  Tiling tiling = slice.getTiling();
  tiling.width = history.getTiling().width;
  tiling.hasFixedWidth = true;
  return {slice.getShape(), tiling, slice.getKind(), slice.getFormat(), target.capabilities};
}

}  // namespace texelrt::compiler
