// A kernel's launches for any value of the dynamic dimensions. runtime/launches.h expands them.
#pragma once

#include <variant>

#include "ir/shape_program.h"

namespace texelrt::plan {

/// Draws that cover `width` × `rowCount` fragments.
struct DrawGrid {
  ir::Extent width;
  ir::Extent rowCount;
  /// If not zero, the rows continue `layersPerGroup` layers further after so many, and parameter 0 is the first row of
  /// a draw's layer group.
  int64_t layerGroupRows = 0;
  int layersPerGroup = 1;
  /// After so many rows, the uniform block's range advances by `blockBytes`.
  ir::Extent rowsPerBlock;
  int64_t blockBytes = 0;
  ir::Extent maxRowsPerFlush;  ///< Even, so that no draw splits a quad.
};

/// Dispatches of `groupCount` workgroups in all. Parameter 0 is a dispatch's first workgroup.
struct DispatchGrid {
  ir::Extent groupCount;
  ir::Extent maxGroupsPerDispatch;
  /// If not zero, the grid runs once for each part of the output, and parameter 1 is that part's first texel.
  int64_t partTexels = 0;
};

using LaunchGrid = std::variant<DrawGrid, DispatchGrid>;

}  // namespace texelrt::plan
