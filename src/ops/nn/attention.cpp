#include "ops/nn/attention.h"

#include <cmath>

#include "ops/activations.h"
#include "ops/nn/families.h"
#include "ops/nn/matmul.h"
#include "ops/nn/softmax.h"

namespace texelrt::ops {

Value splitHeads(Graph& graph, Value x, Dim headCount, std::string_view operandName) {
  if (requireFloat(x, operandName).rank() != 3) return requireRank(x, 4, operandName);
  if (headCount < 1 || x.dim(2) % headCount != 0)
    failInvalid("hidden size {} of {} is not divisible into {} heads", x.dim(2), operandName, headCount);
  return moveAxis(graph, reshape(graph, x, {x.dim(0), x.dim(1), headCount, x.dim(2) / headCount}), 2, 1);
}

Value splitHeads(Context& c, Value x, std::string_view attribute, std::string_view operandName) {
  const int64_t headCount = requireCount(c.readInt(attribute, 0), x.rank() == 3 ? 1 : 0, attribute);
  return splitHeads(c.graph, x, headCount, operandName);
}

Value mergeHeads(Graph& graph, Value x) {
  return reshape(graph, moveAxis(graph, x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Value repeatHeads(Graph& graph, Value x, Dim headCount) {
  if (x.dim(1) == 0 || headCount % x.dim(1) != 0)
    failInvalid("query head count {} is not a multiple of key head count {}", headCount, x.dim(1));
  return graph.map(replaceAt(x.shape(), 1, headCount),
                   [&](const Index& i) { return x.at(replaceAt(i, 1, i[1] / (headCount / x.dim(1)))); });
}

Dims getScoreShape(Value queries, Value keys) { return replaceAt(queries.shape(), 3, keys.dim(2)); }

AttentionResult computeAttention(Graph& graph, Value queries, Value keys, Value values,
                                 const AttentionOptions& options) {
  requireShape(keys, {queries.dim(0), keys.dim(1), keys.dim(2), queries.dim(3)}, "K");
  requireShape(values, replaceAt(keys.shape(), 3, values.dim(3)), "V");
  const auto matchQueries = [&](Value x) {
    return repeatHeads(graph, castTo(graph, x, queries.type()), queries.dim(1));
  };
  const double scale = options.scale ? *options.scale : 1 / std::sqrt(static_cast<double>(queries.dim(3).value()));
  const auto applySoftcap = [&](const Expr& x) {
    return options.softcap > 0 ? tanh(divideByConstant(x, options.softcap)) * options.softcap : x;
  };

  AttentionResult result;
  const Value products = multiplyMatrices(graph, queries, transposeMatrices(graph, matchQueries(keys)));
  result.scaled = mapElementwise(graph, products, [&](const Expr& x) { return x * ir::literal(x.type(), scale); });
  result.capped = mapElementwise(graph, result.scaled, applySoftcap);
  result.masked =
      graph.map(products.shape(), [&](const Index& i) { return options.applyMask(result.capped.at(i), i); });
  if (options.sinks) {
    const Value sinks = graph.map(replaceAt(products.shape(), 3, 1), [&](const Index& i) {
      return castUnrounded(options.sinks.at({i[1]}), products.type());
    });
    const Value weights = computeSoftmax(graph, concat(graph, {result.masked, sinks}, 3), {3}, MaskedRows::Zero);
    result.weights = slice(graph, weights, 3, 0, products.dim(3));
  } else {
    result.weights = computeSoftmax(graph, result.masked, {3}, MaskedRows::Zero);
  }
  result.output = multiplyMatrices(graph, result.weights, matchQueries(values));
  return result;
}

std::optional<double> readScaleOrDefault(Context& c) {
  const double scale = c.readFloat("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

Value applyRotaryEmbedding(Graph& graph, Value x, Value cosines, Value sines, Value positions, bool interleaved) {
  const Dim pairCount = requireRank(cosines, positions ? 2 : 3, "cos_cache").dim(-1);
  if (pairCount == 0 || pairCount * 2 > x.dim(3))
    failInvalid("cos_cache must have from 1 to {} columns, half the head size, not {}", x.dim(3) / 2, pairCount);
  requireSameType(x, cosines);
  requireSameType(x, requireShape(sines, cosines.shape(), "sin_cache"));
  return graph.map(x.shape(), [&](const Index& i) {
    const Expr feature = i[3], pair = interleaved ? feature / 2 : feature % pairCount;
    const Expr half = interleaved ? feature % 2 : feature / pairCount;
    const auto loadCache = [&](Value cache) {
      return positions ? cache.at({positions.at({i[0], i[2]}), pair})
                       : expand(graph, cache, {x.dim(0), x.dim(2), pairCount}).at({i[0], i[2], pair});
    };
    const Expr partner = x.at(replaceAt(i, 3, feature + (1 - half * 2) * (interleaved ? Dim(1) : pairCount)));
    const Expr rotated = x.at(i) * loadCache(cosines) + select(equal(half, 0), -partner, partner) * loadCache(sines);
    return select(feature < pairCount * 2, rotated, x.at(i));
  });
}

namespace {

int64_t readWindowSize(Context& c, std::string_view name) {
  return requireCount(std::min(c.readInt(name, -1), kMaxTensorElements), -1, name);
}

/// Combines attn_mask, is_causal, the window and nonpad_kv_seqlen. Indices are [batch, heads, queries, keys].
class AttentionMask {
 public:
  AttentionMask(Context& c, const Dims& shape)
      : leftWindow_(readWindowSize(c, "left_window_size")),
        rightWindow_(readWindowSize(c, "right_window_size")),
        queryCount_(shape[2]) {
    if (c.readBool("is_causal")) rightWindow_ = 0;
    if (c.hasInput(4)) pastLength_ = c.getInput(4).dim(2);
    if (c.hasInput(3)) {
      const Value attnMask = requireMinRank(c.getInput(3), 1, "attn_mask");
      // A mask that is shorter than the key axis masks the remaining keys.
      isShort_ = attnMask.dim(-1) < shape[3] && (attnMask.dim(-1) != 1 || c.getOpset() >= 24);
      mask_ = expand(c.graph, attnMask, isShort_ ? replaceAt(shape, 3, attnMask.dim(-1)) : shape);
    }
    if (c.hasInput(6)) {
      lengths_ =
          requireType(requireShape(c.getInput(6), {shape[0]}, "nonpad_kv_seqlen"), DataType::Int64, "nonpad_kv_seqlen");
    }
  }

  /// The score plus its additive mask, or minus infinity if the key is masked, even if the score is NaN or infinite.
  Expr applyTo(const Expr& score, const Index& i) const {
    const Expr minusInfinity = ir::lowest(score.type());
    const Expr position = i[2] + getCausalOffset(i[0]);
    Expr visible = rightWindow_ >= 0 ? i[3] <= position + rightWindow_ : ir::boolean(true);
    if (leftWindow_ >= 0) visible = visible && i[3] >= position - leftWindow_;
    if (isShort_) visible = visible && i[3] < mask_.dim(3);
    if (lengths_) visible = visible && i[3] < lengths_.at({i[0]});
    if (!mask_) return select(visible, score, minusInfinity);
    if (mask_.type() == DataType::Bool) return select(visible && mask_.at(i), score, minusInfinity);
    const Expr bias = castUnrounded(mask_.at(i), score.type());
    return select(visible && !equal(bias, minusInfinity), score + bias, minusInfinity);
  }

 private:
  /// The number of valid keys that precede the first query. It is negative if there are more queries than valid keys.
  Expr getCausalOffset(const Expr& batch) const {
    return lengths_ && !pastLength_ ? lengths_.at({batch}) - queryCount_ : Expr(pastLength_.value_or(0));
  }

  int64_t leftWindow_;  ///< -1 if unbounded.
  int64_t rightWindow_;
  Dim queryCount_;
  std::optional<Dim> pastLength_;
  Value mask_;
  bool isShort_ = false;
  Value lengths_;
};

Value lowerAttention(Context& c) {
  Graph& graph = c.graph;
  const Value queries = splitHeads(c, c.getInput(0), "q_num_heads", "Q");
  Value keys = splitHeads(c, c.getInput(1), "kv_num_heads", "K"),
        values = splitHeads(c, c.getInput(2), "kv_num_heads", "V");
  if (c.hasInput(4) != c.hasInput(5)) failInvalid("past_key and past_value must be given together");
  if (c.hasInput(4)) {
    keys = concat(graph, {requireRank(c.getInput(4), 4, "past_key"), keys}, 2);
    values = concat(graph, {requireRank(c.getInput(5), 4, "past_value"), values}, 2);
  }
  c.setOutput(1, keys);
  c.setOutput(2, values);
  const int64_t outputMode = c.readInt("qk_matmul_output_mode", 0);
  if (outputMode < 0 || outputMode > 3) failInvalid("qk_matmul_output_mode must be from 0 to 3, not {}", outputMode);
  c.ignoreAttributes({"softmax_precision"});  // The softmax is always computed in at least float32.

  const AttentionMask mask(c, getScoreShape(queries, keys));
  const AttentionResult result =
      computeAttention(graph, queries, keys, values,
                       {.scale = c.hasAttribute("scale") ? std::optional(c.readFloat("scale")) : std::nullopt,
                        .softcap = c.readFloat("softcap", 0.0),
                        .applyMask = [&](const Expr& score, const Index& i) { return mask.applyTo(score, i); }});
  c.setOutput(3, Values{result.scaled, result.capped, result.masked, result.weights}[outputMode]);
  return c.getInput(0).rank() == 4 ? result.output : mergeHeads(graph, result.output);
}

Value lowerRotaryEmbedding(Context& c) {
  Graph& graph = c.graph;
  const Value x = splitHeads(c, c.getInput(0), "num_heads", "input 0");
  const int64_t requestedDim = requireCount(c.readInt("rotary_embedding_dim", 0), 0, "rotary_embedding_dim");
  const Dim rotaryDim = requestedDim == 0 ? x.dim(3) : Dim(requestedDim), pairCount = rotaryDim / 2;
  if (rotaryDim > x.dim(3) || rotaryDim % 2 != 0 || rotaryDim == 0)
    failInvalid("rotary_embedding_dim must be even and from 2 to the head size {}, not {}", x.dim(3), rotaryDim);

  const Value cosines = requireRank(c.getInput(1), c.hasInput(3) ? 2 : 3, "cos_cache");
  requireShape(cosines, replaceAt(cosines.shape(), cosines.rank() - 1, pairCount), "cos_cache");
  const Dims tokens{x.dim(0), x.dim(2)};
  const Value positions =
      c.hasInput(3) ? expand(graph, checkIndices(graph, c.getInput(3), cosines.dim(0), "position_ids"), tokens)
                    : Value();
  const Value y = applyRotaryEmbedding(graph, x, cosines, c.getInput(2), positions, c.readBool("interleaved"));
  return c.getInput(0).rank() == 4 ? y : mergeHeads(graph, y);
}

}  // namespace

Family getAttentionFamily() {
  static constexpr Operator kOperators[] = {
      {"Attention", 23, 7,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale softcap "
       "softmax_precision",
       lowerAttention},
      {"RotaryEmbedding", 23, 4, "interleaved num_heads rotary_embedding_dim", lowerRotaryEmbedding},
  };
  return {"Attention", kOperators};
}

}  // namespace texelrt::ops
