// The lowering of Resize, which also scales the caller's textures.
#pragma once

#include "ops/nn/resize_axis.h"
#include "ops/nn/sampling.h"

namespace texelrt::ops {

struct ResizeOptions {
  Filter filter = Filter::Nearest;
  CoordinateMode coordinateMode = CoordinateMode::Asymmetric;
  /// Unset before opset 11, which rounds down when upsampling and up when downsampling.
  std::optional<Rounding> rounding{};
  double cubicCoefficient = 0;
  bool antialias = false;
  bool excludeOutside = false;
  double extrapolation = 0;
  /// If set, each tap evaluates this instead of loading the input, which is then never materialized. For one axis only.
  Graph::Element computeInput{};
};

Value resample(Graph& graph, Value x, std::vector<ResizeAxis> axes, const ResizeOptions& options);

}  // namespace texelrt::ops
