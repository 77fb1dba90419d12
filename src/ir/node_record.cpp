#include "ir/node_record.h"

#include <bit>

#include "ir/rewrite.h"

namespace texelrt::ir {
namespace {

bool hasDim(Op op) { return op == Op::Index || op == Op::Extent; }

std::vector<Instruction> recordBody(const Node& node, ShapeProgramBuilder& extents) {
  std::unordered_map<const Node*, int> inputIndices;
  for (const Value input : node.inputs) inputIndices.emplace(&*input, static_cast<int>(inputIndices.size()));
  std::vector<Instruction> instructions;
  ExprMap<int> instructionIndices(kInitialBucketCount);
  forEachSubexpression(node.body, [&](const Expr& expr) {
    Instruction instruction{
        .op = expr.op(),
        .type = expr.type(),
        .slot = expr.op() == Op::Load ? inputIndices.at(expr->source) : expr->slot,
        .value = hasDim(expr.op()) ? extents.addExtent(expr->dim) : std::bit_cast<int64_t>(expr->value),
        .coefficients = expr->coefficients};
    for (const Expr& arg : expr->args) instruction.arguments.push_back(instructionIndices.at(arg));
    instructionIndices[expr] = static_cast<int>(instructions.size());
    instructions.push_back(std::move(instruction));
  });
  return instructions;
}

// The recorded expression is already simplified, so it is rebuilt without simplification.
Expr restoreBody(std::span<const Instruction> instructions, std::span<const Value> inputs,
                 const ExtentValues& extents) {
  std::vector<Expr> results;
  for (const Instruction& instruction : instructions) {
    ExprData data{.op = instruction.op, .type = instruction.type, .coefficients = instruction.coefficients};
    for (const int argument : instruction.arguments) data.args.push_back(results[argument]);
    data.range = data.stableRange = getRange(instruction.type);
    if (instruction.op == Op::Load) data.source = &*inputs[instruction.slot];
    if (instruction.op == Op::Index) data.slot = instruction.slot;
    if (hasDim(instruction.op)) {
      data.dim = extents[instruction.value];
    } else {
      data.value = std::bit_cast<Scalar>(instruction.value.literal);
    }
    results.push_back(make(std::move(data)));
  }
  return results.back();
}

}  // namespace

NodeRecord recordNode(const Node& node, std::vector<int> inputs, ShapeProgramBuilder& extents) {
  return {.primitive = node.primitive,
          .type = node.type,
          .shape = extents.addExtents(node.shape),
          .inputs = std::move(inputs),
          .body = node.body.isDefined() ? recordBody(node, extents) : std::vector<Instruction>(),
          .reduced = extents.addExtents(node.reduced),
          .combiner = node.combiner,
          .contraction = node.contraction,
          .call = node.call,
          .tensor = node.tensor};
}

bool hasDynamicExtents(const NodeRecord& record) {
  return std::ranges::any_of(record.shape, &Extent::isDynamic) ||
         std::ranges::any_of(record.reduced, &Extent::isDynamic) ||
         std::ranges::any_of(record.body, &Extent::isDynamic, &Instruction::value);
}

void restoreNode(const NodeRecord& record, const ExtentValues& extents, size_t index, std::deque<Node>& nodes) {
  Node node{.primitive = record.primitive,
            .type = record.type,
            .shape = toDims(extents[record.shape]),
            .reduced = toDims(extents[record.reduced]),
            .combiner = record.combiner,
            .contraction = record.contraction,
            .tensor = record.tensor,
            .call = record.call,
            .id = static_cast<int>(index),
            .hash = mixBits(index)};
  for (const int input : record.inputs) node.inputs.emplace_back(&nodes[input]);
  if (!record.body.empty()) node.body = restoreBody(record.body, node.inputs, extents);
  nodes[index] = std::move(node);
}

}  // namespace texelrt::ir
