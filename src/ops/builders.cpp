#include "ops/builders.h"

namespace texelrt::ops {
namespace {

/// A shader binds a limited number of tensors, so a longer concatenation is lowered as a tree.
constexpr size_t kConcatFanIn = 4;

Value concatInOneMap(Graph& graph, std::span<const Value> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  Dim extent = 0;
  for (const Value operand : parts) extent = extent + operand.dim(axis);
  return graph.map(replaceAt(parts[0].shape(), axis, extent),
                   [&](const Index& index) { return loadConcatenated(parts, axis, index); });
}

}  // namespace

Dims broadcastShapes(const Dims& a, const Dims& b) {
  const bool firstIsLonger = a.size() >= b.size();
  Dims result = firstIsLonger ? a : b;
  const Dims& shorter = firstIsLonger ? b : a;
  auto resultDim = result.end() - std::ssize(shorter);
  for (const Dim& other : shorter) {
    if (other == *resultDim) {
      // Prefer a static dimension to a dynamic one, except a static 1, which broadcasts in other runs.
      if (resultDim->is(1) || (!other.isDynamic() && other != 1)) *resultDim = other;
    } else if (*resultDim == 1) {
      *resultDim = other;
    } else if (other != 1) {
      failInvalid("shapes {} and {} do not broadcast", ir::toString(a), ir::toString(b));
    }
    ++resultDim;
  }
  return result;
}

Value expand(Graph& graph, Value x, const Dims& shape) {
  if (ir::areIdentical(x.shape(), shape)) return x;
  if (broadcastShapes(x.shape(), shape) != shape) {
    failInvalid("shape {} does not broadcast to {}", ir::toString(x.shape()), ir::toString(shape));
  }
  return graph.map(shape, [&](const Index& index) { return x.broadcastAt(index); });
}

Value fill(Graph& graph, const Dims& shape, const Expr& element) {
  return graph.map(shape, [&](const Index&) { return element; });
}

Value mapElementwise(Graph& graph, Value x, const UnaryFunction& function) {
  return graph.map(x.shape(), [&](const Index& index) { return function(x.at(index)); });
}

Value mapElementwise(Graph& graph, Value a, Value b, const BinaryFunction& function) {
  return graph.map(broadcastShapes(a.shape(), b.shape()),
                   [&](const Index& index) { return function(a.broadcastAt(index), b.broadcastAt(index)); });
}

Value mapElementwise(Graph& graph, Value a, Value b, Value c, const TernaryFunction& function) {
  return graph.map(broadcastShapes(broadcastShapes(a.shape(), b.shape()), c.shape()), [&](const Index& index) {
    return function(a.broadcastAt(index), b.broadcastAt(index), c.broadcastAt(index));
  });
}

Value castTo(Graph& graph, Value x, DataType type) {
  if (x.type() == type) return x;
  return mapElementwise(graph, x, [&](const Expr& element) { return ir::castUnrounded(element, type); });
}

Value unsqueeze(Graph& graph, Value x, int axis) {
  return graph.map(insertAt(x.shape(), axis, 1), [&](const Index& index) { return x.at(removeAt(index, axis)); });
}

Value transpose(Graph& graph, Value x, const Axes& permutation) {
  if (std::ranges::is_sorted(permutation)) return x;
  return graph.map(selectAt(x.shape(), permutation), [&](const Index& index) {
    Index source(index.size());
    for (size_t axis = 0; axis < index.size(); ++axis) source[permutation[axis]] = index[axis];
    return x.at(source);
  });
}

Value moveAxis(Graph& graph, Value x, int from, int to) {
  return transpose(graph, x, insertAt(removeAt(makeAxisRange(0, x.rank()), from), to, from));
}

Value slice(Graph& graph, Value x, int axis, Dim start, Dim count, int64_t step) {
  if (start.is(0) && step == 1 && areIdentical(count, x.dim(axis))) return x;
  return graph.map(replaceAt(x.shape(), axis, count),
                   [&](const Index& index) { return x.at(replaceAt(index, axis, index[axis] * step + start)); });
}

Value take(Graph& graph, Value x, int axis, Dim sliceIndex) {
  return graph.map(removeAt(x.shape(), axis),
                   [&](const Index& index) { return x.at(insertAt(index, axis, sliceIndex)); });
}

Value concat(Graph& graph, const Values& parts, int axis) {
  const Value first = parts.at(0);
  Values level;
  for (const Value operand : parts) {
    requireSameType(first, operand);
    if (operand.rank() != first.rank() || replaceAt(operand.shape(), axis, first.dim(axis)) != first.shape()) {
      failInvalid("shapes {} and {} cannot be concatenated along axis {}", ir::toString(first.shape()),
                  ir::toString(operand.shape()), axis);
    }
    if (operand.dim(axis) != 0) level.push_back(operand);
  }
  if (level.empty()) return first;
  while (level.size() > 1) {
    Values next;
    for (size_t i = 0; i < level.size(); i += kConcatFanIn) {
      next.push_back(
          concatInOneMap(graph, std::span(level).subspan(i, std::min(kConcatFanIn, level.size() - i)), axis));
    }
    level = std::move(next);
  }
  return level[0];
}

Value stack(Graph& graph, const Values& parts, int axis) {
  Values unsqueezed;
  for (const Value operand : parts) {
    unsqueezed.push_back(unsqueeze(graph, requireShape(operand, parts[0].shape(), "each stacked tensor"), axis));
  }
  return concat(graph, unsqueezed, axis);
}

Value reduceOver(Graph& graph, const Dims& shape, const Axes& axes, bool keepDims, Combiner combiner,
                 const Graph::Element& term) {
  if (axes.empty()) return graph.map(shape, term);
  std::vector<bool> isReduced(shape.size());
  for (const int axis : axes) isReduced[axis] = true;
  Dims outputShape;
  Dims reduced;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    (isReduced[axis] ? reduced : outputShape).push_back(shape[axis]);
    if (isReduced[axis] && keepDims) outputShape.emplace_back(1);
  }
  return graph.reduce(outputShape, reduced, combiner, [&](const Index& outer, const Index& inner) {
    Index index;
    auto nextOuter = outer.begin();
    auto nextInner = inner.begin();
    for (const bool isReducedAxis : isReduced) {
      index.push_back(isReducedAxis ? *nextInner++ : *nextOuter);
      if (!isReducedAxis || keepDims) ++nextOuter;
    }
    return term(index);
  });
}

