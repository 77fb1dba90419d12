#include "compiler/schedule/winograd.h"

#include "compiler/layout/quad_tiling.h"

namespace texelrt::compiler {
namespace {

// F(4×4, 3×3) transforms each tile to 6×6 values.
constexpr int kTileSide = 4;
constexpr int kFilterSide = 3;
constexpr int kTransformSide = kTileSide + kFilterSide - 1;
constexpr int kTransformSize = kTransformSide * kTransformSide;

double estimateDirectCost(const ops::ConvSize& size, const target::WinogradCosts& costs, const Target& target) {
  const double multiplyAddCost = size.positions >= costs.largePositions        ? costs.directOnLargeMap
                                 : prefersQuads(size.positions, false, target) ? costs.directInQuads
                                 : size.positions >= costs.mediumPositions     ? costs.directOnMediumMap
                                                                               : costs.directOnSmallMap;
  return multiplyAddCost * static_cast<double>(kFilterSide * kFilterSide * size.inputs * size.outputs * size.positions);
}

double estimateWinogradCost(const ops::ConvSize& size, bool usesQuads, const target::WinogradCosts& costs,
                            const Target& target) {
  const double multiplyAddCost =
      size.tiles >= costs.largeTiles ? costs.productOnLargeMap
      : !usesQuads                   ? costs.productOnSmallMap
      : size.tiles > target.rules.winograd.maxTinyMapTiles
          ? costs.productInQuads + costs.productInQuadsSetup / static_cast<double>(size.inputs)
          : costs.productOnTinyMap;
  const int tileWidth = target.rules.tiling.defaultPositions;
  const int64_t multiplyAdds =
      kTransformSize * size.inputs * size.outputs * divideUp(size.tiles, tileWidth) * tileWidth;
  const target::MaterializationCosts& texel = target.rules.fusion.costs;
  const double transformCost =
      (texel.write + (usesQuads ? costs.transformFetchesInQuads : 0) * texel.fetch) / kComponentsPerTexel;
  return multiplyAddCost * static_cast<double>(multiplyAdds) +
         transformCost * static_cast<double>(kTransformSize * size.tiles * (size.inputs + size.outputs)) +
         costs.extraPasses * getPassCost(target);
}

// It spreads a NaN, or the rounding error of a huge value, over a whole tile, so it needs fastMath. It would also
// amplify the rounding of float16 storage.
bool prefersWinograd(const ops::ConvSize& size, bool usesQuads, const Target& target) {
  const std::optional<target::WinogradCosts>& costs = target.rules.winogradCosts;
  if (!costs || !target.fastMath || target.fp16 || target.rules.code.maxTileTexels < kTransformSide) return false;
  return kTransformSize * size.inputs * size.outputs <= costs->maxWeights &&
         estimateWinogradCost(size, usesQuads, *costs, target) < estimateDirectCost(size, *costs, target);
}

}  // namespace

std::optional<ops::WinogradConfig> chooseWinograd(const ops::ConvSize& size, const Target& target) {
  // The transformed tensors are 2¼ times as large as the layer's own. Strips bound their memory.
  const target::WinogradRules& rules = target.rules.winograd;
  const bool isSmall = kTransformSize * size.tiles * (size.inputs + size.outputs) <=
                       std::max(rules.maxUnsplitElements, kTransformSize * size.inputs * size.outputs);
  const int strips = isSmall ? 1 : rules.stripCount;
  const ops::ConvSize strip{size.inputs, size.outputs, size.positions / strips, divideUp(size.tiles, strips)};
  const bool usesQuads = prefersQuads(strip.tiles, false, target);
  if (target.overrides.winograd.value_or(prefersWinograd(strip, usesQuads, target)) == 0) return std::nullopt;
  // With very few tiles the time goes into loading weights, of which a tile of two rows has two thirds.
  return ops::WinogradConfig{.tileRows = usesQuads && size.tiles <= rules.maxTinyMapTiles ? kTileSide / 2 : kTileSide,
                             .strips = strips,
                             .tilesPerInvocation = usesQuads ? 1 : rules.tilesPerInvocation};
}

}  // namespace texelrt::compiler
