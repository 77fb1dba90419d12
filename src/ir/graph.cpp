#include "ir/graph.h"

#include <cstring>

#include "base/fail.h"
#include "ir/arithmetic.h"
#include "ir/rewrite.h"
#include "ir/view_sinking.h"

namespace texelrt::ir {
namespace {

// Whether to track its elements symbolically: shapes, pads and scalars.
bool isSmall(const Node& node) {
  const Dim size = product(node.shape);
  return !size.isDynamic() && size <= (isFloat(node.type) ? 8 : 32);
}

std::vector<Expr> computeSymbolicElements(const Node& node) {
  constexpr uint32_t kMaxElementSize = 32;
  if (!isSmall(node) || std::ranges::any_of(node.inputs, [](Value x) { return x->elements.empty(); })) return {};
  std::vector<Expr> elements;
  for (int64_t position = 0; position < product(node.shape); ++position) {
    Expr element = substitute(node.body, unflatten(position, node.shape));
    if (element.type() == DataType::Int64 && element.op() != Op::Literal) {
      const std::optional<Dim> dim = asDim(element);
      if (!dim) return {};
      element = *dim;
    }
    if (element->size > kMaxElementSize) return {};
    elements.push_back(element);
  }
  return elements;
}

Tensor makeLiteralTensor(const Node& node) {
  Tensor wide = Tensor::uninitialized(isFloat(node.type) ? DataType::Float64 : DataType::Int64, toShape(node.shape));
  auto* scalars = reinterpret_cast<Scalar*>(wide.mutableBytes().data());
  for (const Expr& element : node.elements) *scalars++ = element->value;
  return wide.cast(node.type);
}

bool isIdentityMap(const Node& node) {
  if (node.body.op() != Op::Load) return false;
  const auto isSameExtent = [](const Dim& a, const Dim& b) { return a.isDynamic() == b.isDynamic() && a == b; };
  return std::ranges::equal(node.body->args, makeIndex(node.shape), &Expr::equals) &&
         std::ranges::equal(node.shape, node.body->source->shape, isSameExtent);
}

// The concatenations that `node` loads elementwise and that are split at the same offsets as the first.
std::vector<Value> findElementwiseConcatenations(const Node& node) {
  std::vector<Value> found;
  forEachSubexpression(node.body, [&](const Expr& x) {
    if (x.op() != Op::Load || x->source->parts.empty() ||
        !std::ranges::equal(x->args, makeIndex(node.shape), &Expr::equals) || x->source->shape != node.shape)
      return;
    if (found.empty() || std::ranges::equal(found[0]->parts, x->source->parts, {}, &Value::shape, &Value::shape))
      found.emplace_back(x->source);
  });
  return found;
}

DimRange inferReduceRange(const Node& node) {
  const DimRange term = BoundsAnalyzer().computeBounds(node.body);
  if (node.combiner == Combiner::Min || node.combiner == Combiner::Max) return term;
  if (node.combiner == Combiner::Product) return term.isWithin({-1, 1}) ? DimRange{-1, 1} : DimRange{};
  if (isFloat(node.type) || !term.isWithin({INT32_MIN, UINT32_MAX})) return {};
  return {minDim(term.low, 0) * product(node.reduced), maxDim(term.high, 0) * product(node.reduced)};
}

Node makeConstantNode(Tensor tensor) {
  Node node{.primitive = Primitive::Constant, .type = tensor.type(), .shape = toDims(tensor.shape())};
  node.range = getRange(tensor);
  if (isSmall(node)) {
    for (int64_t i = 0; i < tensor.size(); ++i) node.elements.push_back(literal(node.type, readElement(tensor, i)));
  }
  node.tensor = std::move(tensor);
  return node;
}

}  // namespace

void Node::setBounds(const DimRange& bounds) {
  range = getRange(type);
  if (!bounds.isWithin({range.low, range.high})) return;
  range = {bounds.low.getUnguardedValue(), bounds.high.getUnguardedValue()};
  if (bounds.low.variesBetweenRuns() || bounds.high.variesBetweenRuns()) dynamicRange = bounds;
}

Dim Value::dim(int axis) const {
  if (axis < -rank() || axis >= rank()) failInvalid("a tensor of shape {} has no axis {}", toString(shape()), axis);
  return shape()[axis < 0 ? axis + rank() : axis];
}

Expr Value::at(Index index) const {
  if (std::ssize(index) != rank()) {
    failInvalid("a tensor of shape {} is indexed as if it had rank {}", toString(shape()), index.size());
  }
  if (node_->primitive == Primitive::Map && node_->body.op() == Op::Literal) return node_->body;
  if (std::ranges::any_of(shape(), [](Dim dim) { return dim == 0; })) return literal(type(), 0.0);
  bool isKnown = !node_->elements.empty();
  for (int axis = 0; axis < rank(); ++axis) {
    if (!isInteger(index[axis].type()))
      failInvalid("the index for axis {} has type {}; expected an integer", axis, toString(index[axis].type()));
    index[axis] = shape()[axis].is(1) ? Expr(0) : cast(index[axis], DataType::Int64);
    isKnown &= index[axis].op() == Op::Literal;
  }
  if (isKnown) {
    const auto position = static_cast<uint64_t>(flatten(index, shape())->value.integer);
    return node_->elements[std::min<uint64_t>(position, node_->elements.size() - 1)];
  }
  return make({.op = Op::Load,
               .type = type(),
               .args = std::move(index),
               .source = node_,
               .range = node_->range,
               .stableRange = node_->isConstant ? node_->range : getRange(type())});
}

Expr Value::broadcastAt(const Index& index) const {
  Index trailingIndex(index.end() - std::min<ptrdiff_t>(rank(), std::ssize(index)), index.end());
  for (size_t axis = 0; axis < trailingIndex.size(); ++axis) {
    if (shape()[axis] == 1) trailingIndex[axis] = 0;
  }
  return at(std::move(trailingIndex));
}

Expr loadConcatenated(std::span<const Value> parts, int axis, Index index) {
  Expr first = parts[0].at(index);
  if (parts.size() == 1) return first;
  const Expr isFirst = index[axis] < parts[0].dim(axis);
  index[axis] = index[axis] - parts[0].dim(axis);
  return select(isFirst, first, loadConcatenated(parts.subspan(1), axis, std::move(index)));
}

Expr getIdentity(Combiner combiner, DataType type) {
  switch (combiner) {
    case Combiner::Min: return highest(type);
    case Combiner::Max: return lowest(type);
    default: return literal(type, combiner == Combiner::Product ? 1.0 : 0.0);
  }
}

Expr combine(Combiner combiner, const Expr& a, const Expr& b) {
  switch (combiner) {
    case Combiner::Sum: return a + b;
    case Combiner::Product: return a * b;
    case Combiner::Min: return minimum(a, b);
    default: return maximum(a, b);
  }
}

bool haveEqualBytes(const Tensor& a, const Tensor& b) {
  return a.bytes().size() == b.bytes().size() &&
         (a.bytes().data() == b.bytes().data() || a.size() == 0 ||
          std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0);
}

bool Graph::NodeEqual::operator()(const Node* a, const Node* b) const {
  if (a->primitive != b->primitive || a->type != b->type || !areIdentical(a->shape, b->shape)) return false;
  switch (a->primitive) {
    case Primitive::Input: return a->position == b->position && a->range == b->range;
    case Primitive::Constant: return haveEqualBytes(a->tensor, b->tensor);
    case Primitive::Host: return a->call == b->call && a->inputs == b->inputs;
    case Primitive::LoopVariable:
    case Primitive::Loop:
    case Primitive::LoopResult: return a->hash == b->hash && a->position == b->position && a->inputs == b->inputs;
    default:
      return a->body.equals(b->body) && areIdentical(a->reduced, b->reduced) && a->combiner == b->combiner &&
             a->contraction == b->contraction;
  }
}

Value Graph::add(Node node, Hash contentHash) {
  countElements(node.shape);
  node.hash = combineHash(contentHash, node.primitive, node.type, hashDims(node.shape));
  if (const auto found = distinctNodes_.find(&node); found != distinctNodes_.end()) return Value(*found);

  const auto isDynamic = [](Dim dim) { return dim.isDynamic(); };
  node.readsInputs = node.primitive == Primitive::Input || node.primitive == Primitive::LoopVariable;
  node.isConstant =
      !node.readsInputs && std::ranges::none_of(node.shape, isDynamic) && std::ranges::none_of(node.reduced, isDynamic);
  if (node.body.isDefined()) {
    node.isConstant &= !node.body->hasExtent;
    std::unordered_set<const Node*> visited;
    forEachSubexpression(node.body, [&](const Expr& x) {
      if (x.op() == Op::Load && visited.insert(x->source).second) node.inputs.emplace_back(x->source);
    });
  }
  for (const Value input : node.inputs) {
    node.readsInputs |= input->readsInputs;
    node.isConstant &= input->isConstant;
    if (node.primitive != Primitive::Loop) node.loop = std::max(node.loop, input->loop);
  }
  if (node.primitive == Primitive::Map) {
    node.elements = computeSymbolicElements(node);
    const bool areAllLiterals = std::ranges::all_of(node.elements, [](const Expr& x) { return x.op() == Op::Literal; });
    // A tensor of narrow floats would round what is meant to stay in float precision.
    if (!node.elements.empty() && areAllLiterals && !isNarrowFloat(node.type)) return constant(makeLiteralTensor(node));
  }
  node.id = static_cast<int>(nodes_.size());
  node.origin = origin_;
  const Node& added = nodes_.emplace_back(std::move(node));
  distinctNodes_.insert(&added);
  return Value(&added);
}

Value Graph::input(int position, DataType type, Dims shape, const DimRange& range) {
  Node node{.primitive = Primitive::Input, .type = type, .shape = std::move(shape), .position = position};
  node.setBounds(range);
  return add(std::move(node), combineHash(position, range.low.hash(), range.high.hash()));
}

Value Graph::constant(Tensor tensor) {
  const Hash contentHash = hashBytes(tensor.bytes());
  return add(makeConstantNode(std::move(tensor)), contentHash);
}

Value Graph::weight(Tensor tensor) {
  const Hash address = combineHash(1, reinterpret_cast<uintptr_t>(tensor.bytes().data()));
  return add(makeConstantNode(std::move(tensor)), address);
}

Value Graph::dims(const Dims& values) {
  return map({values.size()}, [&](const Index& index) {
    Expr result = 0;
    for (size_t i = values.size(); i-- > 0;) result = select(equal(index[0], i), values[i], result);
    return result;
  });
}

Value Graph::getRunSeed() { return input(kRunSeedPosition, DataType::UInt32, {}, {}); }

Value Graph::map(Dims shape, const Element& element) {
  const Dim count = countElements(shape);
  Node node{.primitive = Primitive::Map, .shape = std::move(shape)};
  node.body = element(makeIndex(node.shape));
  node.type = node.body.type();
  if (count == 0) node.body = literal(node.type, 0.0);
  if (node.body.op() == Op::Literal && isFloat(node.type)) node.body = literal(node.type, node.body->value.real);
  if (isIdentityMap(node)) return Value(node.body->source);
  node.body = sinkView(*this, node.shape, node.body);
  const std::vector<Value> concatenations =
      hasConcatenations_ ? findElementwiseConcatenations(node) : std::vector<Value>();
  if (!concatenations.empty()) return mapParts(node.body, concatenations);
  return addMap(std::move(node));
}

Value Graph::concatenate(std::vector<Value> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  hasConcatenations_ = true;
  Node node{.primitive = Primitive::Map, .type = parts[0].type(), .shape = parts[0].shape(), .position = axis};
  for (const Value part : std::span(parts).subspan(1)) node.shape[axis] = node.shape[axis] + part.dim(axis);
  node.body = loadConcatenated(parts, axis, makeIndex(node.shape));
  node.parts = std::move(parts);
  return addMap(std::move(node));
}

Value Graph::mapParts(const Expr& body, std::span<const Value> concatenations) {
  const int axis = concatenations[0]->position;
  std::vector<Value> parts;
  Dim start = 0;
  for (const Value sourcePart : concatenations[0]->parts) {
    const Value part = map(sourcePart.shape(), [&](const Index& index) {
      Index concatenatedIndex = index;
      concatenatedIndex[axis] = index[axis] + start;
      return Rewriter([&](const Expr& x) {
        const auto match = std::ranges::find_if(concatenations, [&](Value concatenation) {
          return x.op() == Op::Load && x.equals(concatenation.at(concatenatedIndex));
        });
        return match == concatenations.end() ? x : (*match)->parts[parts.size()].at(index);
      })(substitute(body, concatenatedIndex));
    });
    parts.push_back(part);
    start = start + sourcePart.dim(axis);
  }
  return concatenate(std::move(parts), axis);
}

Value Graph::addMap(Node node) {
  node.setBounds(BoundsAnalyzer().computeBounds(node.body));
  const Hash contentHash = node.body.hash();
  return add(std::move(node), contentHash);
}

Value Graph::addReduce(Node node) {
  node.type = node.body.type();
  if (countElements(node.reduced) == 0 || product(node.shape) == 0) {
    return map(node.shape, [&](const Index&) { return getIdentity(node.combiner, node.type); });
  }
  if (product(node.reduced).is(1)) return map(node.shape, [&](const Index&) { return node.body; });
  combine(node.combiner, node.body, node.body);  // Throws if the combiner does not accept the type.
  node.setBounds(inferReduceRange(node));
  const Hash contentHash = combineHash(node.body.hash(), hashDims(node.reduced), node.combiner, node.contraction);
  return add(std::move(node), contentHash);
}

Value Graph::reduce(Dims shape, Dims reduced, Combiner combiner, const Term& term) {
  const Expr body = term(makeIndex(shape), makeIndex(reduced, static_cast<int>(shape.size())));
  return addReduce({.primitive = Primitive::Reduce,
                    .shape = std::move(shape),
                    .body = body,
                    .reduced = std::move(reduced),
                    .combiner = combiner});
}

Value Graph::contract(Contraction kind, Dims shape, Dims reduced, const Term& left, const Term& right) {
  const Index outer = makeIndex(shape);
  const Index inner = makeIndex(reduced, static_cast<int>(shape.size()));
  const Expr first = left(outer, inner);
  const Expr body = first * right(outer, inner);
  // An operand that folded away leaves a plain sum.
  const bool isProduct = body.op() == Op::Mul && body.arg(0).equals(first);
  return addReduce({.primitive = Primitive::Reduce,
                    .shape = std::move(shape),
                    .body = body,
                    .reduced = std::move(reduced),
                    .contraction = isProduct ? kind : Contraction::None});
}

Value Graph::host(std::vector<Value> inputs, DataType type, Dims shape, HostCall call, const DimRange& range) {
  Hash contentHash = combineHash(0, call.kernel);
  for (const Value input : inputs) contentHash = combineHash(contentHash, input->hash);
  Node node{.primitive = Primitive::Host,
            .type = type,
            .shape = std::move(shape),
            .call = std::move(call),
            .inputs = std::move(inputs)};
  node.setBounds(range);
  return add(std::move(node), contentHash);
}

void Graph::addAssertion(Value condition, std::string message, Dims arguments) {
  if (condition->getBounds().low.is(1) || condition.size() == 0) return;
  const Value holds = reduce({}, condition.shape(), Combiner::Min,
                             [&](const Index&, const Index& index) { return condition.at(index); });
  (openLoop_ == kNoLoop ? assertions_ : loopAssertions_)
      .push_back({holds, {std::move(message), std::move(arguments)}, origin_});
}

int Graph::addOrigin(std::string name) {
  originNames_.push_back(std::move(name));
  return static_cast<int>(originNames_.size()) - 1;
}

Index makeIndex(const Dims& shape, int first) {
  Index index;
  for (const Dim& extent : shape) {
    const Expr variable = makeIndexVariable(first++, extent);
    index.push_back(extent.is(1) ? Expr(0) : variable);
  }
  return index;
}

std::vector<Value> findAncestors(std::span<const Value> roots, const std::function<bool(Value)>& isLeaf) {
  std::vector<Value> found;
  std::unordered_set<const Node*> visited;
  const auto visit = [&](Value value) {
    if (visited.insert(&*value).second) found.push_back(value);
  };
  std::ranges::for_each(roots, visit);
  for (size_t next = 0; next < found.size(); ++next) {
    const Value value = found[next];
    if (!isLeaf || !isLeaf(value)) std::ranges::for_each(value->inputs, visit);
  }
  std::ranges::sort(found, {}, [](Value value) { return value->id; });
  return found;
}

}  // namespace texelrt::ir
