#include "ops/nn/resize_axis.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "ir/rewrite.h"

namespace texelrt::ops {
namespace {

/// A scale is treated as an exact ratio if this multiple of it is an integer.
constexpr int64_t kSimpleDenominator = 256;

Dim requireSize(Dim size) {
  if (size < 0 || size > kMaxTensorElements) requireCount(size, 0, "an output size");
  return size;
}

std::pair<Dim, Dim> reduceRatio(Dim numerator, Dim denominator) {
  const int64_t common = std::max<int64_t>(std::gcd(numerator.getDivisor(), denominator.getDivisor()), 1);
  numerator = numerator / common;
  denominator = denominator / common;
  // A dynamic dimension resized to a constant multiple of itself.
  if (numerator.isDynamic() &&
      areIdentical(numerator / numerator.getDivisor(), denominator / std::max<int64_t>(denominator.getDivisor(), 1)))
    return {numerator.getDivisor(), denominator.getDivisor()};
  return {numerator, denominator};
}

}  // namespace

ResizeAxis ResizeAxis::fromSize(int axis, Dim inputSize, Dim outputSize) {
  requireSize(outputSize);
  if (inputSize == 0 && outputSize > 0) failInvalid("axis {} is empty and cannot be resized to {}", axis, outputSize);
  if (outputSize == 0) return {axis, inputSize, outputSize};
  return {axis, inputSize, outputSize, 1, reduceRatio(outputSize, inputSize)};
}

ResizeAxis ResizeAxis::fromScale(int axis, Dim inputSize, double scale) {
  if (!(scale > 0 && scale <= kMaxTensorElements))
    failInvalid("scales must be positive and at most {}, not {}", kMaxTensorElements, scale);
  if (const double multiple = scale * kSimpleDenominator; multiple == std::floor(multiple)) {
    const auto ratio = reduceRatio(static_cast<int64_t>(multiple), kSimpleDenominator);
    return {axis, inputSize, requireSize(inputSize * ratio.first / ratio.second), scale, ratio};
  }
  // ONNX multiplies in float32, where 10 × 0.7 is 7.
  const Expr scaled = ir::cast(inputSize, DataType::Float32) * ir::literal(DataType::Float32, scale);
  const Dim outputSize = ir::asDim(ir::cast(scaled, DataType::Int64)).value_or(0);
  return {axis, inputSize, requireSize(outputSize), scale};
}

SourceCoordinates::SourceCoordinates(Graph& graph, const ResizeAxis& axis, CoordinateMode coordinateMode)
    : graph_(graph), axis_(axis), coordinateMode_(coordinateMode), quotient_(findQuotient()) {
  if (!quotient_) return;
  // The numerator must be exactly representable in float32.
  const Dim largest =
      quotient_->slope * axis.outputSize + maxDim(quotient_->offset, 0 - quotient_->offset) + quotient_->divisor;
  if (largest >= 1 << 24) quotient_.reset();
}

std::optional<SourceCoordinates::AffineQuotient> SourceCoordinates::findQuotient() const {
  const Dim inputSize = axis_.inputSize, outputSize = axis_.outputSize;
  const AffineQuotient first{0, 0, 1},
      corners = outputSize > 1 ? AffineQuotient{inputSize - 1, 0, outputSize - 1} : first;
  if (coordinateMode_ == CoordinateMode::AlignCorners) return corners;
  if (!axis_.ratio) return std::nullopt;
  const auto [numerator, denominator] = *axis_.ratio;
  const AffineQuotient halfPixel{denominator * 2, denominator * (2 * axis_.outputBegin + 1) - numerator, numerator * 2};
  switch (coordinateMode_) {
    case CoordinateMode::HalfPixel: return halfPixel;
    case CoordinateMode::PytorchHalfPixel: return outputSize > 1 ? halfPixel : first;
    case CoordinateMode::HalfPixelSymmetric:
      return AffineQuotient{
          denominator * 2, denominator - numerator + (inputSize * numerator - outputSize * denominator), numerator * 2};
    case CoordinateMode::TfHalfPixel: return AffineQuotient{denominator * 2, denominator, numerator * 2};
    case CoordinateMode::Asymmetric: return AffineQuotient{denominator, 0, numerator};
    default: return std::nullopt;
  }
}

double SourceCoordinates::computeCoordinate(int64_t outputIndex) const {
  const auto x = static_cast<double>(outputIndex + axis_.outputBegin),
             inputSize = static_cast<double>(axis_.inputSize.value()),
             outputSize = static_cast<double>(axis_.outputSize.value());
  const double scale = axis_.getScale(), halfPixel = (x + 0.5) / scale - 0.5;
  const double exact = [&] {
    switch (coordinateMode_) {
      case CoordinateMode::HalfPixel: return halfPixel;
      case CoordinateMode::PytorchHalfPixel: return outputSize > 1 ? halfPixel : 0;
      case CoordinateMode::HalfPixelSymmetric: return halfPixel + (inputSize - outputSize / scale) / 2;
      case CoordinateMode::TfHalfPixel: return halfPixel + 0.5;
      case CoordinateMode::Asymmetric: return x / scale;
      case CoordinateMode::AlignCorners: return outputSize > 1 ? x * (inputSize - 1) / (outputSize - 1) : 0;
      case CoordinateMode::Crop: break;
    }
    return std::lerp(axis_.cropBegin, axis_.cropEnd, outputSize > 1 ? x / (outputSize - 1) : 0.5) * (inputSize - 1);
  }();
  // A float32 scale such as 0.6 is inexact. Snap a coordinate within that error of a multiple of 0.5, so that it rounds
  // as the exact scale would.
  const double nearestHalf = std::round(exact * 2) / 2;
  const bool isWithinError =
      std::abs(exact - nearestHalf) <=
      (axis_.ratio && coordinateMode_ != CoordinateMode::Crop ? 1e-13 : 6e-8) * (std::abs(exact) + 1);
  return isWithinError ? nearestHalf : exact;
}

Expr SourceCoordinates::lookUpTable(const Expr& outputIndex, DataType type,
                                    const std::function<double(double)>& function) const {
  // For a dynamic size the table is padded to a power of two, so that similar sizes share a program.
  const auto count = static_cast<uint64_t>(
      requireTableLength(axis_.outputSize, "the output size for a scale that is not a small ratio"));
  std::vector<double> table(axis_.outputSize.isDynamic() ? std::bit_ceil(count) : count);
  for (uint64_t n = 0; n < count; ++n) table[n] = function(computeCoordinate(static_cast<int64_t>(n)));
  return makeConstantTable(graph_, type, {std::ssize(table)}, table).at({outputIndex});
}

Expr SourceCoordinates::getRounded(const Expr& outputIndex, Rounding rounding) const {
  if (quotient_) {
    const Dim divisor = quotient_->divisor;
    const Dim bias[] = {0, divisor - 1, (divisor - 1) / 2, divisor / 2};
    return (outputIndex * quotient_->slope + (quotient_->offset + bias[static_cast<int>(rounding)])) / divisor;
  }
  const Expr index = lookUpTable(outputIndex, DataType::Int32, [&](double x) {
    const double choices[] = {std::floor(x), std::ceil(x), std::ceil(x - 0.5), std::floor(x + 0.5)};
    return std::clamp<double>(choices[static_cast<int>(rounding)], -kMaxTensorElements, kMaxTensorElements);
  });
  return cast(index, DataType::Int64);
}

Expr SourceCoordinates::getFraction(const Expr& outputIndex, DataType type) const {
  if (!quotient_) return lookUpTable(outputIndex, type, [](double x) { return x - std::floor(x); });
  const Expr remainder = (outputIndex * quotient_->slope + quotient_->offset) % quotient_->divisor;
  return cast(remainder, type) / cast(quotient_->divisor, type);
}

Expr SourceCoordinates::isOutside(const Expr& outputIndex) const {
  const auto last = static_cast<double>(axis_.inputSize.value() - 1);
  return lookUpTable(outputIndex, DataType::Bool, [&](double x) { return x < 0 || x > last; });
}

}  // namespace texelrt::ops