Value reduceAxes(Graph& graph, Value x, const Axes& axes, bool keepDims, Combiner combiner) {
  // Unroll reductions of shape tensors, so that dynamic dimensions remain symbolic.
  if (x.rank() == 1 && !axes.empty() && !x->elements.empty() && !isFloat(x.type())) {
    Expr total = x->elements[0];
    for (const Expr& element : sliceList(x->elements, 1)) total = ir::combine(combiner, total, element);
    return fill(graph, Dims(keepDims ? 1 : 0, 1), total);
  }
  return reduceOver(graph, x.shape(), axes, keepDims, combiner, [&](const Index& index) { return x.at(index); });
}

Value reduceMean(Graph& graph, Value x, const Axes& axes, bool keepDims) {
  const Dim count = ir::product(selectAt(x.shape(), axes));
  return mapElementwise(graph, reduceAxes(graph, x, axes, keepDims, Combiner::Sum), [&](const Expr& sum) {
    return isFloat(x.type()) ? sum / count : ir::apply(Op::TruncDiv, {sum, count});
  });
}

Value findExtremumIndex(Graph& graph, Value x, int axis, bool keepDims, Combiner combiner, bool selectLast) {
  const Dim extent = x.dim(axis);
  if (extent == 0 && ir::product(removeAt(x.shape(), axis)) != 0) {
    failInvalid("axis {} of shape {} is empty, so there is no minimum or maximum", axis, ir::toString(x.shape()));
  }
  const Value extremum = reduceAxes(graph, x, {axis}, true, combiner);
  const auto candidate = [&](const Index& index) {
    const Expr element = x.at(index);
    const Expr matches = ir::equal(element, extremum.at(replaceAt(index, axis, 0)));
    const Expr candidateIndex = ir::select(isFloat(x.type()) ? matches || ir::isNaN(element) : matches, index[axis],
                                           selectLast ? Dim(0) : extent - 1);
    return ir::cast(candidateIndex, DataType::Int32);
  };
  const Value firstMatch =
      reduceOver(graph, x.shape(), {axis}, keepDims, selectLast ? Combiner::Max : Combiner::Min, candidate);
  return castTo(graph, firstMatch, DataType::Int64);
}

Dim makeIterationDim(int64_t iteration) {
  return Dim::makeDynamic(iteration, 1, combineHash(hashText("step"), iteration));
}

}  // namespace texelrt::ops
