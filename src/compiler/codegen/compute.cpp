// Generates a compute shader. A workgroup computes several thread tiles. With split-K, the threads that share a tile
// each reduce one slice and combine their results in workgroup memory. They then divide the tile's texels, or those of
// its whole row, among themselves for the epilogue.
#include "compiler/codegen/dispatch.h"
#include "compiler/codegen/tile_emitter.h"
#include "shader/components.h"

namespace texelrt::compiler {

using ir::Dim;
using ir::Expr;
using shader::Builder;

namespace {

class ComputeGenerator {
 public:
  ComputeGenerator(const ScheduledKernel& scheduled, const Target& target)
      : scheduled_(scheduled),
        target_(target),
        output_(scheduled.output),
        emitter_(scheduled, {.interface = {.stage = shader::Stage::Compute, .threads = scheduled.schedule.threads}},
                 target),
        builder_(emitter_.getBuilder()),
        slices_(scheduled.schedule.threadSlices),
        tilesPerGroup_(scheduled.schedule.threads / slices_) {}

  GeneratedShader generate(ir::ShapeProgramBuilder& extents) {
    const Kernel& kernel = scheduled_.kernel;
    const std::vector<int>& order = output_.getTiling().axisOrder;
    ir::Dims counts;
    for (const int axis : order) counts.push_back(axis == kernel.rowAxis ? Dim(1) : output_.getTileCounts()[axis]);
    const Dim tileCount = product(counts);
    const std::optional<HistorySlice>& historySlice = scheduled_.historySlice;
    const texture::Layout& destination = historySlice ? historySlice->history : output_;
    Dispatch dispatch(builder_, destination, ceilDiv(tileCount, tilesPerGroup_));
    const Expr thread = Builder::getBuiltin(shader::Builtin::Thread, scheduled_.schedule.threads);
    slice_ = thread / tilesPerGroup_;
    tileInGroup_ = thread % tilesPerGroup_;
    const Expr tileIndex = dispatch.getGroupIndex() * tilesPerGroup_ + tileInGroup_;
    // Out-of-range threads recompute the last tile, since every thread must reach the barriers.
    const ir::Index ordered =
        unflatten(builder_.declareIndex("tile", minimum(tileIndex, tileCount - 1), tileCount), counts);
    ir::Index tile(order.size());
    for (size_t i = 0; i < order.size(); ++i) tile[order[i]] = ordered[i];

    const std::vector<TexelIndex> texels = emitter_.getTexelIndices(tile);
    const Expr slice = (scheduled_.schedule.partials > 1 ? tile.back() * slices_ : Expr(0)) + slice_;
    const bool distributesTexels = slices_ > 1 && texels.size() > 1;
    for (const Reduction& reduction : kernel.reductions) {
      const std::vector<Expr> results = emitter_.emitReduction(reduction, texels, slice);
      if (slices_ > 1) reduceInWorkgroup(reduction, results);
      for (size_t i = 0; i < texels.size() && !distributesTexels; ++i) {
        emitter_.getVectorizer().bindResult(reduction, texels[i],
                                            slices_ > 1 ? emitCombinedResult(reduction, i) : results[i]);
      }
    }

    const auto storeTexel = [&](ir::Index threadTile, const Expr& layer, const TexelIndex& texel) {
      if (historySlice) threadTile.insert(threadTile.begin(), historySlice->index);
      dispatch.emitStore(destination.getBufferAddress(threadTile, layer), emitter_.computeStoredValue(texel));
    };
    builder_.emitIf(tileIndex < tileCount, [&] {
      if (kernel.rowAxis >= 0) {
        distributeWork(output_.getTileCounts()[kernel.rowAxis], [&](const Expr& position) {
          tile[kernel.rowAxis] = position;
          storeTexel(tile, 0, getTexelIndex(output_, tile, 0));
        });
      } else if (slices_ > 1) {
        distributeWork(texels.size(), [&](const Expr& layer) {
          const TexelIndex texel = getTexelIndex(output_, tile, layer);
          if (distributesTexels)
            emitter_.getVectorizer().bindResult(kernel.reductions[0], texel,
                                                emitCombinedResult(kernel.reductions[0], layer));
          storeTexel(tile, layer, texel);
        });
      } else {
        for (size_t layer = 0; layer < texels.size(); ++layer) storeTexel(tile, layer, texels[layer]);
      }
    });
    return std::move(dispatch).finish(kernel.countOperations() / scheduled_.schedule.partials, target_, extents);
  }

