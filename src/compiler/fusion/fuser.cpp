#include "compiler/fusion/fuser.h"

#include <cmath>
#include <unordered_set>

#include "compiler/fusion/contraction_operand.h"
#include "compiler/fusion/narrow_constants.h"
#include "compiler/schedule/contraction.h"
#include "shader/library.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Op;
using ir::Value;

namespace {

// Bounds the time to compile a long chain of nodes that add no code, such as reshapes.
constexpr size_t kMaxFusedNodes = 512;

Expr makePrototype(Value value) {
  const ir::Range stableRange = value->isConstant ? value->range : ir::getRange(value.type());
  return makeIntrinsic(Intrinsic::Variable, {.type = value.type(), .range = value->range, .stableRange = stableRange});
}

/// The number of subexpressions, and the operations inside library functions, which a driver inlines.
int estimateCodeSize(const Expr& expr, const target::FusionRules& rules) {
  int count = 0;
  forEachSubexpression(expr, [&](const Expr&) { ++count; });
  return count + static_cast<int>(rules.libraryOperationSize * shader::countLibraryOperations(expr));
}

/// The literal in `x × literal` or `x / literal`, as a factor.
std::optional<double> findLiteralScale(const Expr& expr) {
  if ((expr.op() != Op::Mul && expr.op() != Op::Div) || !isFloat(expr.type()) || expr.arg(1).op() != Op::Literal)
    return std::nullopt;
  const double scale = expr.op() == Op::Mul ? expr.arg(1)->value.real : 1 / expr.arg(1)->value.real;
  return std::abs(scale) > 1e-4 && std::abs(scale) < 1e4 ? std::optional(scale) : std::nullopt;
}

}  // namespace

/// Builds the kernel of one node, deciding at each load whether its producer is inlined or materialized.
class Fuser::KernelBuilder {
 public:
  KernelBuilder(Fuser& fuser, Value value) : fuser_(fuser), node_(*value) {
    result_.kernel.shape = getKernelShape(value);
    result_.origins = {node_.origin};
    forEachSubexpression(node_.body, [&](const Expr& x) {
      if (x.op() == Op::Load) ++loadCounts_[x->source];
    });
    unvisitedInputCount_ = static_cast<int>(node_.inputs.size());
  }

  Definition build() && {
    Kernel& kernel = result_.kernel;
    if (node_.primitive == ir::Primitive::Map) {
      kernel.body = importExpression(node_.body);
      return std::move(result_);
    }
    reduction_ = Reduction{.extents = node_.reduced, .combiner = node_.combiner, .contraction = node_.contraction};
    if (node_.contraction == ir::Contraction::None) {
      reduction_->term = importExpression(node_.body);
    } else {
      classifyContractionAxes();
      const Expr left = importOperand(node_.body.arg(0), false);
      reduction_->term = left * importOperand(node_.body.arg(1), true);
      if (reduction_->term.op() != Op::Mul) reduction_->contraction = ir::Contraction::None;
    }
    if (node_.type == DataType::Bool) reduction_->term = cast(reduction_->term, DataType::Int32);
    reduction_->result =
        makeIntrinsic(Intrinsic::ReductionResult, {.type = reduction_->term.type(),
                                                   .slot = node_.id,
                                                   .args = makeIndex(kernel.shape),
                                                   .range = node_.range,
                                                   .stableRange = ir::getRange(reduction_->term.type())});
    kernel.body = node_.type == DataType::Bool ? cast(reduction_->result, DataType::Bool)
                  : scale_ == 1                ? reduction_->result
                                               : reduction_->result * scale_;
    kernel.reductions.push_back(*reduction_);
    return std::move(result_);
  }

 private:
  void classifyContractionAxes() {
    const int rank = static_cast<int>(node_.shape.size());
    const bool isConv = node_.contraction == ir::Contraction::Conv;
    const int column = isConv ? 1 : rank - 1;
    if (column >= 0 && column < rank && !node_.shape[column].is(1)) reduction_->columnAxis = column;
    // Positions are the axes that the right operand does not depend on, so they share its loads.
    for (int axis = 0; axis < rank; ++axis) {
      if (axis != column && !node_.shape[axis].is(1) && (node_.body.arg(1)->axes & getAxisBit(axis)) == 0)
        reduction_->positionAxes.push_back(axis);
    }
  }

