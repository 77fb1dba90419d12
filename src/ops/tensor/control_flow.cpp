#include "ir/loop.h"
#include "ops/builders.h"
#include "ops/graph_lowerer.h"
#include "ops/tensor/families.h"
#include "ops/tensor/rolled_loop.h"

namespace texelrt::ops {
namespace {

Value requireCondition(Value condition) {
  if (!condition) failInvalid("condition must be a tensor, not a sequence or an empty optional");
  return requireType(condition, DataType::Bool, "condition");
}

bool resolveCondition(Context& c, Value condition) { return c.resolveDim(requireCondition(condition)) != 0; }

/// A few unrolled iterations fuse with each other, and need no passes to set up and collect their states.
bool isWorthRolling(Dim tripCount) {
  constexpr int64_t kMaxUnrolledIterations = 4;
  return tripCount > (tripCount.isDynamic() ? 0 : kMaxUnrolledIterations);
}

Value lowerIf(Context& c) {
  const model::Graph& ifTrue = c.readSubgraph("then_branch");
  const model::Graph& ifFalse = c.readSubgraph("else_branch");
  const std::vector<NodeValue> results = c.lowerSubgraph(resolveCondition(c, c.getInput(0)) ? ifTrue : ifFalse, {});
  for (size_t i = 0; i < results.size(); ++i) c.setOutput(i, results[i]);
  return {};
}

/// Lowers a loop body, once or for each iteration. Its first outputs are loop-carried values, and the others are scan
/// outputs.
class LoopLowerer {
 public:
  LoopLowerer(Context& c, std::vector<NodeValue> carried)
      : c_(c),
        body_(c.readSubgraph("body")),
        carried_(std::move(carried)),
        liveValueGuard_(c.getLowerer(), scanOutputs_) {
    if (body_.outputs.size() < carried_.size()) {
      failInvalid("attribute 'body' has {} outputs, but must have at least {}", body_.outputs.size(), carried_.size());
    }
  }

  const std::vector<NodeValue>& getCarriedValues() const { return carried_; }
  size_t getScanOutputCount() const { return body_.outputs.size() - carried_.size(); }

  /// For a loop that runs no iteration: infers the types and shapes of the scan outputs from the arguments that the
  /// first iteration would have had.
  void inferScanOutputs(const std::vector<NodeValue>& leadingArguments,
                        const std::vector<NodeValue>& trailingArguments) {
    if (getScanOutputCount() == 0) return;
    inferredTypes_ = c_.getLowerer().inferOutputTypes(
        body_, joinLists(joinLists(leadingArguments, carried_), trailingArguments), c_.getNode().captures);
  }

  /// Reshapes the condition, which is the first carried value, to the rank that the body declares for `inputIndex`.
  void matchConditionRank(size_t inputIndex) { carried_[0].tensor = matchDeclaredRank(carried_[0].tensor, inputIndex); }

  /// A Loop body may declare its iteration number and its condition either as scalars or with shape [1].
  Value matchDeclaredRank(Value scalar, size_t inputIndex) const {
    if (inputIndex >= body_.inputs.size() || !body_.inputs[inputIndex].shape) return scalar;
    return reshape(c_.graph, scalar, Dims(body_.inputs[inputIndex].shape->size(), 1));
  }

  IterationResults lowerBody(const std::vector<NodeValue>& arguments) {
    const std::vector<NodeValue> outputs = c_.lowerSubgraph(body_, arguments);
    IterationResults results{{}, sliceList(outputs, 0, carried_.size()), {}};
    for (const NodeValue& output : sliceList(outputs, carried_.size())) {
      if (!output.tensor) failInvalid("scan output {} must be a tensor", results.scanOutputs.size());
      results.scanOutputs.push_back(output.tensor);
    }
    return results;
  }

  /// See lowerRolledLoop. Returns nothing if the loop must be unrolled, which reports any real error in the body again.
  std::optional<LoopResults> tryRolling(std::optional<Dim> tripCount, Value initialCondition,
                                        const std::vector<NodeValue>& initialValues, const BodyFunction& body) {
    try {
      return lowerRolledLoop(c_, tripCount, initialCondition, initialValues, body);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Invalid && error.kind() != ErrorKind::Unsupported) throw;
      unrollingReason_ = error.what();
      return std::nullopt;
    }
  }

