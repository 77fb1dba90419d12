// The bit layouts of the float types that are narrower than Float32.
#pragma once

#include "texelrt/tensor.h"

namespace texelrt {

struct FloatFormat {
  enum class SpecialValues : uint8_t {
    Ieee,               ///< The largest exponent encodes infinity and NaN.
    NanIsAllOnes,       ///< No infinity.
    NanIsNegativeZero,  ///< No infinity and no negative zero.
    None,               ///< Overflow saturates, and NaN becomes zero.
  };

  int exponentBits;
  int mantissaBits;  ///< Zero only for Float8E8M0, which also has no sign, zero or subnormals.
  int bias;
  SpecialValues specialValues;

  int getMinExponent() const { return (mantissaBits == 0 ? 0 : 1) - bias; }  ///< Of a normal number.
  uint32_t getMaxFiniteBits() const;
};

/// `type` must satisfy isNarrowFloat.
FloatFormat getFloatFormat(DataType type);
double getMaxFinite(DataType type);

}  // namespace texelrt
