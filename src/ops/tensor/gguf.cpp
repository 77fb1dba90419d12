// DequantizePacked: the block formats of GGUF.
#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

/// Loads the fields of the block that holds one output element.
struct GgufBlock {
  Graph& graph;
  Value blocks;  ///< [block, byte]
  Expr blockIndex;
  Expr element;  ///< The index in the block.

  Expr loadByte(const Expr& offset) const { return cast(blocks.at({blockIndex, offset}), DataType::Int64); }
  Expr loadSignedByte(const Expr& offset) const { return (loadByte(offset) ^ 128) - 128; }

  /// Field `index` of an array of `bits`-wide fields. Each run of `stride` bytes holds `stride` consecutive fields in
  /// its low bits, the next `stride` fields in the bits above, and so on.
  Expr loadField(int offset, int bits, int stride, const Expr& index) const {
    const int fieldsPerRun = stride * 8 / bits;
    return (loadByte(index / fieldsPerRun * stride + index % stride + offset) >>
            (index % fieldsPerRun / stride * bits)) &
           ((1 << bits) - 1);
  }
  Expr loadCode(int offset, int bits, int stride) const { return loadField(offset, bits, stride, element); }

  Expr loadFloat16(int offset) const {
    const Value values = graph.map({blocks.dim(0)}, [&](const Index& i) {
      const GgufBlock block{graph, blocks, i[0], 0};
      const Expr bits = cast(block.loadByte(offset) + block.loadByte(offset + 1) * 256, DataType::UInt16);
      return cast(bitcast(bits, DataType::Float16), DataType::Float32);
    });
    return values.at({blockIndex});
  }

  Expr lookUp(const std::vector<float>& table, const Expr& code) const {
    return graph.constant(Tensor({std::ssize(table)}, table)).at({code});
  }
};

Expr castToFloat(const Expr& code) { return cast(code, DataType::Float32); }

Expr loadNonLinearCode(const GgufBlock& b, int offset) {
  return b.lookUp({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113},
                  b.loadCode(offset, 4, 16));
}

/// Q4_K and Q5_K have a 6-bit scale and minimum for every 32 elements, packed in 12 bytes.
Expr applySixBitScales(const GgufBlock& b, const Expr& code) {
  const Expr group = b.element / 32, column = group % 4;
  const auto loadFactor = [&](int row) {
    const Expr first = b.loadByte(column + 4 + 4 * row), lowBits = (b.loadByte(column + 12) >> (4 * row)) & 15;
    return castToFloat(select(group < 4, first & 63, lowBits + (first >> 6) * 16));
  };
  return b.loadFloat16(0) * loadFactor(0) * castToFloat(code) - b.loadFloat16(2) * loadFactor(1);
}

Expr decodeQ2K(const GgufBlock& b) {
  const Expr factors = b.loadByte(b.element / 16);
  return b.loadFloat16(80) * castToFloat(factors & 15) * castToFloat(b.loadCode(16, 2, 32)) -
         b.loadFloat16(82) * castToFloat(factors >> 4);
}

Expr decodeQ3K(const GgufBlock& b) {
  const Expr scale = b.loadField(96, 4, 8, b.element / 16) + b.loadField(104, 2, 4, b.element / 16) * 16 - 32;
  return b.loadFloat16(108) * castToFloat(scale) * castToFloat(b.loadCode(32, 2, 32) + b.loadCode(0, 1, 32) * 4 - 4);
}

Expr decodeQ6K(const GgufBlock& b) {
  const Expr code = b.loadCode(0, 4, 64) + b.loadCode(128, 2, 32) * 16 - 32;
  return b.loadFloat16(208) * castToFloat(b.loadSignedByte(b.element / 16 + 192)) * castToFloat(code);
}

Expr decodeIq4Xs(const GgufBlock& b) {
  const Expr scale = b.loadField(4, 4, 1, b.element / 32) + b.loadField(2, 2, 1, b.element / 32) * 16 - 32;
  return b.loadFloat16(0) * castToFloat(scale) * loadNonLinearCode(b, 8);
}

