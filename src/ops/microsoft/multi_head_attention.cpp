// ONNX Runtime's Attention, QAttention and MultiHeadAttention, which differ in how they obtain queries, keys and
// values.
#include "ops/microsoft/families.h"
#include "ops/nn/attention.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

/// Returns whether each key is visible, as a Bool tensor that broadcasts to `scoreShape`.
Value decodeKeyPaddingMask(Graph& graph, Value mask, const Dims& scoreShape) {
  const Dim batch = scoreShape[0], keyCount = scoreShape[3];
  const Value integers = castTo(graph, requireInteger(mask, "the mask"), DataType::Int64);
  if (mask.rank() == 1 && (mask.dim(0) == batch || mask.dim(0) == batch * 2)) {
    // End positions, optionally followed by start positions.
    return graph.map({batch, 1, 1, keyCount}, [&](const Index& i) {
      const Expr isBeforeEnd = i[3] < integers.at({i[0]});
      return mask.dim(0) == batch ? isBeforeEnd : isBeforeEnd && i[3] >= integers.at({i[0] + batch});
    });
  }
  if (mask.rank() != 2 && mask.rank() != 3)
    failUnsupported("a mask of shape {} is not supported for batch size {}", toString(mask.shape()), batch);
  // ONNX Runtime ignores a mask of one column, since it would shift all scores of a row equally.
  if (mask.rank() == 2 && mask.dim(1) == 1) return fill(graph, {}, ir::boolean(true));
  const Value visible = mapElementwise(graph, integers, [](const Expr& x) { return x > 0; });
  return unsqueeze(graph, mask.rank() == 2 ? unsqueeze(graph, visible, 1) : visible, 1);
}

/// The operands of attention, as [batch, heads, sequence, head size].
struct HeadOperands {
  Value queries;
  Value keys;
  Value values;
  Dim pastLength = 0;

  void prependPast(Graph& graph, Value pastKeys, Value pastValues) {
    pastLength = requireRank(pastKeys, 4, "the past keys").dim(2);
    keys = concat(graph, {pastKeys, keys}, 2);
    values = concat(graph, {requireRank(pastValues, 4, "the past values"), values}, 2);
  }
};

/// `paddingMask` and `scoreBias` may be null.
AttentionResult attendWithPadding(Context& c, const HeadOperands& operands, Value paddingMask, Value scoreBias) {
  Graph& graph = c.graph;
  const Dims shape = getScoreShape(operands.queries, operands.keys);
  const Value visible = paddingMask ? expand(graph, decodeKeyPaddingMask(graph, paddingMask, shape), shape) : Value();
  const Value bias = scoreBias ? expand(graph, scoreBias, shape) : Value();
  const double paddingBias = c.readFloat("mask_filter_value", -10000);
  const bool isCausal = c.readBool("unidirectional");
  const auto applyMask = [&](Expr score, const Index& i) {
    if (bias) score = score + castUnrounded(bias.at(i), score.type());
    if (visible) score = select(visible.at(i), score, score + paddingBias);
    if (!isCausal) return score;
    return select(i[3] <= i[2] + operands.pastLength || equal(shape[2], 1), score, ir::lowest(score.type()));
  };
  return computeAttention(graph, operands.queries, operands.keys, operands.values,
                          {.scale = readScaleOrDefault(c), .applyMask = applyMask});
}

/// `projection` holds queries, keys and values along its last axis, without `bias`. The other operands may be null.
Value attendToProjection(Context& c, Value projection, Value bias, Value paddingMask, Value past, Value scoreBias) {
  Graph& graph = c.graph;
  for (const std::string_view name : {"do_rotary", "past_present_share_buffer"}) {
    if (c.readBool(name)) failUnsupported("{} = 1 is not supported", name);
  }
  c.ignoreAttributes({"rotary_embedding_dim"});
  const Dim width = requireRank(projection, 3, "input").dim(2);
  if (bias) projection = applyOperator(c, "Add", {projection, requireShape(bias, {width}, "bias")});
  const Dims sizes =
      c.hasAttribute("qkv_hidden_sizes") ? ir::toDims(c.readInts("qkv_hidden_sizes")) : Dims(3, width / 3);
  if (sizes.size() != 3) failInvalid("qkv_hidden_sizes must have 3 values, not {}", sizes.size());
  const Values parts = splitInto(graph, projection, 2, sizes);
  HeadOperands operands{splitHeads(c, parts[0], "num_heads", "Q"), splitHeads(c, parts[1], "num_heads", "K"),
                        splitHeads(c, parts[2], "num_heads", "V")};
  if (past) {
    requireShape(requireRank(past, 5, "past"), replaceAt(past.shape(), 0, 2), "past");
    operands.prependPast(graph, take(graph, past, 0, 0), take(graph, past, 0, 1));
  }
  if (c.hasOutput(1)) c.setOutput(1, stack(graph, {operands.keys, operands.values}, 0));
  return mergeHeads(graph, attendWithPadding(c, operands, paddingMask, scoreBias).output);
}

