#include "ir/float_rounding.h"

#include <cmath>

#include "base/float_format.h"

namespace texelrt::ir {

Expr roundToFormat(const Expr& x, DataType type) {
  using enum FloatFormat::SpecialValues;
  constexpr int kFloat32MantissaBits = 23;
  constexpr int kFloat32MinExponent = -126;
  constexpr uint32_t kSignBit = 1U << 31;
  const FloatFormat format = getFloatFormat(type);
  const Expr bits = bitcast(x, DataType::UInt32);
  const Expr magnitude = bits & (kSignBit - 1);

  const int droppedBits = kFloat32MantissaBits - format.mantissaBits;
  const Expr isOdd = format.mantissaBits == 0 ? literal(DataType::UInt32, 1.0) : (magnitude >> droppedBits) & 1;
  Expr rounded = bitcast((magnitude + isOdd + ((1U << (droppedBits - 1)) - 1)) & (~0U << droppedBits), x.type());
  const double minNormal = std::ldexp(1.0, format.getMinExponent());
  if (format.getMinExponent() > kFloat32MinExponent) {
    const double spacing = std::ldexp(minNormal, -format.mantissaBits);
    rounded = select(abs(x) < minNormal, roundEven(abs(x) * (1 / spacing)) * spacing, rounded);
  }

  const double maxFinite = getMaxFinite(type);
  const double overflow = format.specialValues == Ieee ? HUGE_VAL : format.specialValues == None ? maxFinite : NAN;
  rounded = select(rounded > maxFinite, overflow, rounded);
  if (format.mantissaBits == 0) {
    rounded = maximum(rounded, minNormal);
  } else {
    const Expr withSign = bitcast(bitcast(rounded, DataType::UInt32) | (bits & kSignBit), x.type());
    rounded = format.specialValues == NanIsNegativeZero ? select(equal(rounded, 0.0), 0.0, withSign) : withSign;
  }
  return select(isNaN(x), format.specialValues == None ? Expr(0.0) : x, rounded);
}

Expr clampToFinite(const Expr& x, DataType type) { return clamp(x, -getMaxFinite(type), getMaxFinite(type)); }

}  // namespace texelrt::ir
