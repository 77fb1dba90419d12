// Integer division that rounds up. For extents that may be dynamic, see ir/dim.h.
#pragma once

#include <cstdint>

namespace texelrt {

constexpr int64_t divideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace texelrt
