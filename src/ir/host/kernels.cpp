#include "ir/host/kernels.h"

#include <cmath>
#include <utility>

#include "base/fail.h"

namespace texelrt::ir {
namespace {

/// By Gaussian elimination with partial pivoting.
double computeDeterminant(std::span<const double> elements, int64_t side) {
  std::vector<double> matrix(elements.begin(), elements.end());
  const auto getRow = [&](int64_t row) { return std::span(matrix).subspan(row * side, side); };
  double result = 1;
  for (int64_t column = 0; column < side; ++column) {
    int64_t pivot = column;
    for (int64_t row = column + 1; row < side; ++row) {
      if (std::abs(getRow(row)[column]) > std::abs(getRow(pivot)[column])) pivot = row;
    }
    if (pivot != column) std::ranges::swap_ranges(getRow(pivot), getRow(column));
    const double diagonal = getRow(column)[column];
    result *= pivot == column ? diagonal : -diagonal;
    for (int64_t row = column + 1; row < side && diagonal != 0; ++row) {
      const double factor = getRow(row)[column] / diagonal;
      for (int64_t k = column + 1; k < side; ++k) getRow(row)[k] -= factor * getRow(column)[k];
    }
  }
  return result;
}

Tensor computeDeterminants(const Tensor& input, const Shape& outputShape) {
  const Tensor matrices = input.cast(DataType::Float64);
  const int64_t side = matrices.shape().back();
  Tensor result(DataType::Float64, outputShape);
  for (int64_t i = 0; i < result.size(); ++i)
    result.mutableData<double>()[i] =
        computeDeterminant(matrices.data<double>().subspan(i * side * side, side * side), side);
  return result;
}

Tensor findTruePositions(const Tensor& mask, int64_t count) {
  // Each position is written, and kept only if its flag is set, since a branch on the flag is unpredictable.
  std::vector<int64_t> positions(count + 1);
  size_t foundCount = 0;
  for (int64_t i = 0; const std::byte flag : mask.bytes()) {
    positions[std::min(foundCount, positions.size() - 1)] = i++;
    foundCount += flag != std::byte{0} ? 1 : 0;
  }
  positions.pop_back();
  return {{count}, positions};
}

Tensor findLastOccurrences(const Tensor& input, const Shape& outputShape) {
  Tensor result = Tensor::uninitialized(DataType::Int64, outputShape);
  const std::span<int64_t> positions = result.mutableData<int64_t>();
  std::ranges::fill(positions, -1);
  const std::span<const int64_t> indices = input.data<int64_t>();
  const int64_t lineLength = input.shape().back();
  for (int64_t i = 0; i < input.size(); ++i)
    positions[i / lineLength * outputShape.back() + indices[i]] = i % lineLength;
  return result;
}

Tensor countSelectedBoxes(const Tensor& rows) {
  const int64_t filledCount = std::ranges::count_if(rows.data<int64_t>(), [](int64_t value) { return value >= 0; });
  return {Shape{}, std::vector{filledCount / 3}};
}

// The edges are rounded down to bins, which needs double precision.
Tensor findMelBandEdges(std::span<const Tensor> inputs, int64_t edgeCount, int64_t dftLength, int64_t sampleRate) {
  const double lowerHertz = inputs[0].cast(DataType::Float64).data<double>()[0];
  const double upperHertz = inputs[1].cast(DataType::Float64).data<double>()[0];
  const double lowerMel = std::log1p(lowerHertz / 700);
  const double melStep = (std::log1p(upperHertz / 700) - lowerMel) / static_cast<double>(edgeCount);
  const int64_t binCount = dftLength / 2 + 1;
  std::vector<int32_t> edges;
  for (int64_t i = 0; i < edgeCount; ++i) {
    const double hertz = 700 * std::expm1(lowerMel + static_cast<double>(i) * melStep);
    const double bin = std::floor(static_cast<double>(dftLength + 1) * hertz / static_cast<double>(sampleRate));
    if (!(melStep >= 0 && bin >= 0 && bin <= static_cast<double>(binCount))) {
      failInvalid(
          "lower_edge_hertz {} and upper_edge_hertz {} must be ascending, and between 0 and half of sample_rate {}",
          lowerHertz, upperHertz, sampleRate);
    }
    edges.push_back(static_cast<int32_t>(bin));
  }
  return {{edgeCount}, edges};
}

}  // namespace

Tensor runHostKernel(const HostCall& call, std::span<const Tensor> inputs, const Shape& outputShape) {
  const std::vector<int64_t>& attributes = call.attributes;
  switch (call.kernel) {
    case HostKernel::Determinant: return computeDeterminants(inputs[0], outputShape);
    case HostKernel::TruePositions: return findTruePositions(inputs[0], outputShape[0]);
    case HostKernel::LastOccurrences: return findLastOccurrences(inputs[0], outputShape);
    case HostKernel::Unique: return findUniqueSlices(inputs[0], attributes[0] != 0);
    case HostKernel::NonMaxSuppression:
      return suppressNonMaxima(inputs, attributes[0] != 0, attributes[1] != 0, attributes[2]);
    case HostKernel::CountSelectedBoxes: return countSelectedBoxes(inputs[0]);
    case HostKernel::MelBandEdges: return findMelBandEdges(inputs, outputShape[0], attributes[0], attributes[1]);
  }
  std::unreachable();
}

}  // namespace texelrt::ir
