#pragma once

#include <cstdint>

namespace texelrt::texture {

/// What conversions must know about the internal format of a caller's texture. It has no padding bytes.
struct CallerFormat {
  uint8_t componentCount = 4;
  bool isSrgb = false;
  bool isFloat = false;
};

}  // namespace texelrt::texture
