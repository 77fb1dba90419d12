// Maps the output indices of a Resize to input coordinates along one axis.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

enum class CoordinateMode {
  HalfPixel,
  HalfPixelSymmetric,
  PytorchHalfPixel,
  TfHalfPixel,
  AlignCorners,
  Asymmetric,
  Crop,
};

enum class Rounding { Floor, Ceil, HalfDown, HalfUp };

struct ResizeAxis {
  int axis = 0;
  Dim inputSize;
  Dim outputSize;
  double scale = 1;  ///< Unless it has a `ratio`. Read it through the functions below.
  /// The scale as (numerator, denominator), if it is an exact ratio.
  std::optional<std::pair<Dim, Dim>> ratio{};
  double cropBegin = 0;
  double cropEnd = 1;
  /// The output is a window of the resized axis that starts at this index. Only for CoordinateMode::HalfPixel.
  int64_t outputBegin = 0;

  static ResizeAxis fromSize(int axis, Dim inputSize, Dim outputSize);
  static ResizeAxis fromScale(int axis, Dim inputSize, double scale);

  bool isShrinking() const { return ratio ? ratio->first < ratio->second : scale < 1; }
  bool isUnscaled() const { return ratio ? ratio->first == ratio->second : scale == 1; }
  /// Specializes the plan to a dynamic ratio.
  double getScale() const {
    return ratio ? static_cast<double>(ratio->first.value()) / static_cast<double>(ratio->second.value()) : scale;
  }
};

/// Coordinates are exact integer quotients where possible, which preserves dynamic dimensions and makes integer
/// upsampling a view. Otherwise they are tables computed in double precision.
class SourceCoordinates {
 public:
  SourceCoordinates(Graph& graph, const ResizeAxis& axis, CoordinateMode coordinateMode);

  /// The rounded input coordinate as an Int64. It may be out of range.
  Expr getRounded(const Expr& outputIndex, Rounding rounding) const;
  /// The coordinate minus its floor.
  Expr getFraction(const Expr& outputIndex, DataType type) const;
  /// Whether the coordinate of a crop is outside the input.
  Expr isOutside(const Expr& outputIndex) const;

 private:
  /// (slope × output index + offset) / divisor
  struct AffineQuotient {
    Dim slope, offset, divisor;
  };

  std::optional<AffineQuotient> findQuotient() const;
  double computeCoordinate(int64_t outputIndex) const;
  Expr lookUpTable(const Expr& outputIndex, DataType type, const std::function<double(double)>& function) const;

  Graph& graph_;
  ResizeAxis axis_;
  CoordinateMode coordinateMode_;
  std::optional<AffineQuotient> quotient_;
};

}  // namespace texelrt::ops
