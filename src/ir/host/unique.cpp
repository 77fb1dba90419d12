#include <cmath>
#include <functional>
#include <numeric>

#include "base/data_type.h"
#include "ir/host/elements.h"
#include "ir/host/kernels.h"

namespace texelrt::ir {
namespace {

/// Orders the slices along the first axis of `input` by their elements, with NaN last.
std::function<bool(int64_t, int64_t)> makeSliceComparator(const Tensor& input) {
  std::vector<Scalar> elements(input.size());
  loadColumn(input, 0, elements.data(), elements.size());
  const auto isLess = [type = input.type()](Scalar a, Scalar b) {
    if (isFloat(type)) return std::isnan(b.real) ? !std::isnan(a.real) : a.real < b.real;
    return type == DataType::UInt64 ? uint64_t(a.integer) < uint64_t(b.integer) : a.integer < b.integer;
  };
  const int64_t sliceSize = input.size() / std::max<int64_t>(input.shape()[0], 1);
  return [isLess, sliceSize, elements = std::move(elements)](int64_t a, int64_t b) {
    const auto getSlice = [&](int64_t i) { return std::span(elements).subspan(i * sliceSize, sliceSize); };
    return std::ranges::lexicographical_compare(getSlice(a), getSlice(b), isLess);
  };
}

}  // namespace

Tensor findUniqueSlices(const Tensor& input, bool isSorted) {
  const int64_t sliceCount = input.shape()[0];
  const auto isLess = makeSliceComparator(input);
  std::vector<int64_t> order(sliceCount);
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::cref(isLess));

  std::vector<std::span<const int64_t>> groups;
  for (auto first = order.begin(); first != order.end(); first += std::ssize(groups.back()))
    groups.emplace_back(first, std::find_if(first, order.end(), [&](int64_t other) { return isLess(*first, other); }));
  if (!isSorted) std::ranges::sort(groups, {}, [](auto slices) { return slices.front(); });

  Tensor table(DataType::Int64, {kUniqueRowCount, sliceCount});
  const std::span entries = table.mutableData<int64_t>();
  for (int64_t group = 0; group < std::ssize(groups); ++group) {
    entries[kFirstSliceOfGroup * sliceCount + group] = groups[group].front();
    entries[kGroupSize * sliceCount + group] = std::ssize(groups[group]);
    for (const int64_t slice : groups[group]) entries[kGroupOfSlice * sliceCount + slice] = group;
  }
  return table;
}

}  // namespace texelrt::ir
