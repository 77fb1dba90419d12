#include "glsl/helpers.h"

namespace texelrt::glsl {

std::string_view getHelperSource(Helper helper) {
  switch (helper) {
    case Helper::Infinity: return "#define rt_infinity uintBitsToFloat(0x7f800000u)\n";
    case Helper::NotANumber: return "#define rt_nan uintBitsToFloat(0x7fc00000u)\n";
    case Helper::PackHalves:
      return R"(uvec2 rt_packHalves(vec4 value) {
  return uvec2(packHalf2x16(value.xy), packHalf2x16(value.zw));
}
)";
    case Helper::UnpackHalves:
      return R"(vec4 rt_unpackHalves(uvec2 words) {
  return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
}
)";
    case Helper::PackHalvesByBits:
      return R"(uint rt_toHalf(float value) {
  uint bits = floatBitsToUint(abs(value)) & 0x7fffffffu;
  uint magnitude = min((bits - 0x38000000u + 0xfffu + ((bits >> 13) & 1u)) >> 13, 0x7c00u);
  if (bits < 0x38800000u) magnitude = uint(roundEven(abs(value) * 16777216.0));
  if (bits > 0x7f800000u) magnitude = 0x7e00u;
  return ((floatBitsToUint(value) >> 16) & 0x8000u) | magnitude;
}

uvec2 rt_packHalves(vec4 value) {
  return uvec2(rt_toHalf(value.x) | (rt_toHalf(value.y) << 16), rt_toHalf(value.z) | (rt_toHalf(value.w) << 16));
}
)";
    case Helper::UnpackHalvesByBits:
      return R"(float rt_fromHalf(uint word) {
  uint magnitude = word & 0x7fffu;
  uint bits = (magnitude << 13) + (magnitude < 0x7c00u ? 0x38000000u : 0x70000000u);
  if (magnitude < 0x400u) bits = floatBitsToUint(float(magnitude) / 16777216.0);
  return uintBitsToFloat(((word & 0x8000u) << 16) | bits);
}

vec4 rt_unpackHalves(uvec2 words) {
  return vec4(rt_fromHalf(words.x), rt_fromHalf(words.x >> 16), rt_fromHalf(words.y), rt_fromHalf(words.y >> 16));
}
)";
  }
  return {};
}

}  // namespace texelrt::glsl
