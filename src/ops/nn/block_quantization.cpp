// ONNX Runtime's operators on block-quantized weights. Each is a dequantization before a MatMul or a Gather, so its
// weights stay narrow as DequantizeLinear's do.
#include <bit>

#include "ops/nn/families.h"
#include "ops/nn/matmul.h"
#include "ops/nn/quantization.h"

namespace texelrt::ops {
namespace {

int readBitCount(Context& c) {
  const int64_t bits = c.readInt("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) failUnsupported("bits is {}; only 2, 4 and 8 are supported", bits);
  return static_cast<int>(bits);
}

/// Unpacks the first `count` fields of `bits` bits along the last axis of `bytes`, from the lowest bit. If
/// `isCentered`, half their range is subtracted.
Value unpackFields(Graph& graph, Value bytes, int bits, Dim count, bool isCentered = false) {
  const int fieldsPerByte = 8 / bits, lastAxis = bytes.rank() - 1;
  const Value fields = graph.map(joinLists(bytes.shape(), {fieldsPerByte}), [&](const Index& i) {
    const Expr byte = cast(bytes.at(removeAt(i, lastAxis + 1)), DataType::Int32);
    const Expr field = (byte >> cast(i.back() * bits, DataType::Int32)) & ((1 << bits) - 1);
    return isCentered ? cast(field - (1 << (bits - 1)), DataType::Int8) : cast(field, DataType::UInt8);
  });
  const Value row = reshape(graph, fields, replaceAt(bytes.shape(), lastAxis, bytes.dim(-1) * fieldsPerByte));
  return slice(graph, row, lastAxis, 0, count);
}

/// Files give these operands either flat or in `shape`.
Value reshapeOperand(Graph& graph, Value x, const Dims& shape, std::string_view operandName) {
  if (x.size() != product(shape))
    failInvalid("{} must have the {} elements of shape {}, not shape {}", operandName, product(shape), toString(shape),
                toString(x.shape()));
  return reshape(graph, x, shape);
}

/// [K, N], in the type of input A.
Value dequantizeNBitWeights(Context& c, Dim depth, Dim columnCount, int bits, int64_t blockSize) {
  Graph& graph = c.graph;
  const DataType type = c.getInput(0).type();
  const Dim blockCount = ceilDiv(depth, blockSize);
  Value zeroPoints = c.getOptionalInput(3);
  const Value bytes = reshapeOperand(graph, requireType(c.getInput(1), DataType::UInt8, "B"),
                                     {columnCount, blockCount * (blockSize * bits / 8)}, "B");
  const Value integers = unpackFields(graph, bytes, bits, depth, !zeroPoints);
  const Value scales =
      reshapeOperand(graph, requireType(c.getInput(2), type, "scales"), {columnCount, blockCount}, "scales");
  if (zeroPoints && zeroPoints.type() == DataType::UInt8) {
    const Dims packedShape{columnCount, ceilDiv(blockCount * bits, 8)};
    zeroPoints = unpackFields(graph, reshapeOperand(graph, zeroPoints, packedShape, "zero_points"), bits, blockCount);
  } else if (zeroPoints) {
    zeroPoints = reshapeOperand(graph, requireFloat(zeroPoints, "zero_points"), scales.shape(), "zero_points");
  }
  const Value blocks =
      c.hasInput(4) ? checkIndices(graph, requireRank(c.getInput(4), 1, "g_idx"), blockCount, "g_idx") : Value();
  if (blocks && blocks.dim(0) < depth) failInvalid("g_idx has {} elements, fewer than K = {}", blocks.dim(0), depth);
  return graph.map({depth, columnCount}, [&](const Index& i) {
    const Index block{i[1], blocks ? blocks.at({i[0]}) : i[0] / blockSize};
    const Expr zeroPoint = zeroPoints ? zeroPoints.at(block) : Expr(0);
    return castUnrounded(dequantize(integers.at({i[1], i[0]}), scales.at(block), zeroPoint), type);
  });
}

int64_t readBlockSize(Context& c, std::optional<int64_t> defaultValue = {}) {
  const int64_t blockSize = requireCount(c.readInt("block_size", defaultValue), 16, "block_size");
  if (!std::has_single_bit(static_cast<uint64_t>(blockSize)))
    failInvalid("block_size must be a power of two, not {}", blockSize);
  return blockSize;
}

Value lowerMatMulNBits(Context& c) {
  const Value a = requireMinRank(requireFloat(c.getInput(0), "A"), 1, "A");
  const int64_t depth = requireCount(c.readInt("K"), 0, "K"), columnCount = requireCount(c.readInt("N"), 0, "N");
  const int bits = readBitCount(c);
  const int64_t blockSize = readBlockSize(c);
  c.ignoreAttributes({"accuracy_level"});  // A lower bound on the precision of A.
  if (const int64_t layout = c.readInt("weight_prepacked", 0); layout != 0)
    failUnsupported("weight_prepacked is {}: B is in the private layout of another execution provider", layout);
  if (a.dim(-1) != depth) failInvalid("A has shape {}, whose last axis is not K = {}", toString(a.shape()), depth);
  // An empty B stands for an omitted projection.
  const Value y = c.getInput(1).size() == 0
                      ? fill(c.graph, replaceAt(a.shape(), a.rank() - 1, columnCount), ir::literal(a.type(), 0.0))
                      : multiplyMatrices(c.graph, a, dequantizeNBitWeights(c, depth, columnCount, bits, blockSize));
  if (!c.hasInput(5)) return y;
  requireSameType(y, requireShape(c.getInput(5), {columnCount}, "bias"));
  return mapElementwise(c.graph, y, c.getInput(5), std::plus());
}

/// The values of bitsandbytes' 4-bit codes, relative to a block's largest magnitude.
std::vector<double> getBnb4Values(int64_t quantizationType) {
  if (quantizationType == 1) {
    // NF4, from Dettmers et al., "QLoRA", appendix E.
    return {-1.0,
            -0.6961928009986877,
            -0.5250730514526367,
            -0.39491748809814453,
            -0.28444138169288635,
            -0.18477343022823334,
            -0.09105003625154495,
            0.0,
            0.07958029955625534,
            0.16093020141124725,
            0.24611230194568634,
            0.33791524171829224,
            0.44070982933044434,
            0.5626170039176941,
            0.7229568362236023,
            1.0};
  }
  if (quantizationType != 0) failInvalid("quant_type must be 0 (FP4) or 1 (NF4), not {}", quantizationType);
  std::vector<double> values;
  for (const double sign : {1, -1}) {
    for (const double magnitude : {0.0, 0.0625, 8.0, 12.0, 4.0, 6.0, 2.0, 3.0}) values.push_back(sign * magnitude / 12);
  }
  return values;
}

Value lowerMatMulBnb4(Context& c) {
  Graph& graph = c.graph;
  const Value a = requireFloat(c.getInput(0), "A");
  const Dims shape{requireCount(c.readInt("N"), 0, "N"), requireCount(c.readInt("K"), 0, "K")};
  const int64_t blockSize = readBlockSize(c);
  c.ignoreAttributes({"training_mode"});
  const Value table = makeConstantTable(graph, DataType::Float32, {16}, getBnb4Values(c.readInt("quant_type")));
  const Value bytes =
      reshapeOperand(graph, requireType(c.getInput(1), DataType::UInt8, "B"), {ceilDiv(product(shape), 2)}, "B");
  const Value scales = reshapeOperand(graph, requireType(c.getInput(2), a.type(), "absmax"),
                                      {ceilDiv(product(shape), blockSize)}, "absmax");
  // The high nibble comes first.
  const Value swapped = mapElementwise(graph, bytes, [](const Expr& byte) { return (byte << 4) | (byte >> 4); });
  const Value codes = reshape(graph, unpackFields(graph, swapped, 4, product(shape)), shape);
  const Value weights = graph.map(shape, [&](const Index& i) {
    return castUnrounded(dequantize(table.at({codes.at(i)}), scales.at({ir::flatten(i, shape) / blockSize}), 0),
                         a.type());
  });
  return multiplyMatrices(graph, a, c.readBool("transB", true) ? transposeMatrices(graph, weights) : weights);
}

Value lowerGatherBlockQuantized(Context& c) {
  Graph& graph = c.graph;
  Value data = requireQuantized(requireMinRank(c.getInput(0), 1, "data"), 8, "data");
  const Value indices = castTo(graph, requireInteger(c.getInput(1), "indices"), DataType::Int64);
  const Value scales = requireRank(requireFloat(c.getInput(2), "scales"), data.rank(), "scales");
  Value zeroPoints = c.getOptionalInput(3);
  if (zeroPoints) requireSameType(data, zeroPoints);
  c.ignoreAttributes({"bits"});  // It applies only to uint8.
  if (data.type() == DataType::UInt8) {
    const int bits = readBitCount(c);
    data = unpackFields(graph, data, bits, data.dim(-1) * (8 / bits), !zeroPoints);
    if (zeroPoints) {
      const Dims packedShape = replaceAt(scales.shape(), scales.rank() - 1, ceilDiv(scales.dim(-1) * bits, 8));
      zeroPoints = unpackFields(graph, requireShape(zeroPoints, packedShape, "zero_points"), bits, scales.dim(-1));
    }
  }
  const int gatherAxis = normalizeAxis(c.readInt("gather_axis", 0), data.rank());
  const int blockAxis = normalizeAxis(c.readInt("quantize_axis", 1), data.rank());
  const bool isOneBlock = isFloat(data.type()) && c.readInt("block_size", 128) == 0;
  const int64_t blockSize = isOneBlock ? kMaxTensorElements : readBlockSize(c, 128);
  Dims blockShape = replaceAt(data.shape(), blockAxis, ceilDiv(data.dim(blockAxis), blockSize));
  for (int axis = 0; axis < data.rank() && isFloat(data.type()); ++axis) {
    if (axis != blockAxis && scales.dim(axis) == 1) blockShape[axis] = 1;
  }
  requireShape(scales, blockShape, "scales");
  if (zeroPoints) requireShape(zeroPoints, blockShape, "zero_points");

  const Dim extent = data.dim(gatherAxis);
  const int end = gatherAxis + indices.rank();
  const Dims shape = joinLists(joinLists(sliceList(data.shape(), 0, gatherAxis), indices.shape()),
                               sliceList(data.shape(), gatherAxis + 1));
  return graph.map(shape, [&](const Index& i) {
    const Expr index = indices.at(sliceList(i, gatherAxis, end));
    const Expr row = clamp(select(index < 0, minimum(index, 0) + extent, index), 0, extent - 1);
    const Index element = insertAt(joinLists(sliceList(i, 0, gatherAxis), sliceList(i, end)), gatherAxis, row);
    const Index block = replaceAt(element, blockAxis, element[blockAxis] / blockSize);
    const Expr value = dequantize(data.at(element), scales.at(block), zeroPoints ? zeroPoints.at(block) : Expr(0));
    return castUnrounded(select(index >= 0 - extent && index < extent, value, 0), scales.type());
  });
}

}  // namespace

Family getBlockQuantizationFamily() {
  static constexpr Operator kOperators[] = {
      makeMicrosoftOperator("GatherBlockQuantized", 4, "bits block_size gather_axis quantize_axis",
                            lowerGatherBlockQuantized, "An index out of range gives zeros, as the specification says."),
      makeMicrosoftOperator("MatMulBnb4", 3, "K N block_size quant_type training_mode transB", lowerMatMulBnb4),
      makeMicrosoftOperator("MatMulNBits", 6, "K N accuracy_level bits block_size weight_prepacked", lowerMatMulNBits,
                            "2, 4 or 8 bits, not prepacked. `A` is never quantized, whatever `accuracy_level` allows."),
  };
  return {"Block-quantized weights", kOperators};
}

}  // namespace texelrt::ops