Value lowerProjectingAttention(Context& c) {
  return attendToProjection(c, multiplyMatrices(c.graph, c.getInput(0), requireRank(c.getInput(1), 2, "weights")),
                            c.getOptionalInput(2), c.getOptionalInput(3), c.getOptionalInput(4), c.getOptionalInput(5));
}

Value lowerQAttention(Context& c) {
  const Value integers = applyOperator(
      c, "MatMulInteger",
      {c.getInput(0), requireRank(c.getInput(1), 2, "weight"), c.getOptionalInput(6), c.getOptionalInput(7)});
  const Value scale = applyOperator(c, "Mul", {requireOneElement(c.getInput(3), "input_scale"), c.getInput(4)});
  const Value projection = applyOperator(c, "Mul", {castTo(c.graph, integers, scale.type()), scale});
  return attendToProjection(c, projection, c.getInput(2), c.getOptionalInput(5), c.getOptionalInput(8), Value());
}

/// Splits [batch, sequence, heads, `count`, head size] into `count` tensors of [batch, sequence, hidden].
Values unpackOperands(Graph& graph, Value packed, int count, std::string_view operandName) {
  requireShape(requireRank(packed, 5, operandName), replaceAt(packed.shape(), 3, count), operandName);
  Values parts;
  for (int index = 0; index < count; ++index) {
    parts.push_back(
        reshape(graph, take(graph, packed, 3, index), {packed.dim(0), packed.dim(1), packed.dim(2) * packed.dim(4)}));
  }
  return parts;
}

Value lowerMultiHeadAttention(Context& c) {
  Graph& graph = c.graph;
  if (c.hasInput(8) || c.hasInput(9)) failUnsupported("past_sequence_length and cache_indirection are not supported");
  Values parts = !c.hasInput(1)   ? unpackOperands(graph, c.getInput(0), 3, "query")
                 : !c.hasInput(2) ? insertAt(unpackOperands(graph, c.getInput(1), 2, "key"), 0, c.getInput(0))
                                  : Values{c.getInput(0), c.getInput(1), c.getInput(2)};
  requireRank(parts[0], 3, "query");
  if (c.hasInput(3)) {
    const Dim hidden = parts[0].dim(2);
    const Value bias = requireRank(c.getInput(3), 1, "bias");
    const Values biases = splitInto(graph, bias, 0, {hidden, hidden, bias.dim(0) - hidden * 2});
    // Keys and values of rank 4 come from a cache, and include their bias.
    for (size_t index = 0; index < parts.size(); ++index) {
      if (parts[index].rank() == 3) parts[index] = applyOperator(c, "Add", {parts[index], biases[index]});
    }
  }
  HeadOperands operands{splitHeads(c, parts[0], "num_heads", "query"), splitHeads(c, parts[1], "num_heads", "key"),
                        splitHeads(c, parts[2], "num_heads", "value")};
  if (c.hasInput(6) || c.hasInput(7)) operands.prependPast(graph, c.getInput(6), c.getInput(7));
  const AttentionResult result = attendWithPadding(c, operands, c.getOptionalInput(4), c.getOptionalInput(5));
  c.setOutput(1, operands.keys);
  c.setOutput(2, operands.values);
  c.setOutput(3, result.masked);
  return mergeHeads(graph, result.output);
}

}  // namespace

Family getMultiHeadAttentionFamily() {
  static constexpr std::string_view kNote = "Refuses do_rotary, past_present_share_buffer and masks of rank 4.";
  static constexpr Operator kOperators[] = {
      makeMicrosoftOperator("Attention", 7,
                            "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes "
                            "rotary_embedding_dim scale unidirectional",
                            lowerProjectingAttention, kNote),
      makeMicrosoftOperator("MultiHeadAttention", 10, "mask_filter_value num_heads scale unidirectional",
                            lowerMultiHeadAttention, "Refuses past_sequence_length and cache_indirection."),
      makeMicrosoftOperator("QAttention", 9,
                            "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional",
                            lowerQAttention, kNote),
  };
  return {"ONNX Runtime's multi-head attention", kOperators};
}

}  // namespace texelrt::ops