  Expr importOperand(const Expr& operand, bool isRight) {
    operand_.emplace(node_, *reduction_, isRight, fuser_.target_);
    isBareLoad_ = operand.op() == Op::Load && operand->size == 1 + operand->args.size();
    return importExpression(operand);
  }

  Expr importExpression(const Expr& expr) {
    const int rank = static_cast<int>(node_.shape.size());
    return ir::Rewriter([&](const Expr& x) {
      if (x.op() == Op::Index && x->slot >= rank)
        return ir::makeIndexVariable(kFirstReducedAxis + x->slot - rank, x->dim);
      if (x.op() == Op::Load) return resolveLoad(x);
      if (!isNarrowFloat(x.type())) return x;
      if (x.op() == Op::Retype) return x.arg(0);
      if (x.op() == Op::Cast)
        return cast(cast(cast(x.arg(0), DataType::Float32), DataType::Float16), DataType::Float32);
      return cast(x, DataType::Float32);
    })(expr);
  }

  Expr resolveLoad(const Expr& load) {
    const Value source(load->source);
    if (visitedInputs_.insert(&*source).second) --unvisitedInputCount_;
    if (fuser_.getDefinition(source).origins.size() > kMaxFusedNodes) fuser_.materialize(source);
    const Kernel& kernel = fuser_.getDefinition(source).kernel;
    if (fuser_.getDefinition(source).isDecoded && fitsBindingLimit(kernel)) return inlineLoad(load);
    if (!kernel.reductions.empty() && fuseWithinTexel(load)) return inlineLoad(load);
    if (!kernel.reductions.empty() && source->loop == node_.loop && fuseReductions(load)) return inlineLoad(load);
    if (!kernel.reductions.empty() || !fuser_.target_.fuse)
      fuser_.materialize(
          source, {.positionStep = kernel.findContraction() != nullptr ? estimatePositionStep(load, fuser_.target_) : 1,
                   .quadLaneAxis = operand_ ? std::optional(operand_->chooseQuadLaneAxis(load)) : std::nullopt});
    if (operand_) return resolveOperandLoad(load);
    if (!isWorthInlining(source)) fuser_.materialize(source);
    return inlineLoad(load);
  }

  Expr inlineLoad(const Expr& load) {
    const Definition& source = fuser_.getDefinition(Value(load->source));
    result_.origins.insert(result_.origins.end(), source.origins.begin(), source.origins.end());
    for (const Expr& x : source.kernel.findLoads()) loads_.push_back(x);
    return substitute(source.kernel.body, load->args);
  }

  bool fitsBindingLimit(const Kernel& source) const {
    std::vector<Expr> loads = source.findLoads();
    if (fuser_.passBuilder_.countBindings(loads) <= 1) return true;
    loads.insert(loads.end(), loads_.begin(), loads_.end());
    return fuser_.passBuilder_.countBindings(loads) + unvisitedInputCount_ <= fuser_.target_.capabilities.maxInputs;
  }

  // The limit is lower for a value with several consumers, so that a long chain is cut at that value. If it were cut
  // later, each consumer would recompute the value.
  bool isTooLargeToFuse(Value source) const {
    const target::ScheduleRules& rules = fuser_.target_.rules;
    const int limit = rules.code.maxFusedSize /
                      (fuser_.placements_[source].consumerCount > 1 ? rules.fusion.sharedValueSizeDivisor : 1);
    return estimateCodeSize(fuser_.getDefinition(source).kernel.body, rules.fusion) > limit;
  }

  bool isWorthInlining(Value source) {
    const Kernel& kernel = fuser_.getDefinition(source).kernel;
    if (isTooLargeToFuse(source) || !fitsBindingLimit(kernel)) return false;
    const Placement& placement = fuser_.placements_[source];
    // ArgMax locates the extremum by equality, and two shaders may round the same arithmetic differently.
    const bool findsExtremum =
        reduction_ && (reduction_->combiner == ir::Combiner::Min || reduction_->combiner == ir::Combiner::Max);
    if (findsExtremum && placement.consumerCount > 1 && !kernel.isView()) return false;
    const int64_t loadCount =
        getSizeHint(product(node_.shape)) * getSizeHint(product(node_.reduced)) * loadCounts_[&*source];
    const bool isRecomputed = loadCount > getSizeHint(source.size());
    const target::FusionRules& rules = fuser_.target_.rules.fusion;
    auto limits = isRecomputed ? rules.recomputedValue : rules.cheapValue;
    // A scalar, such as the scale of a dynamically quantized tensor, is fetched once for a whole tile.
    if (!source.size().is(1))
      limits.maxLoads +=
          static_cast<int>(std::ranges::count_if(findLoads(kernel.body), [](const Expr& x) { return x->axes == 0; }));
    return (!isRecomputed && (placement.isEpilogueFusable || placement.consumerCount == 1)) ||
           isCheap(kernel.body, limits) || fetchesOnlySelectedInput(kernel.body, fuser_.target_) ||
           !source->elements.empty();
  }

