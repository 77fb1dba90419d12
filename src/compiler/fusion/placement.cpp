#include "compiler/fusion/placement.h"

#include "compiler/fusion/narrow_constants.h"
#include "ir/loop.h"
#include "shader/library.h"
#include "shader/native.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Primitive;
using ir::Value;

namespace {

// A constant that only broadcasts a smaller one is not folded: it is cheaper to compute in its consumer.
bool isFolded(Value value) {
  if (!value->isConstant) return false;
  if (value->primitive != Primitive::Map) return true;
  int64_t inputElementCount = 0;
  for (const Value input : value->inputs) inputElementCount += input.size();
  return value.size() <= 4 * inputElementCount + 65536;
}

bool canComputeOnDevice(Value value) {
  if (value->primitive == Primitive::Host || value.size() == 0) return false;
  if (value.rank() >= kFirstReducedAxis || value->reduced.size() > ir::kMaxAxes - kFirstReducedAxis) return false;
  bool fits = value.type() != DataType::Int64 || value->getBounds().isWithin({INT32_MIN, INT32_MAX});
  ir::BoundsAnalyzer bounds;
  forEachSubexpression(value->body, [&](const Expr& x) { fits = fits && shader::fitsShader(x, bounds); });
  return fits;
}

/// Where the states of loops are. Small integer states, such as counters, are on the host unless that would need a
/// readback in each iteration.
class StateLocations {
 public:
  StateLocations(std::span<const Value> order, const Target& target) {
    constexpr int64_t kMaxHostElements = 64;
    for (const Value node : order) {
      if (node->primitive != Primitive::Loop) continue;
      const ir::Loop& loop = *node->definition;
      for (const ir::LoopState& state : loop.states) {
        const Value variable = state.current;
        const bool isCondition = loop.condition && variable == loop.states[*loop.condition].current;
        if (isCondition || target.capabilities.stage == target::ShaderStage::None || variable.size() == 0 ||
            variable.rank() + 1 >= kFirstReducedAxis || !fitsDeviceType(variable))
          continue;
        if (!isFloat(variable.type()) && getSizeHint(variable.size()) <= kMaxHostElements) {
          undecidedStates_.push_back(state);
        } else {
          deviceVariables_.insert(variable->id);
        }
      }
    }
  }

  /// For a loop's variable, result or Loop node.
  bool isOnDevice(Value value) const {
    if (value->primitive == Primitive::LoopResult)
      value = value->inputs[0]->definition->states[value->position].current;
    return deviceVariables_.contains(value->id);
  }

  /// Returns whether any state moved.
  bool moveExpensiveStatesToDevice(const std::function<bool(Value)>& isCheapOnHost) {
    return std::erase_if(undecidedStates_, [&](const ir::LoopState& state) {
             return !isCheapOnHost(state.next) && deviceVariables_.insert(state.current->id).second;
           }) > 0;
  }

 private:
  static bool fitsDeviceType(Value value) {
    return value.type() == DataType::Int64 ? value->getBounds().isWithin({INT32_MIN, INT32_MAX})
                                           : byteSize(value.type()) <= 4;
  }

  std::vector<ir::LoopState> undecidedStates_;
  std::unordered_set<int> deviceVariables_;
};

bool readsEachElementOnce(Value consumer, Value source) {
  bool readsOnce = consumer->primitive == Primitive::Map;
  if (!readsOnce) return false;
  Expr first;
  forEachSubexpression(consumer->body, [&](const Expr& x) {
    if (x.op() != ir::Op::Load || x->source != &*source) return;
    const auto axisMapping = findAxisMapping(x, source.shape(), consumer.shape());
    readsOnce &= !first.isDefined() && axisMapping && findBroadcastAxes(*axisMapping, consumer.shape()).empty();
    first = x;
  });
  return readsOnce;
}

}  // namespace

std::optional<std::vector<int>> findAxisMapping(const Expr& load, const ir::Dims& sourceShape,
                                                const ir::Dims& consumerShape) {
  std::vector<int> axes;
  for (size_t axis = 0; axis < sourceShape.size(); ++axis) {
    const Expr& index = load.arg(axis);
    if (sourceShape[axis] == 1 && index.op() == ir::Op::Literal) {
      axes.push_back(-1);
    } else if (index.op() == ir::Op::Index && index->slot < std::ssize(consumerShape) &&
               consumerShape[index->slot] == sourceShape[axis] && std::ranges::find(axes, index->slot) == axes.end()) {
      axes.push_back(index->slot);
    } else {
      return std::nullopt;
    }
  }
  return axes;
}

std::vector<int> findBroadcastAxes(const std::vector<int>& axisMapping, const ir::Dims& consumerShape) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(consumerShape); ++axis) {
    if (consumerShape[axis] != 1 && std::ranges::find(axisMapping, axis) == axisMapping.end()) axes.push_back(axis);
  }
  return axes;
}

Placements::Placements(const Segment& segment, const Target& target) : byId_(segment.graph.size()) {
  std::vector<Value> roots;
  for (const SegmentOutput& output : segment.outputs) roots.push_back(output.value);
  const auto isSupplied = [&](Value value) { return segment.findSuppliedValue(value).has_value(); };
  const bool hasDevice = target.capabilities.stage != target::ShaderStage::None;
  const NarrowConstants narrow(hasDevice ? findAncestors(roots, isSupplied) : std::vector<Value>(),
                               target.rules.tiling.minNarrowConstantElements);
  order_ = findAncestors(roots, [&](Value value) {
    Placement& placement = byId_[value->id];
    placement.isDecoded = narrow.isDecoded(value);
    placement.elementBits = narrow.getElementBits(value);
    return placement.isLeaf = isSupplied(value) || (isFolded(value) && !placement.isDecoded);
  });
  chooseLocations(segment, target);
  findEpilogueOps(segment, target);
}

