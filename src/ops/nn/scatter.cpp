// A shader cannot write to a computed address, so each output element searches for its updates: linearly if there are
// few, and otherwise by binary search after a sort.
#include "ops/nn/scatter.h"

#include "ops/nn/families.h"
#include "ops/nn/sort.h"

namespace texelrt::ops {
namespace {

constexpr int64_t kMaxLinearSearchUpdates = 128;

// Each of these returns, for every element of `shape`, the index of the last update that targets it, or -1.

Value findLastUpdatesOnHost(Graph& graph, Value targets, const Dims& shape) {
  return graph.host({targets}, DataType::Int64, shape, {ir::HostKernel::LastOccurrences}, {-1, targets.dim(-1) - 1});
}

Value findLastUpdatesLinearly(Graph& graph, Value targets, const Dims& shape) {
  const int axis = targets.rank() - 1;
  return graph.reduce(shape, {targets.dim(axis)}, Combiner::Max, [&](const Index& i, const Index& k) {
    return select(equal(targets.at(replaceAt(i, axis, k[0])), i[axis]), k[0], -1);
  });
}

Value findLastUpdatesInSorted(Graph& graph, Value targets, const Dims& shape) {
  const int axis = targets.rank() - 1;
  return graph.map(shape, [&](const Index& i) {
    const auto getTarget = [&](const Expr& updateIndex) { return targets.at(replaceAt(i, axis, updateIndex)); };
    const Expr found = searchLastTrue(0, targets.dim(axis) - 1, targets.dim(axis),
                                      [&](const Expr& updateIndex) { return getTarget(updateIndex) <= i[axis]; });
    return select(equal(getTarget(found), i[axis]), found, -1);
  });
}

/// A segmented scan: the last update of each run of equal `targets` becomes the reduction of that run.
Value scanSegments(Graph& graph, Value targets, Value updates, Combiner combiner) {
  constexpr int64_t kFanIn = 8;
  const int axis = targets.rank() - 1;
  for (int64_t stride = 1; stride < targets.dim(axis); stride *= kFanIn) {
    const Value partial = updates;
    updates = graph.reduce(partial.shape(), {kFanIn}, combiner, [&](const Index& i, const Index& k) {
      const Index other = replaceAt(i, axis, i[axis] - k[0] * makeIterationDim(stride));
      const Expr sameRun =
          other[axis] >= 0 && equal(targets.at(sliceList(other, 0, axis + 1)), targets.at(sliceList(i, 0, axis + 1)));
      return select(sameRun, partial.at(other), getIdentity(combiner, partial.type()));
    });
  }
  return updates;
}

std::string_view readReduction(Context& c) {
  return c.readEnum("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

/// As `scatter`, with the value of attribute `reduction`.
Value scatterWithReduction(Graph& graph, Value data, Value targets, Value updates, std::string_view reduction) {
  const DataType type = data.type();
  if (reduction == "mean") {
    requireSameType(requireNumeric(data, "data"), updates);
    const DataType sumType = isFloat(type) || type == DataType::UInt64 ? type : DataType::Int64;
    const Value sums =
        scatter(graph, castTo(graph, data, sumType), targets, castTo(graph, updates, sumType), Combiner::Sum);
    const Expr one = ir::literal(DataType::Int32, 1.0);
    const Value counts = scatter(graph, fill(graph, sliceList(data.shape(), 0, targets.rank()), one), targets,
                                 fill(graph, targets.shape(), one), Combiner::Sum);
    return graph.map(data.shape(), [&](const Index& i) {
      return castUnrounded(sums.at(i) / castUnrounded(counts.at(sliceList(i, 0, targets.rank())), sumType), type);
    });
  }
  std::optional<Combiner> combiner;
  if (reduction == "add") combiner = type == DataType::Bool ? Combiner::Max : Combiner::Sum;
  if (reduction == "mul") combiner = type == DataType::Bool ? Combiner::Min : Combiner::Product;
  if (reduction == "max") combiner = Combiner::Max;
  if (reduction == "min") combiner = Combiner::Min;
  return scatter(graph, data, targets, updates, combiner);
}

Value lowerScatterElements(Context& c) {
  Graph& graph = c.graph;
  const Value data = c.getInput(0), indices = requireRank(c.getInput(1), data.rank(), "indices");
  const Value updates = requireShape(c.getInput(2), indices.shape(), "updates");
  const int axis = normalizeAxis(c.readInt("axis", 0), data.rank()), last = data.rank() - 1;
  const std::string_view reduction = readReduction(c);
  Axes partialAxes;
  Value covered = data;
  for (int a = 0; a < data.rank(); ++a) {
    if (a == axis || indices.dim(a) == data.dim(a)) continue;
    if (indices.dim(a) > data.dim(a)) {
      failInvalid("indices of shape {} exceed data of shape {} on axis {}", toString(indices.shape()),
                  toString(data.shape()), a);
    }
    partialAxes.push_back(a);
    covered = slice(graph, covered, a, 0, indices.dim(a));
  }
  const auto moveAxisLast = [&](Value x) { return moveAxis(graph, x, axis, last); };
  const Value targets = normalizeIndices(graph, indices, data.dim(axis));
  const Value written = moveAxis(
      graph,
      scatterWithReduction(graph, moveAxisLast(covered), moveAxisLast(targets), moveAxisLast(updates), reduction), last,
      axis);
  if (partialAxes.empty()) return written;
  return graph.map(data.shape(), [&](const Index& i) {
    Expr isCovered = ir::boolean(true);
    for (const int a : partialAxes) isCovered = isCovered && i[a] < indices.dim(a);
    return select(isCovered, written.at(i), data.at(i));
  });
}

Value lowerScatterND(Context& c) {
  Graph& graph = c.graph;
  const Value data = c.getInput(0), indices = requireMinRank(c.getInput(1), 1, "indices");
  const std::string_view reduction = readReduction(c);
  const int64_t depth = indices.dim(-1);
  if (depth > data.rank())
    failInvalid("the last dimension of indices, {}, exceeds the rank of data, {}", depth, data.rank());
  const int last = indices.rank() - 1;
  const Dims updateShape = sliceList(indices.shape(), 0, last), indexedShape = sliceList(data.shape(), 0, depth),
             sliceShape = sliceList(data.shape(), depth);
  const Value updates = requireShape(c.getInput(2), joinLists(updateShape, sliceShape), "updates");

  Values coordinates;
  for (int a = 0; a < depth; ++a)
    coordinates.push_back(normalizeIndices(graph, take(graph, indices, last, a), indexedShape[a]));
  const Value targets = graph.map(updateShape, [&](const Index& i) {
    Index index;
    for (const Value coordinate : coordinates) index.push_back(coordinate.at(i));
    return ir::flatten(index, indexedShape);
  });
  const Value written =
      scatterWithReduction(graph, reshape(graph, data, joinLists({product(indexedShape)}, sliceShape)),
                           reshape(graph, targets, {product(updateShape)}),
                           reshape(graph, updates, joinLists({product(updateShape)}, sliceShape)), reduction);
  return reshape(graph, written, data.shape());
}

Value lowerTensorScatter(Context& c) {
  const Value cache = c.getInput(0), update = requireRank(c.getInput(1), cache.rank(), "update");
  const bool circular = c.readEnum("mode", {"linear", "circular"}) == "circular";
  const int axis = normalizeAxis(c.readInt("axis", -2), cache.rank());
  if (axis == 0) failInvalid("attribute 'axis' must not be 0, the batch axis");
  const Dim capacity = cache.dim(axis), length = update.dim(axis);
  requireSameType(cache, requireShape(update, replaceAt(cache.shape(), axis, length), "update"));
  if (length > capacity)
    failInvalid("the sequence length of update, {}, exceeds that of past_cache, {}", length, capacity);
  if (length == 0) return cache;

  Value starts =
      c.hasInput(2) ? requireShape(c.getInput(2), {cache.dim(0)}, "write_indices") : fill(c.graph, {cache.dim(0)}, 0);
  requireType(starts, DataType::Int64, "write_indices");
  if (!circular) starts = checkIndices(c.graph, starts, capacity - length + 1, "write_indices");
  return c.graph.map(cache.shape(), [&](const Index& i) {
    const Expr offset = i[axis] - starts.at({i[0]}), updateIndex = circular ? offset % capacity : offset;
    return select(inBounds(updateIndex, length), update.at(replaceAt(i, axis, updateIndex)), cache.at(i));
  });
}

}  // namespace

Value scatter(Graph& graph, Value data, Value targets, Value updates, std::optional<Combiner> combiner) {
  requireSameType(data, updates);
  if (updates.size() == 0 || data.size() == 0) return data;
  const int axis = targets.rank() - 1;
  const Dim count = targets.dim(axis);
  const bool searchesLinearly = isBelowThreshold(count, kMaxLinearSearchUpdates);
  if (combiner && searchesLinearly) {
    const Value total = graph.reduce(data.shape(), {count}, *combiner, [&](const Index& i, const Index& k) {
      const Index update = replaceAt(i, axis, k[0]);
      return select(equal(targets.at(sliceList(update, 0, axis + 1)), i[axis]), updates.at(update),
                    getIdentity(*combiner, data.type()));
    });
    return mapElementwise(graph, data, total, [&](const Expr& a, const Expr& b) { return combine(*combiner, a, b); });
  }

  const Dims targetShape = sliceList(data.shape(), 0, axis + 1);
  Value lastUpdates;
  if (!combiner && targets->isConstant && std::ranges::none_of(targetShape, &Dim::isDynamic)) {
    lastUpdates = findLastUpdatesOnHost(graph, targets, targetShape);
  } else if (searchesLinearly) {
    lastUpdates = findLastUpdatesLinearly(graph, targets, targetShape);
  } else {
    const Value order = computeSortedIndices(graph, targets, count, false), sorted = takeAlong(graph, targets, order);
    lastUpdates = findLastUpdatesInSorted(graph, sorted, targetShape);
    updates = takeAlong(graph, updates, order);
    if (combiner) updates = scanSegments(graph, sorted, updates, *combiner);
  }
  const Value written = takeAlong(graph, updates, lastUpdates);
  return graph.map(data.shape(), [&](const Index& i) {
    const Expr result = combiner ? combine(*combiner, data.at(i), written.at(i)) : written.at(i);
    return select(lastUpdates.at(sliceList(i, 0, axis + 1)) >= 0, result, data.at(i));
  });
}

Family getScatterFamily() {
  static constexpr Operator kOperators[] = {
      {"Scatter", 9, 3, "axis", lowerScatterElements},
      {"ScatterElements", 11, 3, "axis reduction", lowerScatterElements},
      {"ScatterND", 11, 3, "reduction", lowerScatterND},
      {"TensorScatter", 24, 3, "axis mode", lowerTensorScatter},
  };
  return {"Scatter", kOperators};
}

}  // namespace texelrt::ops