  // Prologue fusion. A contraction's inner loop loads whole texels and can seldom afford arithmetic on them. With
  // fastMath, a literal factor is applied after the sum, which may then overflow.
  Expr resolveOperandLoad(const Expr& load) {
    const Value source(load->source);
    const Definition& definition = fuser_.getDefinition(source);
    Expr body = definition.kernel.body;
    const std::optional<double> scale = isBareLoad_ && fuser_.target_.fastMath ? findLiteralScale(body) : std::nullopt;
    if (scale) body = body.arg(0);
    const std::vector<Expr> loads = findLoads(substitute(body, load->args));
    const bool isView = countArithmetic(body) == 0 && loads.size() <= 1;
    const bool fitsLoop =
        isView || (fuser_.placements_[source].consumerCount <= 1 && fitsBindingLimit(definition.kernel) &&
                   operand_->isCheaperInLoop(source, body, loads));
    const auto isEfficientLoad = [&](const Expr& x) {
      const std::optional<texture::Layout>& layout = fuser_.passBuilder_.getOperand(x->slot).layout;
      const bool isLoopInvariant = !isView && (x->axes >> kFirstReducedAxis) == 0;
      return !layout || isLoopInvariant || operand_->readsEfficiently(source, x, *layout);
    };
    if (!fitsLoop || !std::ranges::all_of(loads, isEfficientLoad)) {
      fuser_.materialize(source, {.components = operand_->chooseComponents(load),
                                  .positionStep = estimatePositionStep(load, fuser_.target_),
                                  .quadLaneAxis = operand_->chooseQuadLaneAxis(load)});
      return inlineLoad(load);
    }
    scale_ *= scale.value_or(1);
    inlineLoad(load);
    return substitute(body, load->args);
  }

  // Epilogue fusion: elementwise consumers join the pass of the reduction that they load. Where the profile allows row
  // fusion, reductions along one row also share a pass with each other and with the Map over that row, as in Softmax
  // and LayerNormalization.
  bool fuseReductions(const Expr& load) {
    const Value source(load->source);
    const Kernel& producer = fuser_.getDefinition(source).kernel;
    Kernel& kernel = result_.kernel;
    const auto axisMapping = findAxisMapping(load, source.shape(), kernel.shape);
    if (!fuser_.target_.fuse || !axisMapping || !fitsBindingLimit(producer) || isTooLargeToFuse(source)) return false;
    if (producer.combinesComponents || kernel.combinesComponents) return false;
    const auto mapAxis = [&](int axis) { return axis < 0 || axisMapping->empty() ? -1 : (*axisMapping)[axis]; };
    const std::vector<int> broadcastAxes = findBroadcastAxes(*axisMapping, kernel.shape);
    const int rowAxis = broadcastAxes.empty() ? mapAxis(producer.rowAxis) : broadcastAxes[0];

    std::vector<Reduction> merged = kernel.reductions;
    for (Reduction& reduction : producer
                                    .rewrite(ir::Rewriter([&](const Expr& x) {
                                      return x.op() == Op::Index && x->slot < kFirstReducedAxis ? load.arg(x->slot) : x;
                                    }))
                                    .reductions) {
      if (std::ranges::any_of(merged, [&](const Reduction& other) { return other.result.equals(reduction.result); }))
        continue;
      reduction.columnAxis = mapAxis(reduction.columnAxis);
      std::ranges::transform(reduction.positionAxes, reduction.positionAxes.begin(), mapAxis);
      std::erase(reduction.positionAxes, -1);
      merged.push_back(std::move(reduction));
    }
    const bool isEpilogue = fuser_.placements_[source].isEpilogueFusable &&
                            merged.size() == std::max(producer.reductions.size(), kernel.reductions.size()) &&
                            (kernel.reductions.empty() || kernel.rowAxis == rowAxis);
    if (!isEpilogue && !canFuseAlongRow(merged, producer, broadcastAxes)) return false;
    kernel.reductions = std::move(merged);
    kernel.rowAxis = rowAxis;
    return true;
  }

