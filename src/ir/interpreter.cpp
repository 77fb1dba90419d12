#include "ir/interpreter.h"

#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/interrupt.h"
#include "ir/host/elements.h"
#include "ir/host/fast_paths.h"
#include "ir/host/kernels.h"

namespace texelrt::ir {
namespace {

ColumnProgram compileBody(const Node& node, const Operands& operands) {
  Shape extents = toShape(node.shape);
  extents.insert(extents.end(), node.reduced.begin(), node.reduced.end());
  std::vector<int> axes(extents.size());
  std::iota(axes.begin(), axes.end(), 0);
  return {node.body, operands, extents, axes};
}

void computeMap(const Node& node, const Operands& operands, Tensor& result) {
  ColumnProgram program = compileBody(node, operands);
  std::array<Scalar, kColumnLength> column;
  for (int64_t first = 0; first < result.size(); first += kColumnLength) {
    const size_t count = std::min<size_t>(kColumnLength, result.size() - first);
    pollInterrupt();
    program.run(first, count, column.data());
    storeColumn(result, first, column.data(), count);
  }
}

/// T is the type that holds the terms: double, int64_t or uint64_t.
template <class T>
Scalar foldTerms(Combiner combiner, Scalar start, std::span<const Scalar> terms) {
  // Integers overflow as unsigned ones, which wrap.
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  const auto fold = [&](auto function) {
    T total = std::bit_cast<T>(start);
    for (const Scalar term : terms) total = static_cast<T>(function(total, std::bit_cast<T>(term)));
    return std::bit_cast<Scalar>(total);
  };
  switch (combiner) {
    case Combiner::Sum: return fold(std::plus<Wrapping>{});
    case Combiner::Product: return fold(std::multiplies<Wrapping>{});
    case Combiner::Min: return fold([](T a, T b) { return std::isnan(a) || a < b ? a : b; });
    case Combiner::Max: break;
  }
  return fold([](T a, T b) { return std::isnan(a) || a > b ? a : b; });
}

/// Floats accumulate in double precision and are rounded once.
void computeReduce(const Node& node, const Operands& operands, Tensor& result) {
  const auto fold = isFloat(node.type)              ? foldTerms<double>
                    : node.type == DataType::UInt64 ? foldTerms<uint64_t>
                                                    : foldTerms<int64_t>;
  const Scalar identity = getIdentity(node.combiner, node.type)->value;
  const int64_t depth = product(node.reduced);
  ColumnProgram program = compileBody(node, operands);
  std::array<Scalar, kColumnLength> terms;
  std::array<Scalar, kColumnLength> totals;
  for (int64_t first = 0; first < result.size(); first += kColumnLength) {
    const int64_t outputs = std::min<int64_t>(kColumnLength, result.size() - first);
    totals.fill(identity);
    for (int64_t doneCount = 0; doneCount < outputs * depth;) {
      const int64_t count = std::min<int64_t>(kColumnLength, outputs * depth - doneCount);
      pollInterrupt();
      program.run(first * depth + doneCount, count, terms.data());
      for (std::span<const Scalar> remaining(terms.data(), count); !remaining.empty();) {
        const size_t termCount = std::min<size_t>(remaining.size(), depth - doneCount % depth);
        Scalar& total = totals[doneCount / depth];
        total = fold(node.combiner, total, remaining.first(termCount));
        remaining = remaining.subspan(termCount);
        doneCount += static_cast<int64_t>(termCount);
      }
    }
    storeColumn(result, first, totals.data(), outputs);
  }
}

}  // namespace

Tensor compute(const Node& node, std::span<const Tensor> inputs) {
  pollInterrupt();
  const DataType type = isNarrowFloat(node.type) ? DataType::Float32 : node.type;
  const Shape shape = toShape(node.shape);
  if (node.primitive == Primitive::Host) return runHostKernel(node.call, inputs, shape).cast(type).reshaped(shape);
  if (elementCount(shape) == 0) return {type, shape};

  Operands operands;
  for (size_t i = 0; i < inputs.size(); ++i) operands[&*node.inputs[i]] = &inputs[i];
  if (const auto copy = copyStrided(node, operands)) return *copy;
  if (const auto product = multiplyMatrices(node, operands, type)) return *product;
  Tensor result = Tensor::uninitialized(type, shape);
  (node.primitive == Primitive::Map ? computeMap : computeReduce)(node, operands, result);
  return result;
}

Tensor evaluate(Value value, const KnownValues& known) {
  Tensor result;
  evaluateEach(std::array{value}, [&](Value, const Tensor& tensor) { result = tensor; }, known);
  return result;
}

void evaluateEach(std::span<const Value> values, const std::function<void(Value, const Tensor&)>& onResult,
                  const KnownValues& known) {
  struct Slot {
    std::optional<Tensor> tensor;
    int consumerCount = 0;
    bool isRequested = false;
  };
  std::unordered_map<const Node*, Slot> slots;
  const auto isKnown = [&](Value candidate) {
    auto [slot, isNew] = slots.try_emplace(&*candidate);
    if (isNew && known) slot->second.tensor = known(candidate);
    if (!slot->second.tensor && candidate->primitive == Primitive::Constant) slot->second.tensor = candidate->tensor;
    return slot->second.tensor.has_value();
  };
  const std::vector<Value> order = findAncestors(values, isKnown);
  for (const Value value : values) slots[&*value].isRequested = true;
  for (const Value step : order) {
    if (isKnown(step)) continue;
    if (step->primitive == Primitive::Input) failInvalid("input {} has no value", step->position);
    if (step->primitive == Primitive::LoopVariable) failUnsupported("only a plan can compute a loop");
    for (const Value input : step->inputs) ++slots[&*input].consumerCount;
  }
  for (const Value step : order) {
    pollInterrupt();
    Slot& output = slots[&*step];
    if (!output.tensor) {
      std::vector<Tensor> inputs;
      for (const Value input : step->inputs) {
        Slot& slot = slots[&*input];
        inputs.push_back(slot.tensor.value());
        if (--slot.consumerCount == 0) slot.tensor.reset();
      }
      output.tensor = compute(*step, inputs);
    }
    if (output.isRequested) onResult(step, *output.tensor);
    if (output.consumerCount == 0) output.tensor.reset();
  }
}

}  // namespace texelrt::ir
