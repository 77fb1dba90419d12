#include "compiler/codegen/vectorizer.h"

#include <bit>

#include "shader/components.h"

namespace texelrt::compiler {

using ir::Expr;
using ir::Op;
using shader::broadcastToTexel;
using shader::getComponent;
using shader::joinComponents;
using shader::makeOperation;

namespace {

// Only floats are worth vectors: devices are scalar, and the gain is a shader that people can read.
bool isVectorizable(const Expr& expr) {
  return (getProperties(expr.op()).isArithmetic || getIntrinsic(expr) == Intrinsic::Opaque) && isFloat(expr.type()) &&
         isFloat(expr->args.back().type());
}

// The operand that a Select takes if `condition` is a literal. The other, which may be many fetches, is not evaluated.
Expr findSelectedOperand(const Expr& expr, const Expr& condition) {
  if (expr.op() != Op::Select || condition.op() != Op::Literal) return {};
  return expr.arg(condition->value.integer != 0 ? 1 : 2);
}

// A component of a texel, with the type and bounds of `prototype`.
Expr extractElement(const Expr& texel, const Expr& component, const Expr& prototype) {
  const Expr value = getComponent(texel, component);
  if (prototype.type() == DataType::Bool) return !equal(value, 0);
  if (value.type() == prototype.type() && isFloat(prototype.type())) return value;
  ir::ExprData typed = *value;
  typed.type = prototype.type();
  typed.range = prototype->range;
  typed.stableRange = prototype->stableRange;
  return make(std::move(typed));
}

Expr vectorizeSelect(DataType type, const Expr& condition, const Expr& ifTrue, const Expr& ifFalse) {
  if (condition->componentCount == 4) {
    // The shader IR has only scalar conditions, since some drivers mistranslate mix() with a vector of them.
    std::array<Expr, 4> components;
    for (int i = 0; i < 4; ++i)
      components.at(i) = select(getComponent(condition, i), getComponent(ifTrue, i), getComponent(ifFalse, i));
    return joinComponents(components);
  }
  if (getIntrinsic(ifTrue) == Intrinsic::Component) {
    // Padding and Concat select a whole texel, once for all of its components.
    const Expr& component = ifTrue.arg(1);
    const bool isSameComponent = getIntrinsic(ifFalse) == Intrinsic::Component && ifFalse.arg(1).equals(component);
    if (ifFalse.op() == Op::Literal || isSameComponent) {
      const Expr otherTexel = isSameComponent ? ifFalse.arg(0) : broadcastToTexel(ifFalse);
      return getComponent(makeOperation(Op::Select, type, {condition, ifTrue.arg(0), otherTexel}), component);
    }
  }
  if (ifTrue->componentCount == ifFalse->componentCount)
    return makeOperation(Op::Select, type, {condition, ifTrue, ifFalse});
  return makeOperation(Op::Select, type, {condition, broadcastToTexel(ifTrue), broadcastToTexel(ifFalse)});
}

}  // namespace

TexelIndex getTexelIndex(const texture::Layout& layout, const ir::Index& threadTile, const Expr& layer,
                         const Expr& quadLane) {
  TexelIndex index;
  for (int i = 0; i < 4; ++i) index.at(i) = layout.getElementIndex(threadTile, quadLane, layer, i);
  return index;
}

bool Vectorizer::Evaluation::operator==(const Evaluation& other) const {
  if (componentCount != other.componentCount || !expr.equals(other.expr)) return false;
  for (int i = 0; i < componentCount; ++i) {
    for (uint64_t axes = expr->axes; axes != 0; axes &= axes - 1) {
      const int axis = std::countr_zero(axes);
      if (!point->getIndex(firstComponent + i, axis).equals(other.point->getIndex(other.firstComponent + i, axis)))
        return false;
    }
  }
  return true;
}

Hash Vectorizer::Evaluation::hash() const {
  Hash result = expr.hash() + componentCount;
  for (int i = 0; i < componentCount; ++i) {
    for (uint64_t axes = expr->axes; axes != 0; axes &= axes - 1)
      result = mixBits(result + 1) ^ point->getIndex(firstComponent + i, std::countr_zero(axes)).hash();
  }
  return result;
}

Vectorizer::Vectorizer(std::span<const texture::Layout> operands) : operands_(operands) {
  int binding = 0;
  for (const texture::Layout& layout : operands) {
    firstBindings_.push_back(binding);
    binding += static_cast<int>(layout.getPartCount());
  }
  firstBindings_.push_back(binding);
}

Expr Vectorizer::vectorize(const Expr& expr, const TexelIndex& outer, const ir::Index& reduced) {
  return evaluateTexel(expr, points_.emplace_back(outer, reduced));
}

Expr Vectorizer::vectorizeIntegers(const Expr& integers, const TexelIndex& outer, const ir::Index& reduced) {
  const Point& point = points_.emplace_back(outer, reduced);
  if (integers.op() != Op::Sub) return convertIntegers(integers, point);
  return makeOperation(Op::Sub, integers.type(),
                       {convertIntegers(integers.arg(0), point), evaluateTexel(integers.arg(1), point)});
}

Expr Vectorizer::convertIntegers(const Expr& conversion, const Point& point) {
  const Expr& load = conversion.arg(0);
  if (operands_[load->slot].getTiling().elementBits == 32) return evaluateTexel(conversion, point);
  // A key of its own, since only vectorizeIntegers may return this form.
  const Evaluation key{makeOperation(Op::Retype, conversion.type(), {conversion}), &point, 0, 4};
  if (const Expr* found = findValue(results_, key)) return *found;
  std::array<BitField, 4> fields;
  for (int i = 0; i < 4; ++i) {
    ir::Index index;
    for (const Expr& arg : load->args) index.push_back(evaluateScalar(arg, point, i));
    fields.at(i) = loadBitField(load, index);
  }
  return results_[key] = extractFloats(fields);
}

void Vectorizer::bindResult(const Reduction& reduction, const TexelIndex& outer, const Expr& value) {
  const Point& point = points_.emplace_back(outer);
  for (int i = 4; i-- > 0;) {
    const Expr element = results_[{reduction.result, &point, i, 1}] = extractElement(value, i, reduction.result);
    boundResults_[substitute(reduction.result, outer.at(i))] = element;
  }
}

Expr Vectorizer::evaluateTexel(const Expr& expr, const Point& point) {
  if (expr.op() == Op::Literal) return expr;
  const Evaluation key{expr, &point, 0, 4};
  if (const Expr* found = findValue(results_, key)) return *found;
  if (!isVectorizable(expr)) {
    std::array<Expr, 4> components;
    for (int i = 0; i < 4; ++i) components.at(i) = evaluateScalar(expr, point, i);
    return results_[key] = joinComponents(components);
  }
  std::vector<Expr> args;
  for (const Expr& arg : expr->args) {
    args.push_back(evaluateTexel(arg, point));
    if (const Expr selected = findSelectedOperand(expr, args[0]); selected.isDefined())
      return results_[key] = evaluateTexel(selected, point);
  }
  if (expr.op() == Op::Select) return results_[key] = vectorizeSelect(expr.type(), args[0], args[1], args[2]);
  return results_[key] = expr.op() == Op::Intrinsic
                             ? makeOperation(getIntrinsic(expr), expr.type(), std::move(args), expr->slot)
                             : makeOperation(expr.op(), expr.type(), std::move(args));
}

Expr Vectorizer::evaluateScalar(const Expr& expr, const Point& point, int component) {
  if (expr.op() == Op::Index) return point.getIndex(component, expr->slot);
  if (expr->args.empty() && getIntrinsic(expr) != Intrinsic::ReductionResult) return expr;
  const Evaluation key{expr, &point, component, 1};
  if (const Expr* found = findValue(results_, key)) return *found;
  std::vector<Expr> args;
  args.reserve(expr->args.size());
  for (const Expr& arg : expr->args) {
    args.push_back(evaluateScalar(arg, point, component));
    if (const Expr selected = findSelectedOperand(expr, args[0]); selected.isDefined())
      return results_[key] = evaluateScalar(selected, point, component);
  }
  // An epilogue may read the result of another component of its texel.
  if (getIntrinsic(expr) == Intrinsic::ReductionResult)
    return results_[key] = boundResults_.at(rebuildWithArguments(expr, std::move(args)));
  return results_[key] = getIntrinsic(expr) == Intrinsic::OperandLoad ? loadElement(expr, args)
                                                                      : rebuildWithArguments(expr, std::move(args));
}

Expr Vectorizer::loadElement(const Expr& load, const ir::Index& index) {
  const texture::Layout& layout = operands_[load->slot];
  if (layout.getTiling().elementBits < 32) return cast(extractInteger(loadBitField(load, index)), load.type());
  const auto [texel, tiledIndex] = locateElement(load, index);
  return extractElement(texel, layout.getComponent(tiledIndex), load);
}

BitField Vectorizer::loadBitField(const Expr& load, const ir::Index& index) {
  const texture::Layout& layout = operands_[load->slot];
  const auto [texel, tiledIndex] = locateElement(load, index);
  return {getComponent(texel, layout.getComponent(tiledIndex)), layout.getBitOffset(tiledIndex),
          layout.getTiling().elementBits, load->range.low < 0};
}

// The texel that holds the element, and the element's index as the layout splits it.
std::pair<Expr, std::vector<texture::TiledIndex>> Vectorizer::locateElement(const Expr& load, const ir::Index& index) {
  const texture::Layout& layout = operands_[load->slot];
  std::vector<texture::TiledIndex> tiledIndex;
  tiledIndex.reserve(index.size());
  std::vector<Expr> texelCoordinates;
  texelCoordinates.reserve(3 * index.size());
  for (int axis = 0; axis < std::ssize(index); ++axis) {
    texture::TiledIndex& split = tiledIndices_[{load->slot, axis, {index[axis]}}];
    if (!split.threadTile.isDefined()) split = layout.splitIndex(axis, index[axis]);
    tiledIndex.push_back(split);
    for (const Expr* part : {&split.threadTile, &split.quadLane, &split.indexInTile}) texelCoordinates.push_back(*part);
  }
  Expr& texel = fetches_[{load->slot, 0, std::move(texelCoordinates)}];
  if (!texel.isDefined()) texel = fetchTexel(load->slot, texture::getComponentType(load.type()), tiledIndex);
  return {texel, std::move(tiledIndex)};
}

Expr Vectorizer::fetchTexel(int slot, DataType type, std::span<const texture::TiledIndex> index) const {
  const texture::Layout& layout = operands_[slot];
  const auto fetchFromPart = [&](int part, std::vector<Expr> address) {
    const ir::Range range = ir::getRange(type);
    return makeIntrinsic(Intrinsic::Fetch, {.type = type,
                                            .componentCount = static_cast<uint8_t>(layout.getComponentCount()),
                                            .slot = firstBindings_[slot] + part,
                                            .args = std::move(address),
                                            .range = range,
                                            .stableRange = range});
  };
  const std::vector<Expr> address = layout.getAddress(index);
  Expr texel = fetchFromPart(0, address);
  for (int part = 1; firstBindings_[slot] + part < firstBindings_[slot + 1]; ++part) {
    const int64_t start = part * layout.getPartTexels();
    texel = makeOperation(Op::Select, type, {address[0] < start, texel, fetchFromPart(part, {address[0] - start})});
  }
  return texel;
}

}  // namespace texelrt::compiler
