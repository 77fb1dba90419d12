#include "ir/view_sinking.h"

#include "ir/rewrite.h"

namespace texelrt::ir {
namespace {

// A view may pad or repeat a few elements. A larger one is a broadcast, which must not be stored.
constexpr int64_t kMaxGrowth = 2;

bool widensConstant(const Node& node) {
  constexpr uint32_t kMaxBodySize = 32;
  return node.isConstant && node.primitive == Primitive::Map && node.body->size <= kMaxBodySize &&
         std::ranges::any_of(node.inputs, [&](Value input) {
           return getBitWidth(input.type()) < std::min(getBitWidth(node.type), 32) &&
                  input.size() >= product(node.shape);
         });
}

/// The same element, from a constant whose axes are those of `shape` that `load` depends on.
Expr reorderSource(Graph& graph, const Dims& shape, const Expr& load) {
  const auto isPlain = [](const Expr& index) { return index.op() == Op::Index || index.op() == Op::Literal; };
  if (std::ranges::all_of(load->args, isPlain)) return load;
  Dims extents = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if ((load->axes >> axis & 1) == 0) extents[axis] = 1;
  }
  if (product(extents) > kMaxGrowth * product(load->source->shape)) return load;
  return graph.map(extents, [&](const Index&) { return load; }).at(makeIndex(shape));
}

}  // namespace

Expr sinkView(Graph& graph, const Dims& shape, const Expr& load) {
  if (load.op() != Op::Load || load->hasExtent || !widensConstant(*load->source)) return load;
  bool isConstant = std::ranges::none_of(shape, &Dim::isDynamic);
  forEachSubexpression(load, [&](const Expr& x) { isConstant &= x.op() != Op::Load || x->source->isConstant; });
  if (!isConstant || product(shape) > kMaxGrowth * product(load->source->shape)) return load;
  return Rewriter([&](const Expr& x) { return x.op() == Op::Load ? reorderSource(graph, shape, x) : x; })(
      substitute(load->source->body, load->args));
}

}  // namespace texelrt::ir
