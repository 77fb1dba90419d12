// Any model that loads is either refused with the library's error, or lowers and runs on the host interpreter.
#include <unordered_set>

#include "base/fail.h"
#include "ir/interpreter.h"
#include "ops/lower.h"
#include "texelrt/io.h"

namespace texelrt {
namespace {

/// Large valid models would consume the fuzzer's time budget.
constexpr double kMaxWork = 50'000;
constexpr int kMaxResolverCalls = 200;

void requireSmall(double work) {
  if (work > kMaxWork) failUnsupported("too large to fuzz");
}

double estimateWork(ir::Value value, std::unordered_set<int>& seen) {
  if (!seen.insert(value->id).second) return 0;
  double work = 1;
  for (const ir::Dims* dims : {&value->shape, &value->reduced}) {
    for (const ir::Dim& dim : *dims) work *= std::max(static_cast<double>(dim.value()), 1.0);
  }
  for (const ir::Value input : value->inputs) work += estimateWork(input, seen);
  return work;
}

void lowerAndRun(const Model& model) {
  ir::Graph graph;
  std::map<std::string, ir::Value> inputs;
  std::vector<Tensor> feeds;
  for (const ValueInfo& input : model.inputs()) {
    Shape shape;
    for (const Dimension& axis : input.shape.value_or(std::vector<Dimension>{})) shape.push_back(axis.size.value_or(3));
    requireSmall(static_cast<double>(elementCount(shape)));
    const Tensor tensor = randomTensor(*input.type, shape, feeds.size());
    inputs[input.name] =
        graph.input(static_cast<int>(feeds.size()), tensor.type(), ir::toDims(shape), ir::getRange(tensor));
    feeds.push_back(tensor);
  }
  const auto evaluate = [&](ir::Value root) {
    std::unordered_set<int> seen;
    requireSmall(estimateWork(root, seen));
    return ir::evaluate(root, [&](ir::Value value) -> std::optional<Tensor> {
      if (value->primitive != ir::Primitive::Input) return std::nullopt;
      return value->position == ir::Graph::kRunSeedPosition ? Tensor(DataType::UInt32, {}) : feeds[value->position];
    });
  };
  int resolverCalls = 0;
  const ops::ValueResolver resolver = [&](ir::Value root, const auto& /*live*/) {
    if (++resolverCalls > kMaxResolverCalls) failUnsupported("too long a loop to fuzz");
    return evaluate(root);
  };
  std::vector<std::string> names;
  for (const ValueInfo& output : model.outputs()) names.push_back(output.name);
  for (const ir::Value output : ops::lowerGraph(model.graph(), graph, inputs, names, resolver)) evaluate(output);
}

}  // namespace
}  // namespace texelrt

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const texelrt::Model model = texelrt::Model::fromBytes(std::as_bytes(std::span(data, size)));
    if (texelrt::ops::findUnsupportedNodes(model.graph()).empty()) texelrt::lowerAndRun(model);
  } catch (const texelrt::Error&) {  // Rejecting the input is valid behavior.
  }
  return 0;
}
