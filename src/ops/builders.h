// Tensor-level builders that lowerings compose. Axes must already be normalized.
#pragma once

#include "ops/checks.h"

namespace texelrt::ops {

// Each returns a modified copy of a shape or an index.
template <class T>
std::vector<T> replaceAt(std::vector<T> list, int axis, std::type_identity_t<T> element) {
  list[axis] = std::move(element);
  return list;
}
template <class T>
std::vector<T> insertAt(std::vector<T> list, int axis, std::type_identity_t<T> element) {
  list.insert(list.begin() + axis, std::move(element));
  return list;
}
template <class T>
std::vector<T> removeAt(std::vector<T> list, int axis) {
  list.erase(list.begin() + axis);
  return list;
}
template <class T>
std::vector<T> joinLists(std::vector<T> front, const std::vector<T>& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}
template <class T>
std::vector<T> selectAt(const std::vector<T>& list, const Axes& axes) {
  std::vector<T> result;
  for (const int axis : axes) result.push_back(list[axis]);
  return result;
}
/// The elements in [first, last), or from `first` to the end.
template <class T>
std::vector<T> sliceList(const std::vector<T>& list, size_t first, std::optional<size_t> last = {}) {
  return {list.begin() + first, list.begin() + last.value_or(list.size())};
}

/// The result of NumPy broadcasting. Throws if the shapes are incompatible.
Dims broadcastShapes(const Dims& a, const Dims& b);
/// Throws unless `x` broadcasts to exactly `shape`.
Value expand(Graph& graph, Value x, const Dims& shape);
Value fill(Graph& graph, const Dims& shape, const Expr& element);

// Elementwise maps, with NumPy broadcasting.
using UnaryFunction = std::function<Expr(const Expr&)>;
using BinaryFunction = std::function<Expr(const Expr&, const Expr&)>;
using TernaryFunction = std::function<Expr(const Expr&, const Expr&, const Expr&)>;
Value mapElementwise(Graph& graph, Value x, const UnaryFunction& function);
Value mapElementwise(Graph& graph, Value a, Value b, const BinaryFunction& function);
Value mapElementwise(Graph& graph, Value a, Value b, Value c, const TernaryFunction& function);
/// Converts the element type. A narrow float is not rounded; see ir::castUnrounded.
Value castTo(Graph& graph, Value x, DataType type);

/// Generates index arithmetic only for axes that merge or split. Throws if the element counts differ.
Value reshape(Graph& graph, Value x, const Dims& shape);
Value unsqueeze(Graph& graph, Value x, int axis);
/// Output axis i is `x`'s axis `permutation[i]`.
Value transpose(Graph& graph, Value x, const Axes& permutation);
Value moveAxis(Graph& graph, Value x, int from, int to);
/// `count` elements along `axis`, from `start`. The caller checks the bounds.
Value slice(Graph& graph, Value x, int axis, Dim start, Dim count, int64_t step = 1);
/// The slice at `sliceIndex` along `axis`, which is removed.
Value take(Graph& graph, Value x, int axis, Dim sliceIndex);
/// `parts` must not be empty. Throws unless their types and their other dimensions are equal.
Value concat(Graph& graph, const Values& parts, int axis);
Value stack(Graph& graph, const Values& parts, int axis);

/// Reduces `term`, a function of an index into `shape`, over `axes`. With `keepDims` they remain with size 1.
Value reduceOver(Graph& graph, const Dims& shape, const Axes& axes, bool keepDims, Combiner combiner,
                 const Graph::Element& term);
Value reduceAxes(Graph& graph, Value x, const Axes& axes, bool keepDims, Combiner combiner);
Value reduceMean(Graph& graph, Value x, const Axes& axes, bool keepDims);
/// The Int64 index of the first (or last) minimum or maximum along `axis`. A NaN counts as the extremum.
Value findExtremumIndex(Graph& graph, Value x, int axis, bool keepDims, Combiner combiner, bool selectLast = false);

/// The iteration number of an unrolled loop as a dynamic Dim, so that all iterations share their programs.
Dim makeIterationDim(int64_t iteration);

}  // namespace texelrt::ops
