// Generates a fragment shader and its draws. A fragment computes one thread tile and writes each of its texels to a
// render target.
#include "compiler/codegen/half_products.h"
#include "compiler/codegen/tile_emitter.h"
#include "shader/components.h"
#include "shader/quad.h"

namespace texelrt::compiler {

using ir::Expr;
using shader::Builder;
using shader::Builtin;

namespace {

ir::Index emitTileIndex(Builder& builder, const texture::Layout& output, const Expr& layerGroupStart) {
  const int side = output.getTiling().getTileSide();
  const ir::Dim& width = output.getTilesPerRow();
  const Expr x = Builder::getBuiltin(Builtin::FragmentX, output.getWidth()) / side;
  const Expr y = (Builder::getBuiltin(Builtin::FragmentY, kMaxTensorElements) + layerGroupStart) / side;
  const ir::Dim rowGroupRows = output.getTileRowsPerRowGroup();
  const bool hasRowGroups = !output.getRowGroupCount().is(1);
  const Expr rowGroup = builder.declareIndex("rowGroup", y / rowGroupRows, output.getRowGroupCount());
  const Expr tile =
      builder.declareIndex("tile", (hasRowGroups ? y % rowGroupRows : y) * width + x, output.getTilesPerRowGroup());
  return output.unflattenTile(rowGroup, tile);
}

// Split-K within a quad: each lane reduces its slice for the texels of all lanes, and a reduce-scatter returns its own
// totals.
std::vector<Expr> reduceInQuad(TileEmitter& emitter, shader::Quad& quad, const ScheduledKernel& scheduled,
                               const ir::Index& tile, const Expr& slice, const Target& target) {
  const Reduction& reduction = scheduled.kernel.reductions[0];
  const int quadSlices = scheduled.schedule.quadSlices;
  const bool lanesDiffer = std::ranges::max(scheduled.output.getTiling().quadLanes) > 1;
  const int layerCount = scheduled.output.getTiling().getLayerCount();
  const int laneCount = lanesDiffer ? quadSlices : 1;
  // By layer, consecutive multiply-adds share their left operand, which saves register reads. By lane, they share their
  // weights, which saves registers.
  const bool ordersByLane = target.rules.code.maxTileRegisters.has_value();
  const auto getTermIndex = [&](int i) { return ordersByLane ? i % laneCount * layerCount + i / laneCount : i; };
  std::vector<TexelIndex> texels(static_cast<size_t>(layerCount) * laneCount);
  for (int i = 0; i < std::ssize(texels); ++i)
    texels[getTermIndex(i)] =
        getTexelIndex(scheduled.output, tile, i / laneCount, quad.getGroupStart(quadSlices) + i % laneCount);
  const std::vector<Expr> sums = emitter.emitReduction(reduction, texels, slice, quad.getIndexInGroup(quadSlices));
  std::vector<Expr> sumsByLayer;
  for (int i = 0; i < std::ssize(sums); ++i) sumsByLayer.push_back(sums[getTermIndex(i)]);
  return quad.combine(std::move(sumsByLayer), reduction.combiner, quadSlices, lanesDiffer);
}

plan::DrawGrid describeDraws(const ScheduledKernel& scheduled, const Target& target, ir::ShapeProgramBuilder& extents) {
  const texture::Layout& output = scheduled.output;
  const Schedule& schedule = scheduled.schedule;
  const ir::Dim rows = schedule.mergesLayerGroups ? ir::Dim(output.getLayerGroupRows()) : output.getRowCount();
  ir::Dim operationsPerRow = scheduled.kernel.countOperations() / rows + 1;
  for (const int slices : schedule.slices) operationsPerRow = ceilDiv(operationsPerRow, slices);
  plan::DrawGrid grid{
      .width = extents.addExtent(output.getWidth()),
      .rowCount = extents.addExtent(rows),
      .layerGroupRows = schedule.mergesLayerGroups ? 0 : output.getLayerGroupRows(),
      .layersPerGroup = output.getTiling().getLayerCount(),
      .rowsPerBlock = extents.addExtent(schedule.uniformWeights ? rows / output.getRowGroupCount() : rows),
      .maxRowsPerFlush = extents.addExtent(maxDim(target.rules.maxOperationsPerFlush / operationsPerRow / 2, 1) * 2)};
  for (const texture::Layout& operand : scheduled.operands) {
    if (operand.getKind() == texture::StorageKind::UniformBlock)
      grid.blockBytes = operand.getStorageSpecs()[0].getByteCount() / operand.getRowGroupCount().value();
  }
  return grid;
}

void emitTile(TileEmitter& emitter, const ScheduledKernel& scheduled, const Expr& layerGroupStart, int firstTarget,
              const Target& target) {
  const ir::Index tile = emitTileIndex(emitter.getBuilder(), scheduled.output, layerGroupStart);
  const Kernel& kernel = scheduled.kernel;
  std::optional<shader::Quad> quad;
  if (scheduled.output.getTiling().getTileSide() > 1) quad.emplace(emitter.getBuilder());
  const Expr quadLane = quad ? quad->getLane() : 0;
  std::vector<TexelIndex> texels = emitter.getTexelIndices(tile, quadLane);
  const Expr slice = scheduled.schedule.partials > 1 ? tile.back() : 0;
  for (const Reduction& reduction : kernel.reductions) {
    const std::vector<Expr> results = quad ? reduceInQuad(emitter, *quad, scheduled, tile, slice, target)
                                           : emitter.emitReduction(reduction, texels, slice);
    if (scheduled.schedule.prefetches && !findLoads(kernel.body).empty()) {
      // The driver would hoist the epilogue's fetches above the loop, which needs their registers. A false dependency
      // on the loop's result prevents that.
      const Expr zero = bitcast(shader::getComponent(results[0], 0), DataType::Int32) &
                        cast(Builder::makeOpaqueUniform(0), DataType::Int32);
      const Expr start = layerGroupStart + emitter.getBuilder().declareIndex("zero", zero, 2);
      texels = emitter.getTexelIndices(emitTileIndex(emitter.getBuilder(), scheduled.output, start), quadLane);
    }
    for (size_t i = 0; i < texels.size(); ++i) emitter.getVectorizer().bindResult(reduction, texels[i], results[i]);
  }
  for (size_t i = 0; i < texels.size(); ++i)
    emitter.getBuilder().emitStore(firstTarget + static_cast<int>(i), emitter.computeStoredValue(texels[i]));
}

}  // namespace

GeneratedShader generateFragment(const ScheduledKernel& scheduled, const Target& target,
                                 ir::ShapeProgramBuilder& extents) {
  const texture::Layout& output = scheduled.output;
  const int layers = output.getTiling().getLayerCount();
  const int targets =
      scheduled.schedule.mergesLayerGroups ? static_cast<int>(output.getStorageSpecs()[0].layers) : layers;
  TileEmitter emitter(scheduled,
                      {.interface = {.stage = shader::Stage::Fragment, .targets = targets},
                       .sampleTextures = target.rules.textures.samplesTextures,
                       .hasAtlasOffsets = target.rules.textures.usesAtlas,
                       .halfInputs = findHalfProductOperands(scheduled, target)},
                      target);
  if (scheduled.schedule.mergesLayerGroups) {
    for (int layerGroup = 0; layerGroup < targets / layers; ++layerGroup)
      emitTile(emitter, scheduled, layerGroup * output.getLayerGroupRows(), layerGroup * layers, target);
  } else {
    const bool hasRowOffset = output.getLayerGroupRows() > 0 || scheduled.historySlice;
    emitTile(emitter, scheduled, hasRowOffset ? emitter.getBuilder().addLaunchParameter() : 0, 0, target);
  }
  shader::BuiltShader built = std::move(emitter.getBuilder()).finish(target.workarounds, target.rules);
  return {std::move(built.shader), describeDraws(scheduled, target, extents), std::move(built.parameters)};
}

}  // namespace texelrt::compiler
