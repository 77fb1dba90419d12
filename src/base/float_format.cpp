#include "base/float_format.h"

#include <bit>
#include <cmath>

#include "base/data_type.h"
#include "base/fail.h"

namespace texelrt {

using SpecialValues = FloatFormat::SpecialValues;

uint32_t FloatFormat::getMaxFiniteBits() const {
  const uint32_t allOnes = (1U << (exponentBits + mantissaBits)) - 1;
  if (specialValues == SpecialValues::Ieee) return allOnes - (1U << mantissaBits);
  return specialValues == SpecialValues::NanIsAllOnes ? allOnes - 1 : allOnes;
}

FloatFormat getFloatFormat(DataType type) {
  switch (type) {
    case DataType::Float16: return {5, 10, 15, SpecialValues::Ieee};
    case DataType::BFloat16: return {8, 7, 127, SpecialValues::Ieee};
    case DataType::Float8E4M3FN: return {4, 3, 7, SpecialValues::NanIsAllOnes};
    case DataType::Float8E4M3FNUZ: return {4, 3, 8, SpecialValues::NanIsNegativeZero};
    case DataType::Float8E5M2: return {5, 2, 15, SpecialValues::Ieee};
    case DataType::Float8E5M2FNUZ: return {5, 2, 16, SpecialValues::NanIsNegativeZero};
    case DataType::Float8E8M0: return {8, 0, 127, SpecialValues::NanIsAllOnes};
    case DataType::Float6E2M3: return {2, 3, 1, SpecialValues::None};
    case DataType::Float6E3M2: return {3, 2, 3, SpecialValues::None};
    case DataType::Float4E2M1: return {2, 1, 1, SpecialValues::None};
    default: failInvalid("{} is not a narrow float type", toString(type));
  }
}

double getMaxFinite(DataType type) { return decodeFloat(type, getFloatFormat(type).getMaxFiniteBits()); }

float decodeFloat(DataType type, uint32_t bits) {
  if (type == DataType::BFloat16) return std::bit_cast<float>(bits << 16);
  const FloatFormat format = getFloatFormat(type);
  const uint32_t signBit = 1U << (format.exponentBits + format.mantissaBits);
  const uint32_t magnitude = bits & (signBit - 1);
  const float sign = (bits & signBit) != 0 ? -1 : 1;
  if (format.specialValues == SpecialValues::NanIsNegativeZero && bits == signBit) return NAN;
  if (magnitude > format.getMaxFiniteBits()) {
    const bool isInfinite = format.specialValues == SpecialValues::Ieee && magnitude == format.getMaxFiniteBits() + 1;
    return std::copysign(isInfinite ? INFINITY : NAN, sign);
  }
  const int exponent = static_cast<int>(magnitude >> format.mantissaBits) - format.bias;
  const uint32_t leadingOne = 1U << format.mantissaBits;
  const uint32_t significand = (magnitude & (leadingOne - 1)) | (exponent < format.getMinExponent() ? 0 : leadingOne);
  return sign *
         std::ldexp(static_cast<float>(significand), std::max(exponent, format.getMinExponent()) - format.mantissaBits);
}

uint32_t encodeFloat(DataType type, double value) {
  const FloatFormat format = getFloatFormat(type);
  const uint32_t signBit = 1U << (format.exponentBits + format.mantissaBits);
  const uint32_t sign = format.mantissaBits > 0 && std::signbit(value) ? signBit : 0;
  const uint32_t maxFinite = format.getMaxFiniteBits();

  int64_t magnitude = int64_t{maxFinite} + 1;
  if (std::isfinite(value)) {
    const int exponent = value == 0 ? format.getMinExponent() : std::max(std::ilogb(value), format.getMinExponent());
    // The significand includes the leading one, so a carry out of it increments the exponent.
    const int64_t significand = std::llrint(std::ldexp(std::abs(value), format.mantissaBits - exponent));
    magnitude = std::max<int64_t>((int64_t{exponent + format.bias - 1} << format.mantissaBits) + significand, 0);
  }
  if (magnitude <= maxFinite) {
    return magnitude == 0 && format.specialValues == SpecialValues::NanIsNegativeZero ? 0 : sign | magnitude;
  }
  switch (format.specialValues) {
    case SpecialValues::Ieee: return sign | (maxFinite + 1) | (std::isnan(value) ? 1U << (format.mantissaBits - 1) : 0);
    case SpecialValues::NanIsAllOnes: return sign | (maxFinite + 1);
    case SpecialValues::NanIsNegativeZero: return signBit;
    case SpecialValues::None: break;
  }
  return std::isnan(value) ? 0 : sign | maxFinite;
}

}  // namespace texelrt
