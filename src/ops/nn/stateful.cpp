// The sequence mixers of state-space and linear-attention decoders, which carry a state of fixed size between runs.
#include <cmath>

#include "ir/loop.h"
#include "ops/nn/attention.h"
#include "ops/nn/families.h"

namespace texelrt::ops {
namespace {

Value lowerCausalConvWithState(Context& c) {
  Graph& graph = c.graph;
  const Value x = requireRank(requireFloat(c.getInput(0), "input"), 3, "input");
  const Value weights = requireRank(c.getInput(1), 3, "weight");
  if (c.readInt("ndim", 1) != 1) failUnsupported("ndim = {} is not supported", c.readInt("ndim"));
  const int64_t dilation = requireCount(c.readInt("dilation", 1), 1, "dilation");
  const Dim historyLength = (requireCount(weights.dim(2), 1, "the kernel size") - 1) * dilation;
  const Dims stateShape = replaceAt(x.shape(), 2, historyLength);
  const Value history = c.hasInput(3) ? requireShape(c.getInput(3), stateShape, "past_state")
                                      : fill(graph, stateShape, ir::literal(x.type(), 0.0));
  const Value samples = concat(graph, {history, x}, 2);
  c.setOutput(1, slice(graph, samples, 2, x.dim(2), historyLength));
  const bool appliesSwish = c.readEnum("activation", {"none", "silu", "swish"}) != "none";
  if (x.size() == 0) return x;
  const Value y = applyOperator(c, "Conv", {samples, weights, c.getOptionalInput(2)},
                                {{"group", x.dim(1).value()}, {"dilations", Integers{dilation}}});
  return appliesSwish ? applyOperator(c, "Swish", {y}) : y;
}

/// The operands of LinearAttention in float32, as [batch, heads, sequence, width]. Queries have one head for each
/// output head, and the others one for each state head.
struct LinearAttentionOperands {
  Value queries;
  Value keys;
  Value values;
  Value decay;  ///< Null unless the rule is gated.
  Value beta;   ///< Null unless the rule is a delta rule.
};

LinearAttentionOperands readLinearAttentionOperands(Context& c) {
  Graph& graph = c.graph;
  const Value query = requireRank(c.getInput(0), 3, "query");
  const int64_t queryHeads = requireCount(c.readInt("q_num_heads"), 1, "q_num_heads");
  const int64_t keyHeads = requireCount(c.readInt("kv_num_heads"), 1, "kv_num_heads");
  const int64_t declaredValueHeads = requireCount(c.readInt("v_num_heads", 0), 0, "v_num_heads");
  const int64_t stateHeads = declaredValueHeads > 0 ? declaredValueHeads : keyHeads;
  const int64_t outputHeads = std::max(queryHeads, stateHeads);
  if (stateHeads % keyHeads != 0 || outputHeads % queryHeads != 0 || outputHeads % stateHeads != 0) {
    failInvalid("q_num_heads = {}, kv_num_heads = {} and v_num_heads = {} do not divide into groups", queryHeads,
                keyHeads, declaredValueHeads);
  }
  const auto readOperand = [&](int inputIndex, Dim heads, Dim repeatedHeads, std::string_view operandName) {
    const Value x = requireRank(c.getInput(inputIndex), 3, operandName);
    requireShape(x, replaceAt(query.shape(), 2, x.dim(2)), operandName);
    return repeatHeads(graph, castTo(graph, splitHeads(graph, x, heads, operandName), DataType::Float32),
                       repeatedHeads);
  };
  LinearAttentionOperands operands{readOperand(0, queryHeads, outputHeads, "query"),
                                   readOperand(1, keyHeads, stateHeads, "key"),
                                   readOperand(2, stateHeads, stateHeads, "value")};
  requireShape(operands.keys, replaceAt(operands.queries.shape(), 1, stateHeads), "key");

  const std::string_view rule = c.readEnum("update_rule", {"gated_delta", "linear", "gated", "delta"});
  if (c.hasInput(4) != rule.starts_with("gated") || c.hasInput(5) != rule.ends_with("delta"))
    failInvalid("update_rule = {} does not match the inputs: gated rules need decay, and delta rules need beta", rule);
  if (c.hasInput(4))
    operands.decay = expand(graph, readOperand(4, stateHeads, stateHeads, "decay"), operands.keys.shape());
  if (c.hasInput(5)) {
    const Value beta = readOperand(5, c.getInput(5).dim(-1) == 1 ? 1 : stateHeads, stateHeads, "beta");
    operands.beta = requireShape(beta, replaceAt(operands.keys.shape(), 3, 1), "beta");
  }
  return operands;
}

/// The product of row `token` of `rows` with each head's state: [batch, heads, value width].
Value multiplyByState(Graph& graph, Value rows, const Expr& token, Value state) {
  const Value repeated = repeatHeads(graph, state, rows.dim(1));
  return graph.reduce({rows.dim(0), rows.dim(1), state.dim(3)}, {rows.dim(3)}, Combiner::Sum,
                      [&](const Index& i, const Index& k) {
                        return rows.at({i[0], i[1], token, k[0]}) * repeated.at({i[0], i[1], k[0], i[2]});
                      });
}

Value updateLinearAttentionState(Graph& graph, const LinearAttentionOperands& operands, const Expr& token,
                                 Value state) {
  const Value decayed = !operands.decay ? state : graph.map(state.shape(), [&](const Index& i) {
    return exp(operands.decay.at({i[0], i[1], token, i[2]})) * state.at(i);
  });
  const Value retrieved = operands.beta ? multiplyByState(graph, operands.keys, token, decayed) : Value();
  return graph.map(state.shape(), [&](const Index& i) {
    Expr update = operands.values.at({i[0], i[1], token, i[3]});
    if (retrieved) update = operands.beta.at({i[0], i[1], token, 0}) * (update - retrieved.at({i[0], i[1], i[3]}));
    return decayed.at(i) + operands.keys.at({i[0], i[1], token, i[2]}) * update;
  });
}

Value lowerLinearAttention(Context& c) {
  Graph& graph = c.graph;
  c.ignoreAttributes({"chunk_size"});
  const LinearAttentionOperands operands = readLinearAttentionOperands(c);
  const Value queries = operands.queries;
  const Dim tokenCount = queries.dim(2);
  const double scale = readScaleOrDefault(c).value_or(1 / std::sqrt(static_cast<double>(queries.dim(3).value())));
  const Dims stateShape{queries.dim(0), operands.keys.dim(1), queries.dim(3), operands.values.dim(3)};
  const DataType stateType = c.getInput(c.hasInput(3) ? 3 : 0).type();

  Value state = c.hasInput(3) ? castTo(graph, requireShape(c.getInput(3), stateShape, "past_state"), DataType::Float32)
                              : fill(graph, stateShape, 0.0);
  // Each has the tokens along axis 0.
  Value states = fill(graph, insertAt(stateShape, 0, 0), 0.0);
  Value outputs = fill(graph, {0, queries.dim(0), queries.dim(1), stateShape[3]}, 0.0);
  if (tokenCount.is(1)) {
    state = updateLinearAttentionState(graph, operands, 0, state);
    states = unsqueeze(graph, state, 0);
    outputs = unsqueeze(graph, multiplyByState(graph, queries, 0, state), 0);
  } else if (tokenCount != 0) {
    ir::LoopBuilder loop(graph, tokenCount);
    const Expr token = loop.getIndex().at({});
    const Value variable = loop.addState(state), next = updateLinearAttentionState(graph, operands, token, variable);
    loop.setNext(variable, next);
    const Value output = loop.addScanOutput(multiplyByState(graph, queries, token, next));
    loop.finish({variable, output});
    state = loop.getFinalValue(variable);
    outputs = loop.getHistory(output);
    if (c.hasOutput(2)) states = loop.getHistory(variable);
  }
  c.setOutput(1, castTo(graph, state, stateType));
  c.setOutput(2, castTo(graph, moveAxis(graph, states, 0, 1), stateType));
  const Value y = mergeHeads(graph, moveAxis(graph, outputs, 0, 2));
  return mapElementwise(graph, y, [&](const Expr& x) { return castUnrounded(x * scale, c.getInput(0).type()); });
}

}  // namespace

Family getStatefulFamily() {
  static constexpr Operator kOperators[] = {
      {"CausalConvWithState", 27, 4, "activation dilation", lowerCausalConvWithState},
      makeMicrosoftOperator("CausalConvWithState", 4, "activation dilation ndim", lowerCausalConvWithState,
                            "One spatial axis only."),
      {"LinearAttention", 27, 6, "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads",
       lowerLinearAttention},
      makeMicrosoftOperator("LinearAttention", 6, "chunk_size kv_num_heads q_num_heads scale update_rule",
                            lowerLinearAttention),
  };
  return {"Stateful sequence mixers", kOperators};
}

}  // namespace texelrt::ops
