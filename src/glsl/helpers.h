// Helper macros and functions that are emitted into a GLSL shader that uses them.
#pragma once

#include <cstdint>
#include <string_view>

namespace texelrt::glsl {

/// Each comes after those that it uses.
enum class Helper : uint8_t {
  Infinity,
  NotANumber,
  PackHalves,
  UnpackHalves,
  PackHalvesByBits,  ///< GLSL 3.30 has no packHalf2x16.
  UnpackHalvesByBits,
};

std::string_view getHelperSource(Helper helper);

}  // namespace texelrt::glsl
