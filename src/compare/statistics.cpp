#include "compare/statistics.h"

#include <bit>
#include <cmath>
#include <limits>

#include "base/coordinates.h"
#include "base/data_type.h"

namespace texelrt::parity {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kAtolPerRms = 10;
constexpr double kMaskMagnitude = 1e30;  // Larger values are attention masks, which would dominate the RMS.
constexpr int64_t kHeatMapRows = 256;
constexpr int64_t kHeatMapColumns = 128;

template <class T>
double toDouble(T value) {
  return static_cast<double>(widenElement(value));
}

/// Maps `value` to an integer such that adjacent representable values differ by 1.
template <class T>
uint64_t getOrdinal(T value) {
  constexpr uint64_t kZeroOrdinal = uint64_t{1} << 63;
  constexpr DataType kType = dataTypeOf<T>();
  if constexpr (!isFloat(kType)) {
    return static_cast<uint64_t>(widenElement(value)) + (isUnsigned(kType) ? 0 : kZeroOrdinal);
  } else {
    using ShortBits = std::conditional_t<sizeof(T) == 1, uint8_t, uint16_t>;
    using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, std::conditional_t<sizeof(T) == 4, uint32_t, ShortBits>>;
    constexpr uint64_t kSign = kType == DataType::Float8E8M0 ? 0 : uint64_t{1} << (getBitWidth(kType) - 1);
    const uint64_t bits = std::bit_cast<Bits>(value);
    return (bits & kSign) != 0 ? kZeroOrdinal - (bits ^ kSign) : kZeroOrdinal + bits;
  }
}

double computeAbsoluteError(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isnan(a - b) ? kInfinity : std::abs(a - b);
}

/// Also counts NaN and infinities into `nonFinite`.
template <class T>
double computeRms(std::span<const T> values, TensorComparison::NonFiniteCounts& nonFinite) {
  double squares = 0;
  int64_t count = 0;
  for (const T element : values) {
    const double value = toDouble(element);
    nonFinite.nanCount += std::isnan(value);
    nonFinite.infinityCount += std::isinf(value);
    if (std::abs(value) < kMaskMagnitude) {
      squares += value * value;
      ++count;
    }
  }
  return count == 0 ? 0 : std::sqrt(squares / static_cast<double>(count));
}

template <class T>
void measureElements(std::span<const T> values, std::span<const T> references, TensorComparison& result) {
  int64_t largest = -1;
  for (size_t i = 0; i < values.size(); ++i) {
    const double value = toDouble(values[i]);
    const double reference = toDouble(references[i]);
    if (!std::isnan(value) && !std::isnan(reference)) {
      const uint64_t a = getOrdinal(values[i]);
      const uint64_t b = getOrdinal(references[i]);
      result.maxUlp = std::max(result.maxUlp, a > b ? a - b : b - a);
    }
    const double error = computeAbsoluteError(value, reference);
    if (error == 0) continue;
    if (largest < 0 && error == result.difference.maxAbsolute) largest = static_cast<int64_t>(i);
    result.maxRelative = std::max(result.maxRelative,
                                  std::isinf(error) ? error : error / std::max(std::abs(value), std::abs(reference)));
  }
  const int64_t worst = result.difference.worstIndex >= 0 ? result.difference.worstIndex : largest;
  if (worst >= 0) {
    result.worst = {unravelIndex(worst, result.shape), toDouble(values[worst]), toDouble(references[worst])};
  }
}

bool haveSameTypeAndShape(const Tensor& a, const Tensor& b) { return a.type() == b.type() && a.shape() == b.shape(); }

}  // namespace

TensorComparison measureTensor(const Tensor& value, const Tensor& reference, Tolerance tolerance, AtolScale scale) {
  TensorComparison result{.type = reference.type(), .shape = reference.shape()};
  visitType(value.type(), [&]<class T>(T) { computeRms(value.data<T>(), result.nonFinite); });
  result.rms = visitType(reference.type(),
                         [&]<class T>(T) { return computeRms(reference.data<T>(), result.referenceNonFinite); });
  if (scale == AtolScale::ByRms) tolerance.atol = tolerance.getAtol(reference.type()) * kAtolPerRms * result.rms;
  result.difference = measureDifference(value, reference, tolerance);
  if (haveSameTypeAndShape(value, reference)) {
    visitType(value.type(), [&]<class T>(T) { measureElements(value.data<T>(), reference.data<T>(), result); });
  }
  return result;
}

double computeNormalizedError(const TensorComparison& tensor) {
  const double error = tensor.difference.maxAbsolute;
  return error == 0 ? 0 : tensor.rms == 0 ? kInfinity : error / tensor.rms;
}

HeatMap computeHeatMap(const TensorComparison& tensor, const Tensor& value, const Tensor& reference) {
  HeatMap map{tensor};
  if (!haveSameTypeAndShape(value, reference) || value.size() == 0) return map;
  const auto firstNonUnitAxis = std::ranges::find_if(value.shape(), [](int64_t extent) { return extent > 1; });
  const int64_t height =
      firstNonUnitAxis == value.shape().end() || *firstNonUnitAxis == value.size() ? 1 : *firstNonUnitAxis;
  const int64_t width = value.size() / height;
  map.rows = std::min(height, kHeatMapRows);
  map.columns = std::min(width, kHeatMapColumns);
  map.cells.resize(map.rows * map.columns);
  visitType(value.type(), [&]<class T>(T) {
    const std::span<const T> values = value.data<T>();
    const std::span<const T> references = reference.data<T>();
    for (int64_t i = 0; i < value.size(); ++i) {
      float& cell = map.cells[i / width * map.rows / height * map.columns + i % width * map.columns / width];
      cell = std::max(cell, static_cast<float>(computeAbsoluteError(toDouble(values[i]), toDouble(references[i]))));
    }
  });
  return map;
}

}  // namespace texelrt::parity