 private:
  Expr getSharedAddress(const Expr& layer, const Expr& slice) const {
    return (layer * slices_ + slice) * tilesPerGroup_ + tileInGroup_;
  }

  Expr combineSlices(const Reduction& reduction, const Expr& layer, const Expr& first, int count, int stride) const {
    Expr total = builder_.loadShared(sharedArray_, getSharedAddress(layer, first));
    for (int i = 1; i < count; ++i)
      total = shader::combineTexels(reduction.combiner, total,
                                    builder_.loadShared(sharedArray_, getSharedAddress(layer, first + i * stride)));
    return total;
  }

  void reduceInWorkgroup(const Reduction& reduction, const std::vector<Expr>& results) {
    const int layers = static_cast<int>(results.size());
    sharedArray_ = builder_.declareSharedArray("partials", results[0].type(), 4, layers * scheduled_.schedule.threads);
    for (int layer = 0; layer < layers; ++layer)
      builder_.storeShared(sharedArray_, getSharedAddress(layer, slice_), results[layer]);
    builder_.emitBarrier();
    // A barrier costs more than a few loads, so the reduction tree stops at `maxFanIn` slices, which each thread sums.
    const int maxFanIn = target_.rules.workgroups.combineFanIn;
    for (remainingSlices_ = slices_; remainingSlices_ > maxFanIn;) {
      const int fanIn = std::min(maxFanIn, remainingSlices_ / 4);
      remainingSlices_ /= fanIn;
      distributeWork(layers * remainingSlices_, [&](const Expr& workItem) {
        const Expr layer = workItem / remainingSlices_;
        const Expr first = workItem % remainingSlices_;
        builder_.storeShared(sharedArray_, getSharedAddress(layer, first),
                             combineSlices(reduction, layer, first, fanIn, remainingSlices_));
      });
      builder_.emitBarrier();
    }
  }

  Expr emitCombinedResult(const Reduction& reduction, const Expr& layer) {
    return builder_.declareConstant("combined", combineSlices(reduction, layer, 0, remainingSlices_, 1));
  }

  /// Distributes `count` work items round-robin among the threads that share a tile.
  void distributeWork(Dim count, const std::function<void(const Expr&)>& emitItem) {
    if (!count.isDynamic() && count <= slices_)
      return builder_.emitIf(slice_ < count, [&] { emitItem(builder_.declareIndex("workItem", slice_, count)); });
    const Expr tripCount =
        count.isMultipleOf(slices_) ? Expr(count / slices_) : (Expr(count + (slices_ - 1)) - slice_) / slices_;
    builder_.emitLoop("iteration", tripCount, ceilDiv(count, slices_), [&](const Expr& iteration) {
      emitItem(builder_.declareIndex("workItem", iteration * slices_ + slice_, count));
    });
  }

  const ScheduledKernel& scheduled_;
  const Target& target_;
  const texture::Layout& output_;
  TileEmitter emitter_;
  Builder& builder_;
  int slices_;
  int tilesPerGroup_;
  Expr slice_;
  Expr tileInGroup_;  ///< The index of this thread's tile within the workgroup.
  int sharedArray_ = 0;
  int remainingSlices_ = 0;
};

}  // namespace

GeneratedShader generateCompute(const ScheduledKernel& scheduled, const Target& target,
                                ir::ShapeProgramBuilder& extents) {
  return ComputeGenerator(scheduled, target).generate(extents);
}

}  // namespace texelrt::compiler
