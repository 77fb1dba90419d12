#include "compiler/codegen/bit_fields.h"

#include "shader/builder.h"
#include "shader/components.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Op;

namespace {

Expr shiftWord(Op op, const Expr& word, const Expr& count) {
  return count.asInteger() == 0 ? word : ir::apply(op, {word, cast(count, DataType::Int32)});
}

}  // namespace

Expr extractInteger(const BitField& field) {
  const auto& [word, offset, width, isSigned] = field;
  if (!isSigned) return shiftWord(Op::ShiftRight, word, offset) & ((1 << width) - 1);
  return shiftWord(Op::ShiftLeft, word, 32 - width - offset) >> (32 - width);
}

// Converting an integer takes two shifts and a conversion, which GPUs run at half rate or less. Instead, the field
// stays where it is and becomes the mantissa of a float whose exponent gives its lowest bit the value 1. Subtracting
// the same float without the field leaves the integer. Flipping the sign bit turns two's complement into an offset.
Expr extractFloats(const std::array<BitField, 4>& fields) {
  constexpr int kMantissaBits = 23;
  constexpr int kExponentBias = 127;
  constexpr int kHalfWordBits = 16;
  const BitField& first = fields[0];
  const bool sharesOffset = first.offset.op() == Op::Literal && std::ranges::all_of(fields, [&](const BitField& field) {
                              return field.offset.equals(first.offset);
                            });
  const int lowestBit = sharesOffset ? static_cast<int>(first.offset->value.integer % kHalfWordBits) : 0;
  std::array<Expr, 4> words;
  for (size_t i = 0; i < 4; ++i)
    words.at(i) = shiftWord(Op::ShiftRight, fields.at(i).word, fields.at(i).offset - lowestBit);
  const Expr texel = shader::joinComponents(words);

  const int exponentBits = (kExponentBias + kMantissaBits - lowestBit) << kMantissaBits;
  const int signBit = first.isSigned ? 1 << (lowestBit + first.width - 1) : 0;
  // A driver could fold a literal into a later operation, which would then lose precision.
  const Expr base = cast(shader::Builder::makeOpaqueUniform(0), DataType::Int32) ^ (exponentBits | signBit);
  const auto applyBitwise = [&](Op op, const Expr& x, const Expr& scalar) {
    return shader::makeOperation(op, DataType::Int32,
                                 {x, x->componentCount == 4 ? shader::broadcastToTexel(scalar) : scalar});
  };
  const Expr mask = ir::cast(((1 << first.width) - 1) << lowestBit, DataType::Int32);
  const Expr bits = applyBitwise(Op::BitXor, applyBitwise(Op::BitAnd, texel, mask), base);
  return shader::makeOperation(
      Op::Sub, DataType::Float32,
      {shader::makeOperation(Op::Bitcast, DataType::Float32, {bits}), bitcast(base, DataType::Float32)});
}

}  // namespace texelrt::compiler
