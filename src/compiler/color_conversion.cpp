#include "compiler/color_conversion.h"

namespace texelrt::compiler {

using ir::Expr;

namespace {

/// `base` must be positive.
Expr raiseToPower(const Expr& base, double exponent) { return exp(log(base) * exponent); }

/// The weights of red and blue in luma.
std::pair<double, double> getLumaCoefficients(ColorMatrix matrix) {
  if (matrix == ColorMatrix::Bt601) return {0.299, 0.114};
  return matrix == ColorMatrix::Bt709 ? std::pair(0.2126, 0.0722) : std::pair(0.2627, 0.0593);
}

}  // namespace

Expr encodeSrgb(const Expr& linear) {
  constexpr double kLinearLimit = 0.0031308;
  const Expr curve = raiseToPower(maximum(linear, kLinearLimit), 1 / 2.4) * (1.055 * 255) - 0.055 * 255;
  // Drivers decode approximately, which the rounding undoes.
  return roundEven(select(linear <= kLinearLimit, linear * (12.92 * 255), curve)) * (1.0 / 255);
}

Expr decodeSrgb(const Expr& encoded) {
  constexpr double kLinearLimit = 0.04045;
  // Drivers encode approximately too, so the value is first moved to the centre of its 8-bit level.
  const Expr level = roundEven(clamp(encoded, 0.0, 1.0) * 255.0) * (1.0 / 255);
  return select(level <= kLinearLimit, level * (1 / 12.92), raiseToPower((level + 0.055) * (1 / 1.055), 2.4));
}

Expr convertYCbCr(const Expr& luma, const Expr& cb, const Expr& cr, int component, ColorMatrix matrix,
                  bool isFullRange) {
  const auto [red, blue] = getLumaCoefficients(matrix);
  const double green = 1 - red - blue;
  const auto weightChroma = [&](const Expr& sample, double weight) {
    return (sample - 128.0 / 255) * (weight * (isFullRange ? 1 : 255.0 / 224));
  };
  Expr value = isFullRange ? luma : (luma - 16.0 / 255) * (255.0 / 219);
  if (component != 0) value = value + weightChroma(cb, 2 * (1 - blue) * (component == 2 ? 1 : -blue / green));
  if (component != 2) value = value + weightChroma(cr, 2 * (1 - red) * (component == 0 ? 1 : -red / green));
  return clamp(value, 0.0, 1.0);
}

}  // namespace texelrt::compiler