Expr decodeMxfp4(const GgufBlock& b) {
  // The table holds twice each float4e2m1 value, so the scale is 2^(exponent - 128). Two of those are subnormal.
  const Expr exponent = cast(b.loadByte(0), DataType::UInt32);
  const Expr scale = bitcast(select(exponent < 2, (exponent + 1) << 21, (exponent - 1) << 23), DataType::Float32);
  return scale * b.lookUp({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, b.loadCode(1, 4, 16));
}

struct GgufFormat {
  std::string_view name;
  int blockElements;
  int blockBytes;
  Expr (*decode)(const GgufBlock& b);
};

constexpr GgufFormat kGgufFormats[] = {
    {"gguf:q4_0", 32, 18, [](const GgufBlock& b) { return b.loadFloat16(0) * castToFloat(b.loadCode(2, 4, 16) - 8); }},
    {"gguf:q4_1", 32, 20,
     [](const GgufBlock& b) { return b.loadFloat16(0) * castToFloat(b.loadCode(4, 4, 16)) + b.loadFloat16(2); }},
    {"gguf:q5_0", 32, 22,
     [](const GgufBlock& b) {
       return b.loadFloat16(0) * castToFloat(b.loadCode(6, 4, 16) + b.loadCode(2, 1, 1) * 16 - 16);
     }},
    {"gguf:q5_1", 32, 24,
     [](const GgufBlock& b) {
       return b.loadFloat16(0) * castToFloat(b.loadCode(8, 4, 16) + b.loadCode(4, 1, 1) * 16) + b.loadFloat16(2);
     }},
    {"gguf:q8_0", 32, 34,
     [](const GgufBlock& b) { return b.loadFloat16(0) * castToFloat(b.loadSignedByte(b.element + 2)); }},
    {"gguf:q8_1", 32, 36,
     [](const GgufBlock& b) { return b.loadFloat16(0) * castToFloat(b.loadSignedByte(b.element + 4)); }},
    {"gguf:q2_k", 256, 84, decodeQ2K},
    {"gguf:q3_k", 256, 110, decodeQ3K},
    {"gguf:q4_k", 256, 144, [](const GgufBlock& b) { return applySixBitScales(b, b.loadCode(16, 4, 32)); }},
    {"gguf:q5_k", 256, 176,
     [](const GgufBlock& b) { return applySixBitScales(b, b.loadCode(48, 4, 32) + b.loadCode(16, 1, 32) * 16); }},
    {"gguf:q6_k", 256, 210, decodeQ6K},
    {"gguf:iq4_nl", 32, 18, [](const GgufBlock& b) { return b.loadFloat16(0) * loadNonLinearCode(b, 2); }},
    {"gguf:iq4_xs", 256, 136, decodeIq4Xs},
    {"gguf:mxfp4", 32, 17, decodeMxfp4},
};

Value lowerDequantizePacked(Context& c) {
  const std::string name = c.readString("format");
  const GgufFormat* format = std::ranges::find(kGgufFormats, name, &GgufFormat::name);
  if (format == std::end(kGgufFormats)) failUnsupported("format '{}' is not supported", name);
  const Shape shape = c.readInts("shape");
  if (shape.empty() || shape.back() % format->blockElements != 0)
    failInvalid("the last dimension of shape {} must be a multiple of {}", toString(shape), format->blockElements);
  const DataType type = readTypeAttribute(c, "output_dtype", DataType::Float32);
  const int64_t blockCount = elementCount(shape) / format->blockElements;
  const Value bytes =
      requireShape(requireType(c.getInput(0), DataType::UInt8, "x"), {blockCount * format->blockBytes}, "x");
  const Value blocks = reshape(c.graph, bytes, {blockCount, format->blockBytes});
  const Value decoded = c.graph.map({blockCount, format->blockElements}, [&](const Index& i) {
    return cast(format->decode({c.graph, blocks, i[0], i[1]}), type);
  });
  return reshape(c.graph, requireFloat(decoded, "output_dtype"), ir::toDims(shape));
}

}  // namespace

Family getGgufFamily() {
  static constexpr Operator kOperators[] = {
      {"DequantizePacked", 29, 1, "format output_dtype shape", lowerDequantizePacked,
       "Formats q4_0, q4_1, q5_0, q5_1, q8_0, q8_1, q2_k to q6_k, iq4_nl, iq4_xs and mxfp4. Float16 scales are decoded "
       "on the host."},
  };
  return {"GGUF blocks", kOperators};
}

}  // namespace texelrt::ops
