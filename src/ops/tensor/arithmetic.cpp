#include "ir/float_rounding.h"
#include "ops/builders.h"
#include "ops/nn/integer_products.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

Value getNumericInput(Context& c) { return requireNumeric(c.getInput(0), "input 0"); }

template <Op kOp>
Value lowerNumericUnary(Context& c) {
  return mapElementwise(c.graph, getNumericInput(c), [](const Expr& x) { return ir::apply(kOp, {x}); });
}

template <Op kOp>
Value lowerFloatUnary(Context& c) {
  requireFloat(c.getInput(0), "input 0");
  return lowerNumericUnary<kOp>(c);
}

template <Op kOp>
Value lowerNumericBinary(Context& c) {
  getNumericInput(c);
  return lowerBinary(c, [](const Expr& a, const Expr& b) { return ir::apply(kOp, {a, b}); });
}

template <Op kOp>
Value lowerVariadic(Context& c) {
  Value result = getNumericInput(c);
  for (const Value next : sliceList(c.getInputs(), 1)) {
    requireSameType(result, next);
    result = mapElementwise(c.graph, result, next, [](const Expr& a, const Expr& b) { return ir::apply(kOp, {a, b}); });
  }
  return result;
}

Value lowerMean(Context& c) {
  requireFloat(c.getInput(0), "input 0");
  return mapElementwise(c.graph, lowerVariadic<Op::Add>(c), [&](const Expr& sum) { return sum / c.getInputCount(); });
}

Value lowerDiv(Context& c) {
  return isFloat(c.getInput(0).type()) ? lowerNumericBinary<Op::Div>(c) : lowerNumericBinary<Op::TruncDiv>(c);
}

Value lowerMod(Context& c) {
  const bool truncates = c.readBool("fmod");
  const bool isFloatInput = isFloat(getNumericInput(c).type());
  if (isFloatInput && !truncates && c.getOpset() < 28)
    failInvalid("attribute 'fmod' must be 1 for {} inputs before opset 28, not 0", toString(c.getInput(0).type()));
  return lowerBinary(c, [&](const Expr& a, const Expr& b) {
    if (!isFloatInput) return truncates ? a - ir::apply(Op::TruncDiv, {a, b}) * b : a % b;
    const Expr remainder = a % b;
    if (truncates) return remainder;
    const Expr floored = select(equal(remainder < 0, b < 0), remainder, remainder + b);
    return select(equal(remainder, 0), select(b < 0, ir::literal(b.type(), -0.0), 0), floored);
  });
}

/// The type in which Pow is computed, wide enough for both operands.
DataType getPowerType(DataType base, DataType exponent) {
  if (base == exponent) return base;
  if (isFloat(base)) return isNarrowFloat(base) ? DataType::Float32 : base;
  return isFloat(exponent) ? DataType::Float64 : DataType::Int64;
}

Value lowerPow(Context& c) {
  const DataType type = getNumericInput(c).type();
  const Value exponent = requireNumeric(getSecondOperand(c), "exponent");
  const DataType computeType = getPowerType(type, exponent.type());
  return mapElementwise(c.graph, c.getInput(0), castTo(c.graph, exponent, computeType),
                        [&](const Expr& a, const Expr& b) {
                          return ir::castUnrounded(ir::apply(Op::Pow, {ir::cast(a, computeType), b}), type);
                        });
}

Value lowerReciprocal(Context& c) {
  return mapElementwise(c.graph, requireFloat(c.getInput(0), "input 0"), [](const Expr& x) { return 1 / x; });
}

Value lowerErf(Context& c) {
  const auto erf = [](const Expr& x) { return ir::apply(Op::Erf, {x}); };
  return mapElementwise(c.graph, getNumericInput(c), [&](const Expr& x) { return applyAsFloat(x, erf); });
}

Value lowerSign(Context& c) {
  return mapElementwise(c.graph, getNumericInput(c), [](const Expr& x) {
    if (x.type() != DataType::Float32) return ir::select(x > 0, 1, isUnsigned(x.type()) ? x : ir::select(x < 0, -1, x));
    // GPUs may flush denormals to zero in float comparisons, so this tests the bits.
    const Expr bits = ir::bitcast(x, DataType::Int32);
    return ir::select(ir::equal(bits & INT32_MAX, 0) || ir::isNaN(x), x, ir::select(bits < 0, -1.0, 1.0));
  });
}

Value lowerClip(Context& c) {
  const Value x = getNumericInput(c);
  const auto readBound = [&](std::string_view name, size_t inputIndex) -> Expr {
    if (c.getOpset() < 11) return c.hasAttribute(name) ? ir::literal(x.type(), c.readFloat(name)) : Expr();
    return c.hasInput(inputIndex) ? loadOnlyElement(requireType(c.getInput(inputIndex), x.type(), name), name) : Expr();
  };
  const Expr low = readBound("min", 1);
  const Expr high = readBound("max", 2);
  return mapElementwise(c.graph, x, [&](const Expr& element) {
    const Expr lowerBounded = low.isDefined() ? ir::maximum(element, low) : element;
    return high.isDefined() ? ir::minimum(lowerBounded, high) : lowerBounded;
  });
}

