// Scaled dot-product attention and rotary embedding, which all attention operators share.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// Splits [batch, sequence, hidden] into [batch, heads, sequence, head size]. A tensor of rank 4 is returned unchanged.
Value splitHeads(Graph& graph, Value x, Dim headCount, std::string_view operandName);
/// The same, with the head count in `attribute`.
Value splitHeads(Context& c, Value x, std::string_view attribute, std::string_view operandName);
/// Repeats each index of axis 1 consecutively, to `headCount` in all.
Value repeatHeads(Graph& graph, Value x, Dim headCount);
/// From [batch, heads, sequence, head size] to [batch, sequence, hidden].
Value mergeHeads(Graph& graph, Value x);
/// The shape of the attention scores: [batch, heads, queries, keys].
Dims getScoreShape(Value queries, Value keys);

struct AttentionOptions {
  std::optional<double> scale{};  ///< By default 1 / sqrt(head size).
  double softcap = 0;             ///< If positive, scores become softcap × tanh(score / softcap).
  /// Adds any bias to the score at `index`, or replaces it by minus infinity.
  std::function<Expr(const Expr& score, const Index& index)> applyMask{};
  Value sinks{};  ///< If not null, one score per head that is added to the softmax's denominator.
};

struct AttentionResult {
  Value output;  ///< [batch, heads, queries, value head size]
  // The scores after each stage.
  Value scaled;
  Value capped;
  Value masked;
  Value weights;  ///< Zero in a row whose keys are all masked.
};

/// Operands are [batch, heads, sequence, head size]. Consecutive query heads may share one head of `keys` and `values`.
AttentionResult computeAttention(Graph& graph, Value queries, Value keys, Value values,
                                 const AttentionOptions& options);

/// Attribute `scale` of ONNX Runtime's operators, where 0 selects the default.
std::optional<double> readScaleOrDefault(Context& c);

/// Rotates the leading feature pairs of `x`, which is [batch, heads, sequence, head size]. `cosines` and `sines` are
/// [positions, pairs] with valid `positions` of shape [batch, sequence], or [batch, sequence, pairs] if that is null.
Value applyRotaryEmbedding(Graph& graph, Value x, Value cosines, Value sines, Value positions, bool interleaved);

}  // namespace texelrt::ops
