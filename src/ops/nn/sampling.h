// Interpolated sampling of images.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

enum class Filter { Nearest, Linear, Cubic };
enum class Border { Zeros, Edge, Reflect, ReflectAboutCenters };

/// The number of taps on each side of the sample, for an interpolating filter.
inline int64_t getFilterRadius(Filter filter) { return filter == Filter::Cubic ? 2 : 1; }
/// The weight of a tap at distance `offset` from the sample. `a` is the coefficient of Keys' cubic.
Expr computeFilterWeight(Filter filter, const Expr& offset, double a);

struct Sampler {
  Value images;  ///< [batch, channels, image...]
  Filter filter;
  Border border;

  Dims getTapShape() const;
  /// One tap's weighted term of the sample at `position`, which is in pixels and determines the result's type.
  Expr computeTerm(const Expr& batch, const Expr& channel, const Index& position, const Index& tap) const;
};

}  // namespace texelrt::ops
