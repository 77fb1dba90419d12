// ONNX Runtime's fusions of a normalization with the sum before it.
#include "ops/microsoft/families.h"
#include "ops/nn/normalization.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

constexpr double kDefaultFusedEpsilon = 1e-12;

template <bool kSubtractsMean>
Value lowerSkipLayerNormalization(Context& c) {
  const Value x = requireMinRank(requireFloat(c.getInput(0), "input"), 2, "input");
  Value sum = applyOperator(c, "Add", {x, expand(c.graph, c.getInput(1), x.shape())});
  if (const Value bias = c.getOptionalInput(kSubtractsMean ? 4 : 3))
    sum = applyOperator(c, "Add", {sum, requireShape(bias, {x.dim(-1)}, "bias")});
  const LayerNormalizationResult result =
      normalizeLayer(c.graph, sum, x.rank() - 1, c.getInput(2), kSubtractsMean ? c.getOptionalInput(3) : Value(),
                     c.readFloat("epsilon", kDefaultFusedEpsilon), kSubtractsMean);
  const Value mean = result.mean ? result.mean : fill(c.graph, result.inverseStdDev.shape(), 0.0);
  c.setOutput(1, castTo(c.graph, mean, DataType::Float32));
  c.setOutput(2, castTo(c.graph, result.inverseStdDev, DataType::Float32));
  c.setOutput(3, sum);
  return result.output;
}

/// `getTable` returns the float tensor of an input from word_embedding to beta.
Value normalizeEmbeddings(Context& c, const std::function<Value(int inputIndex)>& getTable, Value positionIds) {
  Graph& graph = c.graph;
  const Value tokenIds = requireRank(c.getInput(0), 2, "input_ids");
  const auto lookUp = [&](int inputIndex, Value ids, std::string_view operandName) {
    const Value table = requireRank(getTable(inputIndex), 2, "an embedding table");
    return gatherAlong(graph, table, 0,
                       expand(graph, checkIndices(graph, ids, table.dim(0), operandName), tokenIds.shape()));
  };
  if (!positionIds) positionIds = graph.map({tokenIds.dim(1)}, [](const Index& i) { return i[0]; });
  Value sum = applyOperator(c, "Add", {lookUp(2, tokenIds, "input_ids"), lookUp(3, positionIds, "position_ids")});
  if (c.hasInput(1) != c.hasInput(4)) failInvalid("segment_ids and segment_embedding must be given together");
  if (c.hasInput(1)) sum = applyOperator(c, "Add", {sum, lookUp(4, c.getInput(1), "segment_ids")});

  c.ignoreAttributes({"mask_index_type"});  // It affects only ONNX Runtime's shape inference.
  const Value mask = c.hasInput(7) ? requireShape(c.getInput(7), tokenIds.shape(), "mask") : Value();
  c.setOutput(1, mask ? reduceOver(graph, mask.shape(), {1}, false, Combiner::Sum,
                                   [&](const Index& i) { return cast(equal(mask.at(i), 1), DataType::Int32); })
                      : fill(graph, {tokenIds.dim(0)}, ir::literal(DataType::Int32, 0.0)));
  c.setOutput(2, sum);
  return normalizeLayer(graph, sum, 2, getTable(5), getTable(6), c.readFloat("epsilon", kDefaultFusedEpsilon), true)
      .output;
}

Value lowerEmbedLayerNormalization(Context& c) {
  return normalizeEmbeddings(c, [&](int inputIndex) { return c.getInput(inputIndex); }, c.getOptionalInput(8));
}

Value lowerQEmbedLayerNormalization(Context& c) {
  constexpr int kScaleOffset = 6, kZeroPointOffset = 11;
  const auto dequantizeTable = [&](int inputIndex) {
    return applyOperator(
        c, "DequantizeLinear",
        {c.getInput(inputIndex), c.getInput(inputIndex + kScaleOffset), c.getInput(inputIndex + kZeroPointOffset)});
  };
  return normalizeEmbeddings(c, dequantizeTable, Value());
}

/// GroupNorm, or SkipGroupNorm if the node has a skip input.
Value lowerGroupNorm(Context& c) {
  Graph& graph = c.graph;
  const int channelAxis = c.readBool("channels_last", true) ? 3 : 1;
  Value x = requireRank(c.getInput(0), 4, "X");
  const auto addPerChannel = [&](Value addend, Dim batch) {
    return applyOperator(c, "Add",
                         {x, reshape(graph, addend, replaceAt(Dims{batch, 1, 1, 1}, channelAxis, x.dim(channelAxis)))});
  };
  if (const Value skip = c.getOptionalInput(3)) {
    x = skip.rank() == 2 ? addPerChannel(skip, x.dim(0)) : applyOperator(c, "Add", {x, expand(graph, skip, x.shape())});
  }
  if (c.hasInput(4)) x = addPerChannel(c.getInput(4), 1);
  c.setOutput(1, x);
  const Value normalized = applyOperator(
      c, "GroupNormalization", {moveAxis(graph, x, channelAxis, 1), c.getInput(1), c.getInput(2)},
      {{"num_groups", c.readInt("groups")}, {"epsilon", static_cast<float>(c.readFloat("epsilon", 1e-5))}});
  return moveAxis(graph, c.readBool("activation") ? applyOperator(c, "Swish", {normalized}) : normalized, 1,
                  channelAxis);
}

}  // namespace

Family getFusedNormalizationFamily() {
  static constexpr Operator kOperators[] = {
      makeMicrosoftOperator("EmbedLayerNormalization", 9, "epsilon mask_index_type", lowerEmbedLayerNormalization),
      makeMicrosoftOperator("GroupNorm", 3, "activation channels_last epsilon groups", lowerGroupNorm),
      makeMicrosoftOperator("QEmbedLayerNormalization", 18, "epsilon mask_index_type", lowerQEmbedLayerNormalization),
      makeMicrosoftOperator("SkipGroupNorm", 5, "activation channels_last epsilon groups", lowerGroupNorm),
      makeMicrosoftOperator("SkipLayerNormalization", 5, "epsilon", lowerSkipLayerNormalization<true>),
      makeMicrosoftOperator("SkipSimplifiedLayerNormalization", 4, "epsilon", lowerSkipLayerNormalization<false>),
  };
  return {"ONNX Runtime's fused normalizations", kOperators};
}

}  // namespace texelrt::ops
