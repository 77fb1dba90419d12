// The attention and rotary embedding of ONNX Runtime's decoders. Sequence lengths and positions are loaded by the
// shaders, so that only the cache's shape depends on them.
#include "ops/microsoft/families.h"
#include "ops/nn/attention.h"
#include "ops/nn/normalization.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

/// For each batch entry, the cache rows that precede the new tokens, and the valid rows including them.
struct CacheLengths {
  Value past;
  Value total;
};

/// `maxTotal` is input total_sequence_length.
CacheLengths computeCacheLengths(Context& c, Dim batch, Dim tokenCount, Dim pastCapacity, Dim maxTotal) {
  Graph& graph = c.graph;
  const auto loadLengths = [&](int inputIndex, std::string_view operandName) {
    const Value lengths = requireInteger(c.getInput(inputIndex), operandName);
    if (lengths.size() != batch) failInvalid("{} must have {} elements, not {}", operandName, batch, lengths.size());
    return mapElementwise(graph, reshape(graph, lengths, {batch}), [](const Expr& length) {
      return clamp(cast(length, DataType::Int64), -1, kMaxTensorElements / 2);
    });
  };
  const Value total = mapElementwise(graph, loadLengths(5, "seqlens_k"), [](const Expr& last) { return last + 1; });
  const Value tokenCounts = c.hasInput(16) ? loadLengths(16, "query_seqlens") : fill(graph, {batch}, tokenCount);
  // A prompt may be padded on the right, and is then longer than its total length.
  const Value past =
      mapElementwise(graph, total, tokenCounts, [](const Expr& t, const Expr& n) { return maximum(t - n, 0); });
  graph.addAssertion(
      mapElementwise(graph, total, past,
                     [&](const Expr& t, const Expr& p) { return t >= 1 && t <= maxTotal && p <= pastCapacity; }),
      "seqlens_k + 1 must be from 1 to total_sequence_length, and at most the length of past_key plus that of key");
  return {past, total};
}

/// The cache of `capacity` rows that holds the valid rows of `past`, which may be null, then `tokens`, then zeros.
Value appendToCache(Graph& graph, Value past, Value tokens, Value pastLengths, Dim capacity) {
  if (past)
    requireSameType(tokens, requireShape(past, replaceAt(tokens.shape(), 2, past.dim(2)), "past_key and past_value"));
  const bool readsPast = past && past.dim(2) != 0;
  return graph.map(replaceAt(tokens.shape(), 2, capacity), [&](const Index& i) {
    const Expr token = i[2] - pastLengths.at({i[0]});
    const Expr appended =
        select(token < tokens.dim(2), tokens.at(replaceAt(i, 2, clamp(token, 0, tokens.dim(2) - 1))), 0);
    return readsPast ? select(token < 0, past.at(i), appended) : appended;
  });
}

/// Queries, keys and values as [batch, heads, sequence, head size].
Values splitGroupedHeads(Context& c) {
  const Value query = requireRank(c.getInput(0), 3, "query");
  Values parts;
  if (c.hasInput(1) || c.hasInput(2)) {
    parts = {query, requireRank(c.getInput(1), 3, "key"), requireRank(c.getInput(2), 3, "value")};
  } else {
    const int64_t heads = requireCount(c.readInt("num_heads"), 1, "num_heads");
    const int64_t kvHeads = requireCount(c.readInt("kv_num_heads"), 1, "kv_num_heads");
    const Dim headSize = query.dim(2) / (heads + 2 * kvHeads);
    parts = splitInto(c.graph, query, 2, {headSize * heads, headSize * kvHeads, headSize * kvHeads});
  }
  if (parts[1].dim(1) != query.dim(1) || parts[2].dim(1) != query.dim(1))
    failUnsupported("key and value must have the sequence length of query, {}, not {} and {}", query.dim(1),
                    parts[1].dim(1), parts[2].dim(1));
  return {splitHeads(c, parts[0], "num_heads", "query"), splitHeads(c, parts[1], "kv_num_heads", "key"),
          splitHeads(c, parts[2], "kv_num_heads", "value")};
}

