#include "compiler/fusion/pass_builder.h"

#include <bit>

#include "base/fail.h"
#include "compiler/layout/constant_layout.h"
#include "compiler/layout/history_layout.h"
#include "compiler/schedule/split_k.h"

namespace texelrt::compiler {

using ir::Expr;
using texture::Layout;

namespace {

int findOrAppend(std::vector<int>& list, int item) {
  const auto index = std::ranges::find(list, item) - list.begin();
  if (index == std::ssize(list)) list.push_back(item);
  return static_cast<int>(index);
}

/// Numbers operands and reductions from zero, so that identical layers become equal kernels. Returns the former slot
/// of each operand.
std::vector<int> renumberSlots(Kernel& kernel) {
  std::vector<int> operandSlots;
  std::vector<int> reductionSlots;
  kernel = kernel.rewrite(ir::Rewriter([&](const Expr& expr) {
    const bool isLoad = getIntrinsic(expr) == Intrinsic::OperandLoad;
    if (!isLoad && getIntrinsic(expr) != Intrinsic::ReductionResult) return expr;
    ir::ExprData data = *expr;
    data.slot = findOrAppend(isLoad ? operandSlots : reductionSlots, expr->slot);
    return make(std::move(data));
  }));
  return operandSlots;
}

std::string getKindName(const Kernel& kernel) {
  if (const Reduction* sum = kernel.findContraction())
    return sum->contraction == ir::Contraction::Conv ? "conv" : "matmul";
  if (kernel.rowAxis >= 0) return "rows";
  return kernel.isView() ? "repack" : kernel.reductions.empty() ? "map" : "reduce";
}

/// Whether `root` grows with the square of a value, like the terms of a variance or a norm.
bool growsQuadratically(const Expr& root) {
  using ir::Op;
  ir::ExprSet squares;
  forEachSubexpression(root, [&](const Expr& expr) {
    const Op op = expr.op();
    const bool isSquare = (op == Op::Mul && expr.arg(0).equals(expr.arg(1))) ||
                          (op == Op::Pow && expr.arg(1).op() == Op::Literal && expr.arg(1)->value.real > 1);
    const auto isKnownSquare = [&](const Expr& arg) { return squares.contains(arg); };
    const bool keepsMagnitude = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Max || op == Op::Select;
    if (isSquare || (keepsMagnitude && std::ranges::any_of(expr->args, isKnownSquare)) ||
        (op == Op::Div && isKnownSquare(expr.arg(0))))
      squares.insert(expr);
  });
  return isFloat(root.type()) && squares.contains(root);
}

/// Whether the output is a square, or a reduction other than a contraction, or is computed from such outputs alone.
bool computesStatistic(const Kernel& kernel, std::span<const Operand> operands) {
  if (growsQuadratically(kernel.body)) return true;
  if (!kernel.reductions.empty()) return kernel.findContraction() == nullptr && kernel.rowAxis < 0;
  return std::ranges::any_of(operands, &Operand::isStatistic) &&
         std::ranges::all_of(operands, [](const Operand& operand) { return operand.isStatistic || !operand.layout; });
}

// Sums of squares and other statistics overflow float16 long before activations do, and they are small.
bool mayStoreHalves(const Kernel& kernel, std::span<const Operand> operands, const Target& target) {
  if (getSizeHint(product(kernel.shape)) < target.rules.tiling.minHalfElements) return false;
  // Only a product of integers has bounded terms. Its sums overflow float16 until they are scaled.
  if (const Reduction* sum = kernel.findContraction(); sum != nullptr && sum->term->range.isBounded()) return false;
  if (!computesStatistic(kernel, operands)) return true;
  if (kernel.reductions.empty() || growsQuadratically(kernel.body)) return false;
  // A maximum must stay equal to one of its terms, since that is how ArgMax finds it.
  const auto readsHalves = [&](const Expr& load) {
    const std::optional<Layout>& layout = operands[load->slot].layout;
    return layout && getTexelBytes(layout->getFormat()) == 8;
  };
  const Reduction& reduction = kernel.reductions[0];
  return reduction.combiner == ir::Combiner::Max && std::ranges::all_of(findLoads(reduction.term), readsHalves);
}

ScheduledKernel scheduleKernel(Kernel kernel, std::vector<Operand> operands, const LayoutPreference& preference,
                               const Target& target) {
  Schedule schedule = chooseSchedule(kernel, operands, preference, target);
  plan::Kernel description{
      .kind = getKindName(kernel), .hasArithmetic = !kernel.isView(), .loopWork = schedule.loopWork};
  ir::DimText scheduleText = describeSchedule(kernel, schedule);
  ir::Dim operationCount = kernel.countOperations();
  description.candidates = std::move(schedule.candidates);
  const bool isHalf = target.fp16 && schedule.partials == 1 && mayStoreHalves(kernel, operands, target);
  if (schedule.partials > 1) makePartialKernel(kernel, schedule, operands, target);
  // The terms' operands are numbered first, so those that only the second pass needs are at the end.
  int operandCount = 0;
  for (const Expr& load : kernel.findLoads()) operandCount = std::max(operandCount, load->slot + 1);
  std::vector<Layout> layouts;
  for (int slot = 0; slot < operandCount; ++slot) {
    const Operand& operand = operands[slot];
    layouts.push_back(operand.layout ? *operand.layout : chooseConstantLayout(kernel, slot, operand, schedule, target));
  }
  const target::DeviceCapabilities& capabilities = target.capabilities;
  Layout output = preference.layout
                      ? *preference.layout
                      : Layout(kernel.shape, schedule.tiling, texture::getWorkingStorageKind(capabilities),
                               texture::chooseFormat(kernel.body.type(), isHalf, true, capabilities), capabilities);
  return {std::move(kernel),      std::move(schedule),     std::move(layouts),       std::move(output),
          std::move(description), std::move(scheduleText), std::move(operationCount)};
}

}  // namespace

Hash PassBuilder::KernelKey::hash() const {
  Hash result = kernel.hash();
  for (const Operand& operand : operands)
    result = combineHash(result, operand.layout ? operand.layout->hash() : hashDims(operand.shape));
  return result;
}

int PassBuilder::addConstant(ir::Value constant, int elementBits) {
  slots_.push_back({.operand = {.type = constant.type(),
                                .shape = constant.rank() == 0 ? ir::Dims{1} : constant.shape(),
                                .layout = {},
                                .elementBits = elementBits},
                    .constant = constant});
  return static_cast<int>(slots_.size()) - 1;
}

int PassBuilder::addDeviceTensor(DeviceTensor tensor, DataType type) {
  slots_.push_back({.operand = {type, tensor.layout.getShape(), tensor.layout},
                    .deviceTensor = static_cast<int>(passes_.deviceTensors.size())});
  passes_.deviceTensors.push_back(std::move(tensor));
  return static_cast<int>(slots_.size()) - 1;
}

int PassBuilder::countBindings(std::span<const Expr> loads) const {
  std::vector<int> slots;
  for (const Expr& load : loads) slots.push_back(load->slot);
  std::ranges::sort(slots);
  slots.erase(std::ranges::unique(slots).begin(), slots.end());
  if (texture::getWorkingStorageKind(target_.capabilities) != texture::StorageKind::Buffer)
    return static_cast<int>(slots.size());
  int64_t bindings = 0;
  for (const int slot : slots) {
    // A constant has no layout yet, so a quarter is added for its padding.
    const std::optional<Layout>& layout = getOperand(slot).layout;
    bindings += layout ? static_cast<int64_t>(layout->getPartCount())
                       : divideUp(product(getOperand(slot).shape) * 5 * getOperand(slot).elementBits / 32,
                                  std::bit_floor<uint64_t>(target_.capabilities.maxBufferBytes));
  }
  return static_cast<int>(bindings);
}

// While a kernel reads more tensors than a shader can bind, the subexpression that reads the most and still fits
// becomes a pass of its own.
void PassBuilder::splitToFitBindings(Kernel& kernel, const std::vector<int>& origins) {
  const int maxBindings = target_.capabilities.maxInputs;
  while (countBindings(kernel.findLoads()) > maxBindings) {
    std::vector<Expr> roots = kernel.getExpressions();
    std::ranges::rotate(roots, roots.end() - 1);
    ir::ExprMap<std::vector<Expr>> loadsOfFitting;  // One load for each tensor that the expression reads.
    std::array<ir::Dim, ir::kMaxAxes> extents;
    Expr widest;
    size_t widestCount = 1;
    forEachSubexpression(roots, [&](const Expr& expr) {
      if (expr.op() == ir::Op::Index) extents.at(expr->slot) = expr->dim;
      if (getIntrinsic(expr) == Intrinsic::ReductionResult) return;
      std::vector<Expr> loads;
      if (getIntrinsic(expr) == Intrinsic::OperandLoad) loads.push_back(expr);
      for (const Expr& arg : expr->args) {
        const std::vector<Expr>* argLoads = findValue(loadsOfFitting, arg);
        if (argLoads == nullptr) return;
        for (const Expr& load : *argLoads) {
          if (!std::ranges::contains(loads, load->slot, [](const Expr& known) { return known->slot; }))
            loads.push_back(load);
        }
      }
      if (countBindings(loads) > maxBindings) return;
      if (loads.size() > widestCount) std::tie(widest, widestCount) = std::pair(expr, loads.size());
      loadsOfFitting[expr] = std::move(loads);
    });
    if (!widest.isDefined()) {
      failUnsupported("the operands need {} bindings, and a shader on this device has {}",
                      countBindings(kernel.findLoads()), maxBindings);
    }

    Kernel part;
    ir::Index indexInPart(ir::kMaxAxes, 0);
    ir::Index indexInKernel;
    for (int axis = 0; axis < ir::kMaxAxes; ++axis) {
      if (!dependsOnAxis(widest, axis)) continue;
      indexInPart[axis] = ir::makeIndexVariable(static_cast<int>(indexInKernel.size()), extents.at(axis));
      indexInKernel.push_back(ir::makeIndexVariable(axis, extents.at(axis)));
      part.shape.push_back(extents.at(axis));
    }
    if (indexInKernel.empty()) part.shape = {1};
    part.body = substitute(widest, indexInPart);
    const Expr materialized = makeOperandLoad(addKernel(part, {}, origins), indexInKernel, widest);
    kernel = kernel.rewrite(ir::Rewriter([&](const Expr& expr) { return expr.equals(widest) ? materialized : expr; }));
  }
}

// A gather reads a few rows, which any layout serves. So an embedding that is tied to a later product takes that
// product's layout, and is stored once.
bool PassBuilder::changeGatheredLayout(int deviceTensor, const Layout& layout) {
  const auto isUnsharedGather = [&](WeightUse use) {
    const auto dependsOnData = [](const Expr& index) { return !findLoads(index).empty(); };
    return passCountsByKernel_[use.kernel] == 1 &&
           std::ranges::all_of(passes_.kernels[use.kernel].kernel.findLoads(), [&](const Expr& load) {
             return load->slot != use.slot || std::ranges::any_of(load->args, dependsOnData);
           });
  };
  Layout& current = passes_.deviceTensors[deviceTensor].layout;
  if (current.getKind() != layout.getKind() || current.getFormat() != layout.getFormat() ||
      !areIdentical(current.getShape(), layout.getShape()) ||
      current.getStorageSpecs().size() < layout.getStorageSpecs().size() ||
      !std::ranges::all_of(usesByWeight_[deviceTensor], isUnsharedGather))
    return false;
  current = layout;
  for (const WeightUse use : usesByWeight_[deviceTensor]) passes_.kernels[use.kernel].operands[use.slot] = layout;
  return true;
}

int PassBuilder::addWeight(ir::Value constant, WeightUse use) {
  const Layout& layout = passes_.kernels[use.kernel].operands[use.slot];
  std::vector<int>& tensors = weightsByValueId_[constant->id];
  auto found =
      std::ranges::find_if(tensors, [&](int tensor) { return passes_.deviceTensors[tensor].layout == layout; });
  if (found == tensors.end())
    found = std::ranges::find_if(tensors, [&](int tensor) { return changeGatheredLayout(tensor, layout); });
  if (found == tensors.end()) {
    found = tensors.insert(found, static_cast<int>(passes_.deviceTensors.size()));
    passes_.deviceTensors.push_back({DeviceTensor::Role::Weight, layout, constant});
  }
  usesByWeight_[*found].push_back(use);
  return *found;
}

int PassBuilder::addKernel(Kernel kernel, const LayoutPreference& preference, const std::vector<int>& origins) {
  splitToFitBindings(kernel, origins);
  KernelKey key{kernel, {}, preference};
  const std::vector<int> operandSlots = renumberSlots(key.kernel);
  for (const int slot : operandSlots) key.operands.push_back(getOperand(slot));
  auto entry = kernelIndices_.find(key);
  if (entry == kernelIndices_.end()) {
    passes_.kernels.push_back(scheduleKernel(key.kernel, key.operands, preference, target_));
    entry = kernelIndices_.emplace(key, static_cast<int>(passes_.kernels.size()) - 1).first;
  }
  const ScheduledKernel& scheduled = passes_.kernels[entry->second];

  plan::PassStep pass{.kernel = entry->second, .nodes = origins};
  ++passCountsByKernel_[pass.kernel];
  for (int i = 0; i < std::ssize(scheduled.operands); ++i) {
    const Slot& slot = slots_[operandSlots[i]];
    pass.inputs.push_back(slot.constant ? addWeight(slot.constant, {pass.kernel, i}) : slot.deviceTensor);
  }
  const int partials = scheduled.schedule.partials;
  const int output =
      addDeviceTensor({.layout = scheduled.output}, (partials > 1 ? kernel.reductions[0].result : kernel.body).type());
  slots_[output].operand.isStatistic =
      target_.fp16 && getTexelBytes(scheduled.output.getFormat()) > 8 && computesStatistic(kernel, key.operands);
  pass.output = getDeviceTensor(output);
  passes_.steps.emplace_back(std::move(pass));
  return partials > 1 ? addKernel(makeCombiningKernel(std::move(kernel), output, partials), preference, origins)
                      : output;
}

void PassBuilder::redirectLastPass(const Layout& history, const Expr& sliceIndex) {
  auto& pass = std::get<plan::PassStep>(passes_.steps.back());
  const auto usesKernel = [&](const plan::Step& step) {
    const auto* other = std::get_if<plan::PassStep>(&step);
    return other != nullptr && other->kernel == pass.kernel;
  };
  if (std::ranges::count_if(passes_.steps, usesKernel) == 1) {
    std::erase_if(kernelIndices_, [&](const auto& entry) { return entry.second == pass.kernel; });
  } else {
    passes_.kernels.push_back(ScheduledKernel(passes_.kernels[pass.kernel]));
    pass.kernel = static_cast<int>(passes_.kernels.size()) - 1;
  }
  ScheduledKernel& scheduled = passes_.kernels[pass.kernel];
  scheduled.output = makeSliceLayout(scheduled.output, history, target_);
  scheduled.historySlice = HistorySlice{history, sliceIndex};
  passes_.deviceTensors[pass.output].layout = history;
  slots_.back().operand.shape = history.getShape();
  slots_.back().operand.layout = history;
}

}  // namespace texelrt::compiler