  // A Map that combines groups of four adjacent columns of a matrix product, as the cell of an LSTM does with its
  // gates, is an epilogue too: those columns are the components of one texel.
  bool fuseWithinTexel(const Expr& load) {
    const Value source(load->source);
    if (texelSource_) return source == texelSource_;
    const Kernel& producer = fuser_.getDefinition(source).kernel;
    const Reduction* sum = producer.findContraction();
    const int lastAxis = source.rank() - 1;
    if (!fuser_.target_.fuse || reduction_ || !result_.kernel.reductions.empty() || sum == nullptr ||
        sum->contraction != ir::Contraction::MatMul || lastAxis < 0 || sum->columnAxis != lastAxis ||
        usesBlockPacking(*sum, fuser_.target_) || source->loop != node_.loop ||
        fuser_.placements_[source].consumerCount > 1 || !areIdentical(source.shape(), node_.shape) ||
        !source.dim(-1).isMultipleOf(kComponentsPerTexel) || !fitsBindingLimit(producer) || isTooLargeToFuse(source))
      return false;
    ir::Index texelStart = makeIndex(node_.shape);
    texelStart.back() = texelStart.back() / kComponentsPerTexel * kComponentsPerTexel;
    bool staysInTexel = true;
    forEachSubexpression(node_.body, [&](const Expr& x) {
      for (int axis = 0; x.op() == Op::Load && x->source == &*source && axis <= lastAxis; ++axis) {
        const int64_t offset = (x.arg(axis) - texelStart[axis]).asInteger().value_or(-1);
        staysInTexel &= offset >= 0 && offset < (axis == lastAxis ? kComponentsPerTexel : 1);
      }
    });
    if (!staysInTexel) return false;
    result_.kernel.reductions = producer.reductions;
    result_.kernel.combinesComponents = true;
    texelSource_ = source;
    return true;
  }

  bool canFuseAlongRow(std::vector<Reduction> reductions, const Kernel& producer,
                       const std::vector<int>& broadcastAxes) const {
    const Kernel& kernel = result_.kernel;
    const target::FusionRules& rules = fuser_.target_.rules.fusion;
    if (rules.maxRowReductions == 0 || producer.rowAxis >= 0 || broadcastAxes.size() > (reduction_ ? 0 : 1))
      return false;
    if (!kernel.reductions.empty() && kernel.rowAxis != (broadcastAxes.empty() ? -1 : broadcastAxes[0])) return false;
    if (reduction_) reductions.push_back(*reduction_);
    const ir::Dims row{broadcastAxes.empty() ? reductions[0].extents[0] : kernel.shape[broadcastAxes[0]]};
    return reductions.size() <= rules.maxRowReductions && row[0] <= rules.maxRowLength &&
           std::ranges::all_of(reductions, [&](const Reduction& reduction) {
             return reduction.contraction == ir::Contraction::None && reduction.extents == row;
           });
  }

  Fuser& fuser_;
  const ir::Node& node_;
  Definition result_;
  std::optional<Reduction> reduction_;
  std::unordered_map<const ir::Node*, int> loadCounts_;
  std::unordered_set<const ir::Node*> visitedInputs_;
  int unvisitedInputCount_ = 0;
  std::vector<Expr> loads_;                    ///< Of all definitions inlined so far.
  std::optional<ContractionOperand> operand_;  ///< Set while a contraction's operand is imported.
  Value texelSource_;                          ///< See fuseWithinTexel.
  bool isBareLoad_ = false;
  double scale_ = 1;
};

Fuser::Fuser(PassBuilder& passBuilder, const Placements& placements, const Target& target,
             std::function<int(Value)> moveToDevice)
    : passBuilder_(passBuilder), placements_(placements), target_(target), moveToDevice_(std::move(moveToDevice)) {}

