// A merge sort of indices: blocks are rank-sorted, then each pass merges pairs of runs. Runs are truncated to the
// requested count, so for a small top-k the data halves in every pass.
#include "ops/nn/sort.h"

#include <bit>

#include "ops/nn/families.h"

namespace texelrt::ops {
namespace {

constexpr int64_t kRankSortBlockSize = 32;

class Sorter {
 public:
  Sorter(Graph& graph, Value keys, Dim count, bool descending)
      : graph_(graph), keys_(keys), count_(count), descending_(descending), lastAxis_(keys.rank() - 1) {}

  Value sort() {
    sortBlocks();
    for (int pass = 0; runCount_ > 1; ++pass) merge(pass);
    return slice(graph_, order_, lastAxis_, 0, count_);
  }

 private:
  Dim getLength() const { return keys_.dim(-1); }
  Dims getShapeWithLength(Dim extent) const { return replaceAt(keys_.shape(), lastAxis_, extent); }

  /// Whether the key at index `a` strictly precedes the key at `b`. Indices past the end sort last.
  Expr precedes(const Index& batchIndex, const Expr& a, const Expr& b) const {
    const Expr first = keys_.at(replaceAt(batchIndex, lastAxis_, descending_ ? b : a));
    const Expr second = keys_.at(replaceAt(batchIndex, lastAxis_, descending_ ? a : b));
    const Expr less = isFloat(keys_.type()) ? first < second || (isNaN(second) && !isNaN(first)) : first < second;
    return a < getLength() && (b >= getLength() || less);
  }

  void sortBlocks() {
    const Dim block =
        !getLength().isDynamic() && getLength() <= 2 * kRankSortBlockSize ? getLength() : Dim(kRankSortBlockSize);
    runCount_ = ceilDiv(getLength(), block);
    runLength_ = !count_.isDynamic() && count_ < block ? count_ : block;
    const Value rank = graph_.reduce(
        getShapeWithLength(runCount_ * block), {block}, Combiner::Sum, [&](const Index& i, const Index& k) {
          const Expr self = i[lastAxis_], other = self / block * block + k[0];
          return cast(select(other < self, !precedes(i, self, other), precedes(i, other, self)), DataType::Int64);
        });
    order_ = graph_.reduce(
        getShapeWithLength(runCount_ * runLength_), {block}, Combiner::Max, [&](const Index& i, const Index& k) {
          const Expr keyIndex = i[lastAxis_] / runLength_ * block + k[0];
          return select(equal(rank.at(replaceAt(i, lastAxis_, keyIndex)), i[lastAxis_] % runLength_), keyIndex, 0);
        });
  }

  /// Merge path: each output finds by binary search how many of the preceding elements come from the left run.
  void merge(int pass) {
    // The sizes are dynamic, so that all passes share programs.
    const auto makeDynamic = [&](const Dim& value, int symbolIndex) {
      return Dim::makeDynamic(value, 4 * kRankSortBlockSize, combineHash(order_->hash, pass, symbolIndex));
    };
    const Dim inputRunLength = makeDynamic(runLength_, 0),
              outputRunLength = makeDynamic(minDim(runLength_ * 2, count_), 1), runs = makeDynamic(runCount_, 2);
    const Value previous = order_;
    runCount_ = ceilDiv(runs, 2);
    runLength_ = outputRunLength;
    order_ = graph_.map(getShapeWithLength(runCount_ * outputRunLength), [&](const Index& i) {
      const Expr pair = i[lastAxis_] / outputRunLength, offsetInRun = i[lastAxis_] % outputRunLength;
      const auto entry = [&](const Expr& run, const Expr& offset) {
        return select(run < runs && offset < inputRunLength,
                      previous.at(replaceAt(i, lastAxis_, run * inputRunLength + offset)), getLength());
      };
      const auto left = [&](const Expr& offset) { return entry(pair * 2, offset); };
      const auto right = [&](const Expr& offset) { return entry(pair * 2 + 1, offset); };
      const Expr leftCount =
          searchLastTrue(maximum(offsetInRun - inputRunLength, 0), minimum(offsetInRun, inputRunLength), inputRunLength,
                         [&](const Expr& n) { return !precedes(i, right(offsetInRun - n), left(n - 1)); });
      const Expr a = left(leftCount), b = right(offsetInRun - leftCount);
      return select(precedes(i, b, a), b, a);
    });
  }

  Graph& graph_;
  Value keys_;
  Dim count_;
  bool descending_;
  int lastAxis_;

  Value order_;  ///< [batch..., run count × run length]
  Dim runCount_;
  Dim runLength_;
};

Value lowerTopK(Context& c) {
  Graph& graph = c.graph;
  const Value x = requireNumeric(c.getInput(0), "input 0");
  const int axis = normalizeAxis(c.readInt("axis", -1), x.rank()), last = x.rank() - 1;
  const bool largest = c.readBool("largest", true);
  c.ignoreAttributes({"sorted"});
  const Dim k = c.getOpset() < 10 ? Dim(c.readInt("k")) : c.resolveDim(c.getInput(1));
  if (k < 0 || k > x.dim(axis))
    failInvalid("K must be from 0 to {}, the size of axis {}, not {}", x.dim(axis), axis, k);

  const Value keys = moveAxis(graph, x, axis, last);
  const Value indices = computeSortedIndices(graph, keys, k, largest);
  c.setOutput(1, moveAxis(graph, indices, last, axis));
  return moveAxis(graph, takeAlong(graph, keys, indices), last, axis);
}

}  // namespace

Value computeSortedIndices(Graph& graph, Value keys, Dim count, bool descending) {
  const int last = keys.rank() - 1;
  if (count == 0) return fill(graph, replaceAt(keys.shape(), last, count), 0);
  if (count.is(1) && descending) return findExtremumIndex(graph, keys, last, true, Combiner::Max);
  return Sorter(graph, keys, count, descending).sort();
}

Value takeAlong(Graph& graph, Value x, Value indices) {
  const int axis = indices.rank() - 1;
  return graph.map(replaceAt(x.shape(), axis, indices.dim(axis)), [&](const Index& i) {
    return x.at(replaceAt(i, axis, clamp(indices.at(sliceList(i, 0, axis + 1)), 0, x.dim(axis) - 1)));
  });
}

Expr searchLastTrue(const Expr& low, const Expr& high, const Dim& span,
                    const std::function<Expr(const Expr&)>& predicate) {
  // The step count is rounded up, so that similar spans share a program.
  int steps = 0;
  while (steps < 30 && maxDim(span, span.getSizeHint()) >= int64_t{1} << steps) steps += 3;
  Expr found = low;
  for (int bit = steps - 1; bit >= 0; --bit) {
    const Expr next = minimum(found + (int64_t{1} << bit), high);
    found = select(predicate(next), next, found);
  }
  return found;
}

Family getSortFamily() {
  static constexpr Operator kOperators[] = {{"TopK", 1, 2, "axis k largest sorted", lowerTopK}};
  return {"Sorting", kOperators};
}

}  // namespace texelrt::ops