/// The rows of cos_cache and sin_cache, as [batch, sequence].
Value computeRotaryPositions(Context& c, const Dims& shape, Value pastLengths, Dim maxTotal) {
  const Dim positionCount = requireRank(c.getInput(7), 2, "cos_cache").dim(0);
  if (c.hasInput(9)) {
    const Value ids = castTo(c.graph, requireShape(c.getInput(9), shape, "position_ids"), DataType::Int64);
    // For a first prompt, ONNX Runtime counts from the first element.
    const Value positions = c.graph.map(
        shape, [&](const Index& i) { return select(equal(shape[1], maxTotal), ids.at({0, 0}) + i[1], ids.at(i)); });
    return checkIndices(c.graph, positions, positionCount, "position_ids");
  }
  if (maxTotal > positionCount)
    failInvalid("total_sequence_length {} exceeds the {} rows of cos_cache", maxTotal, positionCount);
  return c.graph.map(shape, [&](const Index& i) { return clamp(pastLengths.at({i[0]}) + i[1], 0, positionCount - 1); });
}

void refuseCacheFormats(Context& c) {
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
    if (c.readString(name, "NONE") != "NONE") failUnsupported("{} = {} is not supported", name, c.readString(name));
  }
  c.ignoreAttributes({"kv_cache_bit_width"});
  if (c.readBool("sliding_window_cache")) failUnsupported("sliding_window_cache = 1 is not supported");
}

Value getAttentionSinks(Context& c, Value queries) {
  const bool isSmooth = c.readInt("smooth_softmax", 0) == 1;
  if (c.hasInput(11)) return requireShape(c.getInput(11), {queries.dim(1)}, "head_sink");
  return isSmooth ? fill(c.graph, {queries.dim(1)}, 0.0) : Value();
}

Value lowerGroupQueryAttention(Context& c) {
  Graph& graph = c.graph;
  refuseCacheFormats(c);
  const Values operands = splitGroupedHeads(c);
  Value queries = operands[0], keys = operands[1];
  const Dim batch = queries.dim(0), tokenCount = queries.dim(2);
  if (c.hasInput(3) != c.hasInput(4)) failInvalid("past_key and past_value must be given together");
  const Dim pastCapacity = c.hasInput(3) ? requireRank(c.getInput(3), 4, "past_key").dim(2) : Dim(0);
  if (c.hasInput(4)) requireShape(c.getInput(4), c.getInput(3).shape(), "past_value");
  const Dim maxTotal = c.resolveDim(c.getInput(6));
  if (maxTotal < tokenCount)
    failInvalid("total_sequence_length {} is less than the {} new tokens", maxTotal, tokenCount);
  const CacheLengths lengths = computeCacheLengths(c, batch, tokenCount, pastCapacity, maxTotal);

  const double epsilon = c.readFloat("qk_norm_epsilon", 1e-6);
  const double queryEpsilon = c.readFloat("q_norm_epsilon", epsilon),
               keyEpsilon = c.readFloat("k_norm_epsilon", epsilon);
  if (c.hasInput(14) || c.hasInput(15)) {
    queries = normalizeLayer(graph, queries, 3, c.getInput(14), Value(), queryEpsilon, false).output;
    keys = normalizeLayer(graph, keys, 3, c.getInput(15), Value(), keyEpsilon, false).output;
  }
  const bool interleaved = c.readBool("rotary_interleaved");
  if (c.readBool("do_rotary")) {
    const Value positions = computeRotaryPositions(c, {batch, tokenCount}, lengths.past, maxTotal);
    queries = applyRotaryEmbedding(graph, queries, c.getInput(7), c.getInput(8), positions, interleaved);
    keys = applyRotaryEmbedding(graph, keys, c.getInput(7), c.getInput(8), positions, interleaved);
  }

  // A cache that is allocated for the longest sequence keeps its shape.
  const Dim capacity = maxDim(pastCapacity, maxTotal);
  keys = appendToCache(graph, c.getOptionalInput(3), keys, lengths.past, capacity);
  const Value values = appendToCache(graph, c.getOptionalInput(4), operands[2], lengths.past, capacity);
  c.setOutput(1, keys);
  c.setOutput(2, values);

  const auto getUsedRows = [&](Value cache) { return slice(graph, cache, 2, 0, maxTotal); };
  Value bias = c.getOptionalInput(10);
  if (bias) {
    if (requireRank(bias, 4, "attention_bias").dim(3) > maxTotal) bias = slice(graph, bias, 3, 0, maxTotal);
    bias = expand(graph, bias, replaceAt(queries.shape(), 3, maxTotal));
  }
  const bool isCausal = c.readBool("causal", true);
  const int64_t windowSize = std::min(c.readInt("local_window_size", -1), kMaxTensorElements);
  const auto applyMask = [&](const Expr& score, const Index& i) {
    const Expr total = lengths.total.at({i[0]});
    const Expr end = isCausal ? minimum(lengths.past.at({i[0]}) + i[2] + 1, total) : total;
    const Expr visible = windowSize > 0 ? i[3] < end && i[3] >= end - windowSize : i[3] < end;
    return select(visible, bias ? score + castUnrounded(bias.at(i), score.type()) : score, ir::lowest(score.type()));
  };
  const AttentionResult result =
      computeAttention(graph, queries, getUsedRows(keys), getUsedRows(values),
                       {readScaleOrDefault(c), c.readFloat("softcap", 0), applyMask, getAttentionSinks(c, queries)});
  if (c.readInt("qk_output", 0) != 0) failUnsupported("qk_output = {} is not supported", c.readInt("qk_output"));
  return mergeHeads(graph, result.output);
}