void Placements::chooseLocations(const Segment& segment, const Target& target) {
  struct Demand {
    bool isCheapOnHost = false;  ///< Integer arithmetic on values that are already on the host.
    bool byHostStep = false;     ///< A host step or control flow needs it.
    bool byHostOutput = false;   ///< It is an output in host memory.
    bool byDevice = false;
  };
  std::vector<Demand> demands(byId_.size());
  StateLocations stateLocations(order_, target);
  const auto isCheapOnHost = [&](Value input) { return demands[input->id].isCheapOnHost; };
  const auto estimateHostCost = [&](Value value) {
    Placement& placement = byId_[value->id];
    if (placement.isLeaf) {
      demands[value->id].isCheapOnHost =
          segment.findSuppliedValue(value).value_or(MemoryLocation::Host) == MemoryLocation::Host;
      return;
    }
    if (isLoopNode(value)) {
      demands[value->id].isCheapOnHost = placement.needsHost = !stateLocations.isOnDevice(value);
      return;
    }
    placement.needsHost = target.capabilities.stage == target::ShaderStage::None || !canComputeOnDevice(value);
    const bool computesFloats = isFloat(value.type()) || std::ranges::any_of(value->inputs, [](Value x) {
                                  return isFloat(x.type()) && x->readsInputs;
                                });
    demands[value->id].isCheapOnHost = placement.needsHost || !value->elements.empty() ||
                                       (!computesFloats && value->contraction == ir::Contraction::None &&
                                        std::ranges::all_of(value->inputs, isCheapOnHost));
  };
  do {
    std::ranges::for_each(order_, estimateHostCost);
  } while (stateLocations.moveExpensiveStatesToDevice(isCheapOnHost));
  for (const SegmentOutput& output : segment.outputs) {
    Demand& demand = demands[output.value->id];
    (output.location == MemoryLocation::Texture                 ? demand.byDevice
     : output.isControlValue || !output.value->elements.empty() ? demand.byHostStep
                                                                : demand.byHostOutput) = true;
  }
  for (size_t i = order_.size(); i-- > 0;) {
    const Value value = order_[i];
    Placement& placement = byId_[value->id];
    const Demand& demand = demands[value->id];
    if (placement.isLeaf) continue;
    placement.isOnHost = placement.needsHost || (demand.byHostStep && demand.isCheapOnHost);
    placement.isOnDevice = !placement.needsHost &&
                           (demand.byDevice || (!placement.isOnHost && (demand.byHostOutput || demand.byHostStep)));
    if (placement.isOnDevice && !placement.isOnHost && (demand.byHostOutput || demand.byHostStep))
      ++placement.consumerCount;
    if (value->primitive == Primitive::Loop) {
      for (const auto& [initial, current, next] : value->definition->states) {
        const bool isOnDevice = stateLocations.isOnDevice(current);
        for (const Value input : {initial, current, next}) {
          if (!input) continue;
          (isOnDevice ? demands[input->id].byDevice : demands[input->id].byHostStep) = true;
          byId_[input->id].consumerCount += isOnDevice && input != current ? 1 : 0;
        }
      }
    }
    if (isLoopNode(value)) continue;
    for (const Value input : value->inputs) {
      demands[input->id].byHostStep |= placement.isOnHost;
      demands[input->id].byDevice |= placement.isOnDevice;
    }
  }
}

void Placements::findEpilogueOps(const Segment& segment, const Target& target) {
  constexpr int kNoConsumer = -1;
  constexpr int kNoCommonRoot = -2;
  for (const SegmentOutput& output : segment.outputs)
    byId_[output.value->id].consumerCount += output.location == MemoryLocation::Texture ? 1 : 0;
  // For each value, the root of the fusion group that contains all of its consumers so far.
  std::vector<int> roots(byId_.size(), kNoConsumer);
  std::vector<int> librarySizesByRoot(byId_.size());
  const std::optional<int> maxLibrarySize = target.rules.code.maxEpilogueLibrarySize;
  for (const Value value : order_) {
    if (byId_[value->id].consumerCount > 0) roots[value->id] = kNoCommonRoot;
  }
  for (size_t i = order_.size(); i-- > 0;) {
    const Value consumer = order_[i];
    Placement& placement = byId_[consumer->id];
    if (!placement.isOnDevice || isLoopNode(consumer)) continue;
    placement.isEpilogueFusable = roots[consumer->id] >= 0;
    if (maxLibrarySize && placement.isEpilogueFusable && consumer->contraction != ir::Contraction::None)
      placement.isEpilogueFusable = librarySizesByRoot[roots[consumer->id]] <= *maxLibrarySize;
    const int root = placement.isEpilogueFusable ? roots[consumer->id] : consumer->id;
    if (maxLibrarySize) librarySizesByRoot[root] += shader::countLibraryOperations(consumer->body);
    for (const Value input : consumer->inputs) {
      // Each iteration consumes a value from outside its loop.
      const bool isInSameLoop = input->loop == consumer->loop;
      byId_[input->id].consumerCount += isInSameLoop ? 1 : 2;
      int& inputRoot = roots[input->id];
      inputRoot = byId_[input->id].isOnDevice && isInSameLoop && (inputRoot == kNoConsumer || inputRoot == root) &&
                          readsEachElementOnce(consumer, input)
                      ? root
                      : kNoCommonRoot;
    }
  }
}

}  // namespace texelrt::compiler
