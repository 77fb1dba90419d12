#include "compiler/segments.h"

#include <ranges>
#include <unordered_set>

#include "base/error_context.h"
#include "compiler/input_variables.h"
#include "compiler/schedule/winograd.h"
#include "compiler/texture_conversion.h"
#include "ops/lower.h"

namespace texelrt::compiler {

using ir::Value;

namespace {

/// Lowering is deterministic, so a value has the same id each time that a request is lowered.
class Segmenter {
 public:
  Segmenter(const PlanRequest& request, ir::Graph& graph, ir::GuardRecorder& guards)
      : request_(request), graph_(graph), guards_(guards) {}

  void addCarriedValue(int id) { carriedIds_->insert(id); }
  void skipAssertions() { checkedAssertionCount_ = graph_.getAssertions().size(); }

  /// Later nodes would repeat the float work behind `queried`, unless the `live` values that share it are carried.
  std::vector<SegmentOutput> chooseOutputs(Value queried, const std::vector<Value>& live) const {
    const auto isAvailable = [&](Value value) {
      return !value->readsInputs || findSuppliedValue(request_, *carriedIds_, value).has_value();
    };
    std::unordered_set<int> sharesWork;
    for (const Value value : findAncestors(std::span(&queried, 1), isAvailable)) {
      if (!isAvailable(value) && isFloat(value.type())) sharesWork.insert(value->id);
    }
    std::vector<SegmentOutput> outputs{{queried, MemoryLocation::Host, true}};
    if (sharesWork.empty()) return outputs;
    const auto isSharedWork = [&](Value input) { return sharesWork.contains(input->id); };
    for (const Value value : findAncestors(live, isAvailable)) {
      if (!isAvailable(value) && std::ranges::any_of(value->inputs, isSharedWork)) sharesWork.insert(value->id);
    }
    for (const Value value : live) {
      if (sharesWork.erase(value->id) > 0) outputs.push_back({value, MemoryLocation::Host, true});
    }
    return outputs;
  }

  Segment makeSegment(std::vector<SegmentOutput> outputs, std::optional<Hash> queryFingerprint) const {
    Segment segment{graph_,
                    std::move(outputs),
                    {},
                    [&request = request_, carriedIds = carriedIds_](Value value) {
                      return findSuppliedValue(request, *carriedIds, value);
                    },
                    !queryFingerprint,
                    queryFingerprint.value_or(0),
                    &guards_};
    for (const ir::RuntimeAssertion& assertion : std::span(graph_.getAssertions()).subspan(checkedAssertionCount_)) {
      segment.outputs.push_back({assertion.condition, MemoryLocation::Host, true});
      segment.assertions.push_back(assertion);
    }
    return segment;
  }

 private:
  static std::optional<MemoryLocation> findSuppliedValue(const PlanRequest& request,
                                                         const std::unordered_set<int>& carriedIds, Value value) {
    if (value->primitive != ir::Primitive::Input)
      return carriedIds.contains(value->id) ? std::optional(MemoryLocation::Host) : std::nullopt;
    return value->position == ir::Graph::kRunSeedPosition
               ? MemoryLocation::Host
               : request.inputs[request.getInputIndex(value->position)].location;
  }

  const PlanRequest& request_;
  ir::Graph& graph_;
  ir::GuardRecorder& guards_;
  std::shared_ptr<std::unordered_set<int>> carriedIds_ = std::make_shared<std::unordered_set<int>>();
  size_t checkedAssertionCount_ = 0;
};

std::map<std::string, Value> addInputs(const PlanRequest& request, VariableFactory& variables, ir::Graph& graph) {
  std::map<std::string, Value> inputs;
  for (int position = 0; const InputSpec& input : request.inputs) {
    const auto [shape, range] = variables.addInput(input);
    inputs[input.name] = input.location == MemoryLocation::Texture ? readTexture(graph, request, position, shape)
                                                                   : graph.input(position, input.type, shape, range);
    ++position;
  }
  return inputs;
}

}  // namespace

Segment lowerToSegments(const model::Graph& model, const PlanRequest& request, std::vector<ResolvedValue> resolved,
                        const Target& target, ir::Graph& graph, ir::GuardRecorder& guards,
                        const std::function<Tensor(const Segment&)>& runSegment) {
  Segmenter segmenter(request, graph, guards);
  VariableFactory variables(guards);
  const std::map<std::string, Value> inputs = addInputs(request, variables, graph);
  std::map<const OutputSpec*, ir::Dims> textureSizes;
  for (const OutputSpec& output : request.outputs) {
    if (output.location == MemoryLocation::Texture)
      textureSizes[&output] = variables.addOutputTexture(output.texture.texture);
  }
  size_t queryCount = 0;
  const ops::ValueResolver resolveValue = [&](Value queried, const auto& getLiveValues) {
    // The earlier segments may have been lowered for other sizes, and to another graph. Their results are then unused.
    const Hash fingerprint = combineHash(queried->hash, graph.size());
    for (; queryCount < resolved.size() && resolved[queryCount].queryFingerprint != fingerprint; ++queryCount)
      variables.addSegmentResult(resolved[queryCount].value);
    if (queryCount == resolved.size()) {
      const std::vector<SegmentOutput> outputs = segmenter.chooseOutputs(queried, getLiveValues());
      ResolvedValue& result = resolved.emplace_back(runSegment(segmenter.makeSegment(outputs, fingerprint)));
      for (const SegmentOutput& output : outputs) result.carriedIds.push_back(output.value->id);
    }
    const ResolvedValue& result = resolved[queryCount++];
    for (const int id : result.carriedIds) segmenter.addCarriedValue(id);
    segmenter.skipAssertions();
    return ops::ResolvedTensor{result.value, variables.addSegmentResult(result.value)};
  };
  std::vector<std::string> outputNames;
  for (const OutputSpec& output : request.outputs) outputNames.push_back(output.name);
  const std::vector<Value> values =
      ops::lowerGraph(model, graph, inputs, outputNames, resolveValue,
                      [&](const ops::ConvSize& size) { return chooseWinograd(size, target); });

  graph.setOrigin(0);
  std::vector<SegmentOutput> outputs;
  for (const auto& [output, value] : std::views::zip(request.outputs, values)) {
    const auto convertToTexels = [&] { return writeTexture(graph, value, output.texture, textureSizes.at(&output)); };
    outputs.push_back({output.location == MemoryLocation::Texture
                           ? withErrorContext("output '" + output.name + "'", convertToTexels)
                           : value,
                       output.location});
  }
  return segmenter.makeSegment(std::move(outputs), std::nullopt);
}

}  // namespace texelrt::compiler
