#include "ops/builders.h"
#include "ops/graph_lowerer.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

const Values& getSequenceInput(Context& c) {
  const NodeValue value = c.getInputValue(0);
  if (!value.sequence) failInvalid("input 0 must be a sequence");
  return *value.sequence;  // The context keeps it alive.
}

void requireLength(int64_t length) {
  if (length > kMaxIterations) failUnsupported("the sequence has {} tensors; the limit is {}", length, kMaxIterations);
}

Value setSequenceOutput(Context& c, Values tensors, size_t output = 0) {
  requireLength(std::ssize(tensors));
  for (const Value tensor : tensors) requireSameType(tensors[0], tensor);
  c.setOutput(output, NodeValue{.sequence = std::make_shared<const Values>(std::move(tensors))});
  return {};
}

/// The sequence index in input `inputIndex`, which may be from -length to `maxIndex` and defaults to `maxIndex`.
int resolveSequenceIndex(Context& c, size_t inputIndex, int64_t maxIndex) {
  const int64_t length = std::ssize(getSequenceInput(c));
  const int64_t index = c.hasInput(inputIndex) ? c.resolveDim(c.getInput(inputIndex)).value() : maxIndex;
  if (index < -length || index > maxIndex)
    failInvalid("position {} is out of range for a sequence of length {}", index, length);
  return static_cast<int>(index < 0 ? index + length : index);
}

Value lowerSequenceEmpty(Context& c) {
  c.ignoreAttributes({"dtype"});
  return setSequenceOutput(c, {});
}

Value lowerSequenceAt(Context& c) {
  const Values& tensors = getSequenceInput(c);
  if (!c.hasInput(1)) failInvalid("input 1 is missing");
  return tensors[resolveSequenceIndex(c, 1, std::ssize(tensors) - 1)];
}

Value lowerSequenceInsert(Context& c) {
  const Values& tensors = getSequenceInput(c);
  return setSequenceOutput(c, insertAt(tensors, resolveSequenceIndex(c, 2, std::ssize(tensors)), c.getInput(1)));
}

Value lowerSequenceErase(Context& c) {
  const Values& tensors = getSequenceInput(c);
  return setSequenceOutput(c, removeAt(tensors, resolveSequenceIndex(c, 1, std::ssize(tensors) - 1)));
}

Value lowerSplitToSequence(Context& c) {
  const Value x = c.getInput(0);
  const int axis = normalizeAxis(c.readInt("axis", 0), x.rank());
  const bool keepDims = c.readBool("keepdims", true) || c.hasInput(1);
  Dims sizes = c.hasInput(1) ? c.resolveDims(c.getInput(1)) : Dims{1};
  if (!c.hasInput(1) || c.getInput(1).rank() == 0) {
    const Dim size = sizes[0];
    if (size < 1) failInvalid("split must be positive, not {}", size);
    requireLength(x.dim(axis) / size);
    sizes.assign(x.dim(axis) / size, size);
    if (const Dim remainder = x.dim(axis) % size; remainder != 0) sizes.push_back(remainder);
  }
  Values parts = splitInto(c.graph, x, axis, sizes);
  for (Value& tensor : parts) tensor = keepDims ? tensor : take(c.graph, tensor, axis, 0);
  return setSequenceOutput(c, parts);
}

Value lowerConcatFromSequence(Context& c) {
  const Values& tensors = getSequenceInput(c);
  if (tensors.empty()) failInvalid("input_sequence is empty");
  const bool newAxis = c.readBool("new_axis");
  const int axis = normalizeAxis(c.readInt("axis"), tensors[0].rank() + (newAxis ? 1 : 0));
  return (newAxis ? stack : concat)(c.graph, tensors, axis);
}

Value lowerSequenceMap(Context& c) {
  const model::Graph& body = c.readSubgraph("body");
  const size_t length = getSequenceInput(c).size();
  std::vector<Values> outputs(body.outputs.size());
  for (size_t index = 0; index < length; ++index) {
    std::vector<NodeValue> arguments;
    for (size_t i = 0; i < c.getInputCount(); ++i) {
      const NodeValue value = c.getInputValue(i);
      if (value.sequence && value.sequence->size() != length)
        failInvalid("input {} has length {}, but input 0 has length {}", i, value.sequence->size(), length);
      arguments.push_back({value.sequence ? (*value.sequence)[index] : c.getInput(i)});
    }
    const std::vector<NodeValue> results = c.lowerSubgraph(body, arguments);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].tensor) failInvalid("output {} of attribute 'body' must be a tensor", i);
      outputs[i].push_back(results[i].tensor);
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) setSequenceOutput(c, outputs[i], i);
  return {};
}

bool hasElement(const Context& c) { return c.getInputValue(0).tensor || c.getInputValue(0).sequence; }

Value lowerOptional(Context& c) {
  c.ignoreAttributes({"type"});
  c.setOutput(0, c.getInputValue(0));
  return {};
}

Value lowerOptionalGetElement(Context& c) {
  if (!hasElement(c)) failInvalid("input 0 is an empty optional");
  return lowerOptional(c);
}

}  // namespace

Family getSequenceFamily() {
  static constexpr Operator kOperators[] = {
      {"ConcatFromSequence", 11, 1, "axis new_axis", lowerConcatFromSequence},
      {"Optional", 15, 1, "type", lowerOptional},
      {"OptionalGetElement", 15, 1, "", lowerOptionalGetElement},
      {"OptionalHasElement", 15, 1, "", [](Context& c) { return fill(c.graph, {}, ir::boolean(hasElement(c))); }},
      {"SequenceAt", 11, 2, "", lowerSequenceAt},
      {"SequenceConstruct", 11, kVariadic, "", [](Context& c) { return setSequenceOutput(c, c.getInputs()); }},
      {"SequenceEmpty", 11, 0, "dtype", lowerSequenceEmpty},
      {"SequenceErase", 11, 2, "", lowerSequenceErase},
      {"SequenceInsert", 11, 3, "", lowerSequenceInsert},
      {"SequenceLength", 11, 1, "", [](Context& c) { return fill(c.graph, {}, getSequenceInput(c).size()); }},
      {"SequenceMap", 17, kVariadic, "body", lowerSequenceMap},
      {"SplitToSequence", 11, 2, "axis keepdims", lowerSplitToSequence},
  };
  return {"Sequences and optionals", kOperators};
}

}  // namespace texelrt::ops