  void requireUnrollable(int64_t iterationCount) const {
    if (iterationCount <= kMaxIterations) return;
    failUnsupported("the loop must be unrolled ({}) and needs at least {} iterations; the limit is {}",
                    unrollingReason_, iterationCount, kMaxIterations);
  }

  void lowerIteration(const std::vector<NodeValue>& leadingArguments, const std::vector<NodeValue>& trailingArguments) {
    IterationResults results = lowerBody(joinLists(joinLists(leadingArguments, carried_), trailingArguments));
    scanOutputs_.insert(scanOutputs_.end(), results.scanOutputs.begin(), results.scanOutputs.end());
    carried_ = std::move(results.carried);
  }

  /// The values of scan output `output` from all iterations, stacked along `axis`.
  Value stackScanOutput(size_t output, int64_t axis = 0, bool reversed = false) const {
    Values slices;
    for (size_t i = output; i < scanOutputs_.size(); i += getScanOutputCount()) slices.push_back(scanOutputs_[i]);
    if (slices.empty()) return makeEmptyScanOutput(carried_.size() + output, axis);
    if (reversed) std::ranges::reverse(slices);
    return stack(c_.graph, slices, normalizeAxis(axis, slices[0].rank() + 1));
  }

 private:
  /// The type that the body declares for an output. A dynamic dimension becomes 0, as in onnxruntime.
  static TensorType getDeclaredType(const ValueInfo& declared) {
    if (!declared.type) {
      failInvalid("the loop runs no iteration, and body output '{}' declares no element type", declared.name);
    }
    Dims shape;
    for (const Dimension& extent : declared.shape.value_or(std::vector<Dimension>{})) {
      shape.emplace_back(extent.size.value_or(0));
    }
    return {*declared.type, shape};
  }

  Value makeEmptyScanOutput(size_t bodyOutput, int64_t axis) const {
    const bool isInferred = !inferredTypes_.empty() && inferredTypes_[bodyOutput];
    const auto [type, shape] = isInferred ? *inferredTypes_[bodyOutput] : getDeclaredType(body_.outputs[bodyOutput]);
    const int scanAxis = normalizeAxis(axis, static_cast<int>(shape.size()) + 1);
    return fill(c_.graph, insertAt(shape, scanAxis, 0), ir::literal(type, 0));
  }

