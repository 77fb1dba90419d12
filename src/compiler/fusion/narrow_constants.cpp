#include "compiler/fusion/narrow_constants.h"

#include <bit>
#include <cmath>

#include "base/float_format.h"
#include "ir/rewrite.h"
#include "shader/native.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Op;
using ir::Value;

namespace {

// Room for a concatenation of a few block-quantized weights.
constexpr int kMaxDecodeOperations = 40;

/// The smallest power of two, from 2, whose two's complement or unsigned integers cover `range`.
int countIntegerBits(ir::Range range) {
  const auto magnitude = static_cast<uint64_t>(std::max(range.high, ~range.low));
  return static_cast<int>(std::bit_ceil<unsigned>(std::max<int>(std::bit_width(magnitude) + (range.low < 0), 2)));
}

/// Whether each element is zero, or an element of a constant that `isNarrow` accepts.
bool onlyMovesElements(const Expr& expr, const std::function<bool(Value)>& isNarrow) {
  if (expr.op() == Op::Select)
    return onlyMovesElements(expr.arg(1), isNarrow) && onlyMovesElements(expr.arg(2), isNarrow);
  return expr.op() == Op::Load ? isNarrow(Value(expr->source)) : expr.op() == Op::Literal && expr->value.real == 0;
}

}  // namespace

NarrowConstants::NarrowConstants(std::span<const Value> values, int64_t minElementCount) {
  for (const Value value : values) {
    if (!value->isConstant || value.size() < minElementCount) continue;
    const int elementBits = countElementBits(value);
    storageByValueId_[value->id] = {elementBits, countDecodeOperations(value, elementBits)};
  }
}

NarrowConstants::Storage NarrowConstants::getStorage(Value value) const {
  const auto found = storageByValueId_.find(value->id);
  return found == storageByValueId_.end() ? Storage{} : found->second;
}

int NarrowConstants::countElementBits(Value value) const {
  const int typeBits = static_cast<int>(std::bit_ceil<unsigned>(getBitWidth(value.type())));
  if (typeBits >= 32 || value.type() == DataType::Bool) return 32;
  if (!isFloat(value.type())) return std::min(countIntegerBits(value->range), typeBits);
  // Arithmetic on narrow floats is not rounded, so its results need 32 bits.
  const bool isExact = value->primitive == ir::Primitive::Constant ||
                       (value->primitive == ir::Primitive::Map && value->body->size < 1024 &&
                        onlyMovesElements(value->body, [&](Value source) { return getElementBits(source) < 32; }));
  return isExact ? typeBits : 32;
}

int NarrowConstants::countDecodeOperations(Value value, int elementBits) const {
  if (value->primitive != ir::Primitive::Map) return 0;
  bool widens = false;
  int count = 0;
  for (const Value input : value->inputs) {
    const Storage storage = getStorage(input);
    const bool isNarrower = isDecoded(input) ? elementBits == 32 : storage.elementBits < elementBits;
    // Scales and zero points are several times smaller than the weights that they apply to.
    if (!isNarrower && 4 * input.size() > value.size()) return 0;
    widens |= isNarrower;
  }
  bool isCheap = true;
  ir::BoundsAnalyzer bounds;
  forEachSubexpression(value->body, [&](const Expr& x) {
    isCheap &= shader::fitsShader(x, bounds) && !getProperties(x.op()).isCostly;
    if (x.op() == Op::Load) {
      count += std::max(getStorage(Value(x->source)).operationCount, 1);
    } else if (!x->args.empty() && x.type() != DataType::Int64) {
      ++count;
    }
  });
  return widens && isCheap && count <= kMaxDecodeOperations ? count : 0;
}

Expr decodeFloatBits(const Expr& bits, DataType type) {
  constexpr int kMantissaBits = 23;
  constexpr int kBias = 127;
  constexpr int kInfinity = 0x7f800000;
  constexpr int kNaN = 0x7fc00000;
  using enum FloatFormat::SpecialValues;
  const FloatFormat format = getFloatFormat(type);
  const Expr word = cast(bits, DataType::Int32);
  const int shift = kMantissaBits - format.mantissaBits;
  if (type == DataType::BFloat16) return bitcast(word << shift, DataType::Float32);

  const int magnitudeBits = format.exponentBits + format.mantissaBits;
  const Expr magnitude = word & ((1 << magnitudeBits) - 1);
  Expr result = (magnitude << shift) + ((kBias - format.bias) << kMantissaBits);
  if (format.mantissaBits == 0) {
    result = maximum(result, 1 << (kMantissaBits - 1));  // The smallest power of two is subnormal in Float32.
  } else {
    const double spacing = std::ldexp(1.0, format.getMinExponent() - format.mantissaBits);
    const Expr subnormal = bitcast(cast(magnitude, DataType::Float32) * spacing, DataType::Int32);
    result = select(magnitude < (1 << format.mantissaBits), subnormal, result) | (word >> magnitudeBits << 31);
  }
  const int64_t maxFinite = format.getMaxFiniteBits();
  if (format.specialValues == Ieee)
    result = select(equal(magnitude, maxFinite + 1), (result & INT32_MIN) | kInfinity, result);
  const Expr isNaN = format.specialValues == NanIsNegativeZero
                         ? equal(word, 1 << magnitudeBits)
                         : magnitude > maxFinite + (format.specialValues == Ieee ? 1 : 0);
  return bitcast(select(isNaN, kNaN, result), DataType::Float32);
}

}  // namespace texelrt::compiler