Value lowerIndexedRotaryEmbedding(Context& c) {
  Graph& graph = c.graph;
  const Value input = requireFloat(c.getInput(0), "input"), cosines = requireRank(c.getInput(2), 2, "cos_cache");
  if (c.readBool("is_packed_batching")) failUnsupported("is_packed_batching = 1 is not supported");
  c.ignoreAttributes({"scale"});  // ONNX Runtime does not apply it.
  const Dim rotaryDim = cosines.dim(1) * 2;
  if (const int64_t declared = c.readInt("rotary_embedding_dim", 0); declared != 0 && declared != rotaryDim)
    failInvalid("rotary_embedding_dim is {}, but cos_cache has {} columns", declared, cosines.dim(1));
  const bool infersHeads = c.readInt("num_heads", 0) == 0 && input.rank() == 3 && rotaryDim > 0;
  const Value x = infersHeads ? splitHeads(graph, input, input.dim(2) / rotaryDim, "input")
                              : splitHeads(c, input, "num_heads", "input");

  const Dims tokens{x.dim(0), x.dim(2)};
  Value positions = castTo(graph, requireInteger(c.getInput(1), "position_ids"), DataType::Int64);
  if (positions.rank() < 2)
    positions = graph.map(tokens, [&](const Index& i) { return loadOnlyElement(positions, "position_ids") + i[1]; });
  positions = expand(graph, checkIndices(graph, positions, cosines.dim(0), "position_ids"), tokens);
  const Value y = applyRotaryEmbedding(graph, x, cosines, c.getInput(3), positions, c.readBool("interleaved"));
  return input.rank() == 4 ? y : mergeHeads(graph, y);
}

}  // namespace

Family getGroupQueryAttentionFamily() {
  static constexpr Operator kOperators[] = {
      makeMicrosoftOperator("GroupQueryAttention", 17,
                            "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads "
                            "local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved "
                            "scale sliding_window_cache smooth_softmax softcap v_quant_type",
                            lowerGroupQueryAttention, "Refuses a quantized cache, sliding_window_cache and qk_output."),
      makeMicrosoftOperator("RotaryEmbedding", 4, "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
                            lowerIndexedRotaryEmbedding, "Refuses is_packed_batching."),
  };
  return {"ONNX Runtime's decoder attention", kOperators};
}

}  // namespace texelrt::ops