  Context& c_;
  const model::Graph& body_;
  std::vector<NodeValue> carried_;
  Values scanOutputs_;  ///< The scan outputs, ordered by iteration.
  GraphLowerer::LiveValueGuard liveValueGuard_;
  std::vector<std::optional<TensorType>> inferredTypes_;  ///< For each output of the body; empty if inference failed.
  std::string unrollingReason_;
};

/// A trip count that does not fit the index, such as the INT64_MAX of an exported `while`, is no limit.
std::optional<Dim> resolveTripCount(Context& c) {
  if (!c.hasInput(0)) return std::nullopt;
  const Dim tripCount = c.resolveDim(c.getInput(0));
  return tripCount <= ir::kMaxTripCount ? std::optional(tripCount) : std::nullopt;
}

// The specification ignores the body's condition if the node has none, but exporters rely on it, as onnxruntime does.
Value lowerLoop(Context& c) {
  const std::optional<Dim> tripCount = resolveTripCount(c);
  const Value alwaysTrue = fill(c.graph, {}, ir::boolean(true));
  const Value initialCondition = c.hasInput(1) ? c.getInput(1) : alwaysTrue;
  std::vector<NodeValue> state{{initialCondition}};
  for (size_t i = 2; i < c.getInputCount(); ++i) state.push_back(c.getInputValue(i));
  LoopLowerer loop(c, state);

  const auto shouldContinue = [&] {
    Values carried;
    for (const NodeValue& value : loop.getCarriedValues()) {
      if (value.tensor) carried.push_back(value.tensor);
      if (value.sequence) carried.insert(carried.end(), value.sequence->begin(), value.sequence->end());
    }
    const GraphLowerer::LiveValueGuard guard(c.getLowerer(), carried);
    return resolveCondition(c, loop.getCarriedValues()[0].tensor);
  };
  const auto toScalarCondition = [&](Value condition) {
    return fill(c.graph, {}, loadOnlyElement(requireCondition(condition), "condition"));
  };
  const auto lowerBody = [&](Value index, const std::vector<NodeValue>& carried) {
    const Value condition = expand(c.graph, alwaysTrue, Dims(initialCondition.rank(), 1));
    IterationResults results = loop.lowerBody(
        joinLists({{loop.matchDeclaredRank(index, 0)}, {loop.matchDeclaredRank(condition, 1)}}, carried));
    results.condition = toScalarCondition(results.carried[0].tensor);
    results.carried.erase(results.carried.begin());
    return results;
  };
  // The condition of a nested loop may differ in each iteration of the outer one.
  const bool isConditionVariant = initialCondition->loop != ir::kNoLoop;
  if ((!tripCount || isWorthRolling(*tripCount)) && (isConditionVariant || shouldContinue())) {
    const std::optional<LoopResults> results = loop.tryRolling(
        tripCount, isConditionVariant ? toScalarCondition(initialCondition) : Value(), sliceList(state, 1), lowerBody);
    if (results) {
      for (size_t output = 0; const Value value : joinLists(results->carried, results->scanOutputs))
        c.setOutput(output++, value);
      return {};
    }
  }

  const auto makeCounter = [&](int64_t iteration) {
    return NodeValue{loop.matchDeclaredRank(fill(c.graph, {}, makeIterationDim(iteration)), 0)};
  };
  int64_t iteration = 0;
  for (; (!tripCount || iteration < *tripCount) && shouldContinue(); ++iteration) {
    loop.requireUnrollable(iteration + 1);
    loop.matchConditionRank(1);
    loop.lowerIteration({makeCounter(iteration)}, {});
  }
  if (iteration == 0) loop.inferScanOutputs({makeCounter(0)}, {});

  size_t output = 0;
  for (const NodeValue& value : sliceList(loop.getCarriedValues(), 1)) c.setOutput(output++, value);
  for (size_t i = 0; i < loop.getScanOutputCount(); ++i) c.setOutput(output++, loop.stackScanOutput(i));
  return {};
}

struct ScanAttributes {
  Integers inputAxes;
  Integers inputDirections;
  Integers outputAxes;
  Integers outputDirections;
};

/// Returns the final state, followed by the scan outputs.
Values lowerScanBody(Context& c, const Values& inputs, size_t stateCount, ScanAttributes attributes) {
  const auto applyDefaults = [](Integers& list, size_t count) {
    if (!list.empty() && list.size() != count)
      failInvalid("a scan axes or directions attribute must have {} entries, not {}", count, list.size());
    list.resize(count);
  };
  std::vector<NodeValue> state;
  for (const Value value : sliceList(inputs, 0, stateCount)) state.push_back({value});
  const Values scanned = sliceList(inputs, stateCount);
  LoopLowerer loop(c, state);
  applyDefaults(attributes.inputAxes, scanned.size());
  applyDefaults(attributes.inputDirections, scanned.size());
  applyDefaults(attributes.outputAxes, loop.getScanOutputCount());
  applyDefaults(attributes.outputDirections, loop.getScanOutputCount());

  Axes axes;
  for (size_t i = 0; i < scanned.size(); ++i) {
    axes.push_back(normalizeAxis(attributes.inputAxes[i], scanned[i].rank()));
    if (scanned[i].dim(axes[i]) != scanned[0].dim(axes[0]))
      failInvalid("scan input {} has length {}, but scan input 0 has length {}", i, scanned[i].dim(axes[i]),
                  scanned[0].dim(axes[0]));
  }
  const Dim length = scanned[0].dim(axes[0]);
  const auto takeSlices = [&](const Expr& iteration) {
    std::vector<NodeValue> slices;
    for (size_t i = 0; i < scanned.size(); ++i) {
      const Expr sliceIndex = attributes.inputDirections[i] != 0 ? length - 1 - iteration : iteration;
      slices.push_back({c.graph.map(removeAt(scanned[i].shape(), axes[i]), [&](const Index& index) {
        return scanned[i].at(insertAt(index, axes[i], sliceIndex));
      })});
    }
    return slices;
  };
  const auto lowerBody = [&](Value index, const std::vector<NodeValue>& carried) {
    return loop.lowerBody(joinLists(carried, takeSlices(index.at({}))));
  };
  if (auto results = isWorthRolling(length) ? loop.tryRolling(length, {}, state, lowerBody) : std::nullopt) {
    for (size_t i = 0; Value output : results->scanOutputs) {
      if (attributes.outputDirections[i] != 0) output = slice(c.graph, output, 0, length - 1, length, -1);
      results->carried.push_back(
          moveAxis(c.graph, output, 0, normalizeAxis(attributes.outputAxes[i++], output.rank())));
    }
    return results->carried;
  }

  for (int64_t iteration = 0; iteration < length; ++iteration) {
    loop.lowerIteration({}, takeSlices(makeIterationDim(iteration)));
    // After the first iteration, so that an error in the body takes precedence.
    loop.requireUnrollable(length);
  }
  if (length == 0) loop.inferScanOutputs({}, takeSlices(0));

  Values outputs;
  for (const NodeValue& value : loop.getCarriedValues()) {
    if (!value.tensor) failInvalid("state variable {} must be a tensor", outputs.size());
    outputs.push_back(value.tensor);
  }
  for (size_t i = 0; i < loop.getScanOutputCount(); ++i) {
    outputs.push_back(loop.stackScanOutput(i, attributes.outputAxes[i], attributes.outputDirections[i] != 0));
  }
  return outputs;
}

/// In opset 8 every tensor has a leading batch axis and each sample has its own length. Scan outputs are zero-padded.
Values lowerBatchedScan(Context& c, const Values& inputs, size_t stateCount) {
  const ScanAttributes attributes{.inputDirections = c.readInts("directions")};
  const int64_t batch = requireMinRank(inputs.back(), 2, "a scan input").dim(0);
  const Dim maxLength = inputs.back().dim(1);
  if (batch == 0) failUnsupported("the batch size must be positive, not 0");
  if (batch > kMaxIterations) failUnsupported("the batch size is {}; the limit is {}", batch, kMaxIterations);
  const Dims lengths =
      c.hasInput(0) ? c.resolveDims(requireShape(c.getInput(0), {batch}, "sequence_lens")) : Dims(batch, maxLength);

  std::vector<Values> samples;
  for (int64_t sample = 0; sample < batch; ++sample) {
    const Dim length = lengths[sample];
    if (length < 0 || length > maxLength) failInvalid("sequence_lens must be from 0 to {}, not {}", maxLength, length);
    Values slices;
    for (const Value input : inputs) {
      const bool isState = slices.size() < stateCount;
      if (input.dim(0) != batch || (!isState && input.dim(1) != maxLength))
        failInvalid("input {} of shape {} does not match batch size {} and sequence length {}", slices.size() + 1,
                    ir::toString(input.shape()), batch, maxLength);
      const Value sampleInput = take(c.graph, input, 0, makeIterationDim(sample));
      slices.push_back(isState ? sampleInput : slice(c.graph, sampleInput, 0, 0, length));
    }
    const Values results = lowerScanBody(c, slices, stateCount, attributes);
    samples.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      const Value result = results[i];
      const auto makePadding = [&] {
        return fill(c.graph, replaceAt(result.shape(), 0, maxLength - length), ir::literal(result.type(), 0));
      };
      samples[i].push_back(i < stateCount ? result : concat(c.graph, {result, makePadding()}, 0));
    }
  }
  Values outputs;
  for (const Values& parts : samples) outputs.push_back(stack(c.graph, parts, 0));
  return outputs;
}

