#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

Value lowerGather(Context& c) {
  const Value x = c.getInput(0);
  const int axis = normalizeAxis(c.readInt("axis", 0), x.rank());
  return gatherAlong(c.graph, x, axis, normalizeIndices(c.graph, c.getInput(1), x.dim(axis)));
}

Value lowerGatherElements(Context& c) {
  const Value x = c.getInput(0);
  const int axis = normalizeAxis(c.readInt("axis", 0), x.rank());
  const Value indices = normalizeIndices(c.graph, requireRank(c.getInput(1), x.rank(), "indices"), x.dim(axis));
  for (int other = 0; other < x.rank(); ++other) {
    if (other == axis || indices.dim(other) <= x.dim(other)) continue;
    failInvalid("indices of shape {} exceed data of shape {} on axis {}", ir::toString(indices.shape()),
                ir::toString(x.shape()), other);
  }
  return c.graph.map(indices.shape(),
                     [&](const Index& index) { return x.at(replaceAt(index, axis, indices.at(index))); });
}

Value lowerGatherND(Context& c) {
  const Value x = c.getInput(0);
  const Value indices = requireMinRank(c.getInput(1), 1, "indices");
  const int lastAxis = indices.rank() - 1;
  const int64_t batchDims = c.readInt("batch_dims", 0);
  const int64_t indexDepth = indices.dim(lastAxis);
  if (batchDims < 0 || batchDims > lastAxis || batchDims + indexDepth > x.rank() ||
      sliceList(x.shape(), 0, batchDims) != sliceList(indices.shape(), 0, batchDims)) {
    failInvalid("indices of shape {} with batch_dims {} do not match data of shape {}", ir::toString(indices.shape()),
                batchDims, ir::toString(x.shape()));
  }
  Values coordinates;
  for (int64_t i = 0; i < indexDepth; ++i) {
    coordinates.push_back(normalizeIndices(c.graph, take(c.graph, indices, lastAxis, i), x.shape()[batchDims + i]));
  }
  return c.graph.map(joinLists(sliceList(indices.shape(), 0, lastAxis), sliceList(x.shape(), batchDims + indexDepth)),
                     [&](const Index& index) {
                       Index source = sliceList(index, 0, batchDims);
                       for (const Value coordinate : coordinates)
                         source.push_back(coordinate.at(sliceList(index, 0, lastAxis)));
                       return x.at(joinLists(source, sliceList(index, lastAxis)));
                     });
}

}  // namespace

Family getGatherFamily() {
  static constexpr Operator kOperators[] = {
      {"Gather", 1, 2, "axis", lowerGather},
      {"GatherElements", 11, 2, "axis", lowerGatherElements},
      {"GatherND", 11, 2, "batch_dims", lowerGatherND},
  };
  return {"Gathering", kOperators};
}

}  // namespace texelrt::ops
