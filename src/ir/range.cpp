#include "ir/range.h"

#include "base/data_type.h"

namespace texelrt::ir {
namespace {

int64_t saturateToInt64(__int128_t value) {
  return static_cast<int64_t>(std::clamp<__int128_t>(value, Range{}.low, Range{}.high));
}

template <class T>
Range scanRange(const Tensor& tensor) {
  if (tensor.size() == 0) return {0, 0};
  // std::minmax would branch on every pair.
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::min();
  for (const T element : tensor.data<T>()) {
    low = std::min(low, element);
    high = std::max(high, element);
  }
  return {low, high};
}

}  // namespace

Range getRange(DataType type) {
  if (type == DataType::Bool) return {0, 1};
  if (isFloat(type) || getBitWidth(type) == 64) return {};
  const int64_t valueCount = int64_t{1} << getBitWidth(type);
  return isUnsigned(type) ? Range{0, valueCount - 1} : Range{-valueCount / 2, valueCount / 2 - 1};
}

Range getRange(const Tensor& tensor) {
  if (tensor.type() == DataType::Int64) return scanRange<int64_t>(tensor);
  if (tensor.type() == DataType::Int32) return scanRange<int32_t>(tensor);
  return getRange(tensor.type());
}

Range operator+(Range a, Range b) {
  return {saturateToInt64(__int128_t{a.low} + b.low), saturateToInt64(__int128_t{a.high} + b.high)};
}

Range operator*(Range a, Range b) {
  const auto [low, high] = std::minmax(
      {__int128_t{a.low} * b.low, __int128_t{a.low} * b.high, __int128_t{a.high} * b.low, __int128_t{a.high} * b.high});
  return {saturateToInt64(low), saturateToInt64(high)};
}

}  // namespace texelrt::ir