Value lowerScan(Context& c) {
  const bool batched = c.getOpset() < 9;
  Values inputs;
  for (size_t i = batched ? 1 : 0; i < c.getInputCount(); ++i) inputs.push_back(c.getInput(i));
  const int64_t scanned = c.readInt("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(inputs))
    failInvalid("attribute 'num_scan_inputs' must be from 1 to {}, not {}", inputs.size(), scanned);
  const size_t stateCount = inputs.size() - scanned;
  const Values outputs = batched
                             ? lowerBatchedScan(c, inputs, stateCount)
                             : lowerScanBody(c, inputs, stateCount,
                                             {c.readInts("scan_input_axes"), c.readInts("scan_input_directions"),
                                              c.readInts("scan_output_axes"), c.readInts("scan_output_directions")});
  for (size_t i = 0; i < outputs.size(); ++i) c.setOutput(i, outputs[i]);
  return {};
}

}  // namespace

Family getControlFlowFamily() {
  static constexpr Operator kOperators[] = {
      {"If", 1, 1, "then_branch else_branch", lowerIf, "Only the branch taken is planned."},
      {"Loop", 1, kVariadic, "body", lowerLoop,
       "Unrolled, up to 10,000 iterations, if shapes or branches vary between iterations or it carries a sequence."},
      {"Scan", 8, kVariadic,
       "body num_scan_inputs directions scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
       lowerScan, "As Loop."},
  };
  return {"Control flow", kOperators};
}

}  // namespace texelrt::ops
