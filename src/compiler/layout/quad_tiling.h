// Layouts for small maps and matrices, in which the four lanes of a fragment quad hold four texels of channels at the
// same positions. Any shift or stride then still fetches one 2×2 block of texels, and the lanes can share a sum over
// channels.
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

/// Whether a tensor with `positionCount` positions is laid out in quads.
bool prefersQuads(int64_t positionCount, bool inputUsesQuads, const Target& target);

/// The kernel's axis along which the quad lanes of a load's source lie, or -1.
int findQuadLaneAxis(const ir::Expr& load, std::span<const Operand> operands);

/// How the fragments of a tensor in quads are spread over a GPU's processors.
struct WarpDistribution {
  int64_t textureWidth;
  int64_t warpsPerScheduler;  ///< Of the busiest one.
};
WarpDistribution distributeWarps(int64_t quadCount, bool isDynamic, const Target& target);

struct PositionTile {
  int height;
  int width;
};
/// The tile of up to `maxPositions` that covers `rows` × `columns` positions with the least work.
PositionTile choosePositionTile(int64_t rows, int64_t columns, int maxPositions, const Target& target);

/// Gives `tiling`, which has its components, quad lanes along `axis` and up to `maxTexels` texels in a tile. Returns
/// false, and changes nothing, if they do not fit.
bool addQuadLanes(texture::Tiling& tiling, const ir::Dims& shape, int axis, int maxTexels, const Target& target);

}  // namespace texelrt::compiler