void Fuser::define(Value value) {
  Definition definition = KernelBuilder(*this, value).build();
  definition.isDecoded = placements_[value].isDecoded;
  std::vector<int>& origins = definition.origins;
  std::ranges::sort(origins);
  origins.erase(std::ranges::unique(origins).begin(), origins.end());
  definitions_[value->id] = std::move(definition);
}

void Fuser::defineAs(Value value, const std::function<Expr(const ir::Index&, const Expr&)>& element) {
  definitions_[value->id] = {.kernel = {getKernelShape(value), element(makeIndex(value.shape()), makePrototype(value))},
                             .origins = {value->origin}};
}

std::optional<int> Fuser::materializeReduction(Value value) {
  const Definition& definition = getDefinition(value);
  if (!definition.kernel.reductions.empty()) materialize(value);
  return definition.isMaterialized ? std::optional(definition.kernel.body->slot) : std::nullopt;
}

Fuser::Definition& Fuser::getDefinition(Value value) {
  const auto [entry, isNew] = definitions_.try_emplace(value->id);
  if (!isNew) return entry->second;
  const int slot = moveToDevice_(value);
  const ir::Dims shape = getKernelShape(value);
  const bool isFlat = passBuilder_.getOperand(slot).shape.size() != shape.size();
  const ir::Index index = isFlat ? ir::Index{flatten(makeIndex(shape), shape)} : makeIndex(shape);
  const int elementBits = passBuilder_.getOperand(slot).elementBits;
  if (elementBits < 32 && isFloat(value.type()) && isEncoded(value.type())) {
    const ir::Range range{0, (1 << elementBits) - 1};
    const Expr bits =
        makeIntrinsic(Intrinsic::Variable, {.type = DataType::UInt16, .range = range, .stableRange = range});
    return entry->second = {.kernel = {shape, decodeFloatBits(makeOperandLoad(slot, index, bits), value.type())},
                            .isDecoded = true};
  }
  return entry->second = {.kernel = {shape, makeOperandLoad(slot, index, makePrototype(value))},
                          .isMaterialized = !isFlat};
}

void Fuser::materialize(Value value, const LayoutPreference& preference) {
  const std::vector<int>& components = preference.components;
  Definition& definition = getDefinition(value);
  if (definition.isMaterialized) {
    const std::optional<texture::Layout>& layout = passBuilder_.getOperand(definition.kernel.body->slot).layout;
    if (components.empty() || !layout || layout->getTiling().components == components) return;
  } else if (components.empty() && !placements_[value].isOnDevice) {
    return;
  }
  const ir::Dims shape = definition.kernel.shape;
  const int slot = passBuilder_.addKernel(std::move(definition.kernel), preference, definition.origins);
  definition = {.kernel = {shape, makeOperandLoad(slot, makeIndex(shape), makePrototype(value))},
                .isMaterialized = true};
}

bool Fuser::isSharedConcatenation(Value value) {
  const Kernel& kernel = getDefinition(value).kernel;
  return placements_[value].consumerCount > 1 && kernel.reductions.empty() && kernel.body.op() == Op::Select &&
         kernel.findLoads().size() > 1;
}

int Fuser::materializeFlat(Value value, const texture::Layout& layout) {
  Definition& definition = getDefinition(value);
  const ir::Dims shape = definition.kernel.shape;
  const int slot = addCopy(definition, layout);
  definition = {.kernel = {shape, makeOperandLoad(slot, {flatten(makeIndex(shape), shape)}, makePrototype(value))}};
  return slot;
}

int Fuser::copyTo(Value value, const texture::Layout& layout) {
  const Definition& definition = getDefinition(value);
  if (!definition.kernel.reductions.empty() ||
      (placements_[value].consumerCount > 1 && !isCheap(definition.kernel.body, target_.rules.fusion.cheapValue)))
    materialize(value);
  return addCopy(definition, layout);
}

int Fuser::addCopy(const Definition& definition, const texture::Layout& layout) {
  const ir::Dims& shape = definition.kernel.shape;
  const ir::Index index =
      layout.getShape().size() == shape.size() ? makeIndex(shape) : unflatten(makeIndex(layout.getShape())[0], shape);
  return passBuilder_.addKernel({layout.getShape(), substitute(definition.kernel.body, index)}, {.layout = layout},
                                definition.origins);
}

}  // namespace texelrt::compiler
