#pragma once

#include "texelrt/tensor.h"

namespace texelrt {

/// The index of the element at row-major `position`.
inline Shape unravelIndex(int64_t position, Shape shape) {
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t extent = shape[axis];
    shape[axis] = position % extent;
    position /= extent;
  }
  return shape;
}

}  // namespace texelrt