/// Float8E8M0 holds only powers of two, so a cast to it first discards the mantissa as `roundMode` says.
Expr roundToPowerOfTwo(const Expr& x, std::string_view roundMode) {
  constexpr uint32_t kMantissaMask = (1U << 23) - 1;
  if (roundMode == "nearest") return x;
  const Expr bits = ir::bitcast(abs(x), DataType::UInt32) + (roundMode == "up" ? kMantissaMask : 0);
  return select(isNaN(x), x, ir::bitcast(bits & ~kMantissaMask, DataType::Float32));
}

Value lowerCast(Context& c, DataType type) {
  const bool saturates = c.readBool("saturate", true);
  const std::string_view roundMode = c.readEnum("round_mode", {"up", "down", "nearest"});
  if (const Value floats = type == DataType::Float32 ? contractAsFloats(c.graph, c.getInput(0)) : Value())
    return floats;
  return mapElementwise(c.graph, c.getInput(0), [&](Expr x) {
    if (isFloat(type) && getBitWidth(type) == 8) {
      x = ir::cast(x, DataType::Float32);
      if (saturates) x = ir::clampToFinite(x, type);
      if (type == DataType::Float8E8M0) x = roundToPowerOfTwo(x, roundMode);
    }
    if (isFloat(x.type()) && isInteger(type) && isEncoded(type)) {
      // The specification leaves values out of range undefined. ONNX's reference implementation gives zero.
      x = select(x > ir::getRange(type).low - 1 && x < ir::getRange(type).high + 1, x, 0);
    }
    return ir::cast(x, type);
  });
}

Value lowerBitCast(Context& c) {
  const Value x = c.getInput(0);
  const DataType type = readTypeAttribute(c, "to");
  return mapElementwise(c.graph, x, [&](const Expr& element) { return ir::bitcast(element, type); });
}

}  // namespace

Family getArithmeticFamily() {
  static constexpr Operator kOperators[] = {
      {"Abs", 1, 1, "", lowerNumericUnary<Op::Abs>},
      {"Acos", 7, 1, "", lowerFloatUnary<Op::Acos>},
      {"Acosh", 9, 1, "", lowerFloatUnary<Op::Acosh>},
      {"Add", 1, 2, "axis broadcast", lowerNumericBinary<Op::Add>},
      {"Asin", 7, 1, "", lowerFloatUnary<Op::Asin>},
      {"Asinh", 9, 1, "", lowerFloatUnary<Op::Asinh>},
      {"Atan", 7, 1, "", lowerFloatUnary<Op::Atan>},
      {"Atanh", 9, 1, "", lowerFloatUnary<Op::Atanh>},
      {"BitCast", 26, 1, "to", lowerBitCast},
      {"Cast", 6, 1, "to saturate round_mode", [](Context& c) { return lowerCast(c, readTypeAttribute(c, "to")); }},
      {"CastLike", 15, 2, "saturate round_mode", [](Context& c) { return lowerCast(c, c.getInput(1).type()); }},
      {"Ceil", 1, 1, "", lowerFloatUnary<Op::Ceil>},
      {"Clip", 1, 3, "min max", lowerClip},
      {"Cos", 7, 1, "", lowerFloatUnary<Op::Cos>},
      {"Cosh", 9, 1, "", lowerFloatUnary<Op::Cosh>},
      {"Div", 1, 2, "axis broadcast", lowerDiv},
      {"Erf", 9, 1, "", lowerErf},
      {"Exp", 1, 1, "", lowerFloatUnary<Op::Exp>},
      {"Expm1", 29, 1, "", lowerFloatUnary<Op::Expm1>},
      {"Floor", 1, 1, "", lowerFloatUnary<Op::Floor>},
      {"Log", 1, 1, "", lowerFloatUnary<Op::Log>},
      {"Log1p", 29, 1, "", lowerFloatUnary<Op::Log1p>},
      {"Max", 1, kVariadic, "", lowerVariadic<Op::Max>},
      {"Mean", 1, kVariadic, "", lowerMean},
      {"Min", 1, kVariadic, "", lowerVariadic<Op::Min>},
      {"Mod", 10, 2, "fmod", lowerMod},
      {"Mul", 1, 2, "axis broadcast", lowerNumericBinary<Op::Mul>},
      {"Neg", 1, 1, "", lowerNumericUnary<Op::Neg>},
      {"Pow", 1, 2, "axis broadcast", lowerPow, "An integer to a float power runs on the host."},
      {"Reciprocal", 1, 1, "", lowerReciprocal},
      {"Round", 11, 1, "", lowerFloatUnary<Op::Round>},
      {"Sign", 9, 1, "", lowerSign},
      {"Sin", 7, 1, "", lowerFloatUnary<Op::Sin>},
      {"Sinh", 9, 1, "", lowerFloatUnary<Op::Sinh>},
      {"Sqrt", 1, 1, "", lowerFloatUnary<Op::Sqrt>},
      {"Sub", 1, 2, "axis broadcast", lowerNumericBinary<Op::Sub>},
      {"Sum", 1, kVariadic, "", lowerVariadic<Op::Add>},
      {"Tan", 7, 1, "", lowerFloatUnary<Op::Tan>},
      {"Tanh", 1, 1, "", lowerFloatUnary<Op::Tanh>},
  };
  return {"Arithmetic", kOperators};
}

}  // namespace texelrt::ops
