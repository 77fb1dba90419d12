// Where a tensor's thread tiles lie in its texture: their order, their row groups and the texture's width.
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

/// The number of thread tiles, by size hints.
int64_t estimateTileCount(const ir::Dims& shape, const texture::Tiling& tiling);

/// For a tensor of about `tileCount` tiles, which may grow if it is dynamic.
int64_t chooseTextureWidth(int64_t tileCount, bool isDynamic, const Target& target);

/// Makes row groups of the component axis and of the axes in the mask `weightAxes`, and sets the texture's width.
void arrangeTiles(texture::Tiling& tiling, const ir::Dims& shape, uint64_t weightAxes, bool drawsEachRowGroup,
                  const Target& target);

}  // namespace texelrt::compiler
