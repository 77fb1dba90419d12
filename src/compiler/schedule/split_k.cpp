#include "compiler/schedule/split_k.h"

#include <bit>

#include "compiler/layout/quad_tiling.h"
#include "compiler/layout/tile_arrangement.h"

namespace texelrt::compiler {

using ir::Expr;

namespace {

// A draw's uniform block holds only the weights of its own slice. So a slice is a contiguous range of the depth, and
// becomes an axis of the weights.
void sliceUniformWeights(Kernel& kernel, Schedule& schedule, std::vector<Operand>& operands) {
  Reduction& sum = kernel.reductions[0];
  const int depthAxis = sum.getDepthAxis();
  const ir::Dim depth = sum.extents.back() = sum.extents.back() / schedule.partials;
  const Expr slice = makeIndex(kernel.shape).back();
  const Expr indexInSlice = ir::makeIndexVariable(depthAxis, depth);
  const auto isDepth = [&](const Expr& expr) { return expr.op() == ir::Op::Index && expr->slot == depthAxis; };

  ir::Index index = sum.getRight()->args;
  ir::Dims& shape = operands[sum.getRight()->slot].shape;
  const auto axis = std::ranges::find_if(index, isDepth) - index.begin();
  index[axis] = indexInSlice;
  index.insert(index.begin() + axis, slice);
  shape[axis] = depth;
  shape.insert(shape.begin() + axis, schedule.partials);
  const Expr left = ir::Rewriter([&](const Expr& expr) { return isDepth(expr) ? slice * depth + indexInSlice : expr; })(
      sum.getLeft());
  sum.term = left * makeOperandLoad(sum.getRight()->slot, index, sum.getRight());
  schedule.slices.assign(sum.extents.size(), 1);
}

}  // namespace

void splitReduction(Schedule& schedule, const ir::Dims& extents, int64_t requestedSlices, const Target& target) {
  schedule.slices.assign(extents.size(), 1);
  int64_t sliceCount = 1;
  // Halves the longest loop for as long as `shouldSplit` accepts the total number of iterations.
  const auto splitWhile = [&](ir::Dim (*getExtent)(const ir::Dim&), const auto& shouldSplit) {
    for (;; sliceCount *= 2) {
      ir::Dims iterations;
      for (size_t axis = 0; axis < extents.size(); ++axis) {
        iterations.push_back(
            ceilDiv(getExtent(extents[axis]),
                    int64_t{schedule.unroll[axis]} * schedule.getQuadSlices(axis) * schedule.slices[axis]));
      }
      if (!shouldSplit(product(iterations))) return;
      schedule.slices[std::ranges::max_element(iterations) - iterations.begin()] *= 2;
    }
  };
  const int64_t maxIterations = target.rules.code.maxLoopIterations;
  const auto getHint = [](const ir::Dim& dim) { return ir::Dim(getSizeHint(dim)); };
  splitWhile(getHint, [&](const ir::Dim& iterations) { return iterations > 1 && sliceCount * 2 <= requestedSlices; });
  splitWhile(getHint, [&](const ir::Dim& iterations) { return iterations > maxIterations; });
  // A dynamic extent may exceed its size hint by this factor, since another number of slices is another program.
  constexpr int64_t kDynamicHeadroom = 6;
  splitWhile([](const ir::Dim& dim) { return dim; },
             [&](const ir::Dim& iterations) { return iterations > kDynamicHeadroom * maxIterations; });
  if (target.hasWorkgroups()) {
    const int64_t maxThreads = std::bit_floor<uint64_t>(
        std::min<int64_t>({target.capabilities.maxThreads, target.rules.workgroups.maxSplitKThreads,
                           target.capabilities.maxSharedBytes / kBytesPerTexel / schedule.tiling.getLayerCount()}));
    schedule.threadSlices = static_cast<int>(std::min(sliceCount, maxThreads));
    schedule.threads = static_cast<int>(std::clamp<int64_t>(std::bit_floor<unsigned>(target.rules.workgroups.threads),
                                                            schedule.threadSlices, maxThreads));
  }
  schedule.partials = static_cast<int>(sliceCount / schedule.threadSlices);
}

void makePartialKernel(Kernel& kernel, Schedule& schedule, std::vector<Operand>& operands, const Target& target) {
  texture::Tiling& tiling = schedule.tiling;
  tiling.axisOrder.insert(tiling.axisOrder.begin(), static_cast<int>(kernel.shape.size()));
  tiling.components.push_back(1);
  tiling.tile.push_back(1);
  if (!tiling.quadLanes.empty()) {
    tiling.quadLanes.push_back(1);
    const int64_t quadCount = estimateTileCount(kernel.shape, tiling) * schedule.partials;
    tiling.width = distributeWarps(quadCount, product(kernel.shape).isDynamic(), target).textureWidth;
  }
  tiling.rowGroupAxes += tiling.rowGroupAxes > 0 ? 1 : 0;
  kernel.shape.emplace_back(schedule.partials);
  kernel.body = kernel.reductions[0].result;
  kernel.combinesComponents = false;
  if (schedule.uniformWeights) sliceUniformWeights(kernel, schedule, operands);
}

Kernel makeCombiningKernel(Kernel kernel, int slot, int partials) {
  Reduction& reduction = kernel.reductions[0];
  ir::Index index = makeIndex(kernel.shape);
  index.push_back(ir::makeIndexVariable(kFirstReducedAxis, partials));
  reduction = {{partials}, reduction.combiner, makeOperandLoad(slot, index, reduction.result), reduction.result};
  return kernel;
}

}  // namespace texelrt::compiler
