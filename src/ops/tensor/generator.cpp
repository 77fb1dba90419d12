#include <cmath>

#include "ir/arithmetic.h"
#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

template <class T>
Tensor makeListTensor(const std::vector<T>& elements) {
  return Tensor({std::ssize(elements)}, elements);
}

Value lowerConstant(Context& c) {
  if (c.hasAttribute("value_int"))
    return c.graph.constant(makeListTensor(Integers{c.readInt("value_int")}).reshaped({}));
  if (c.hasAttribute("value_ints")) return c.graph.constant(makeListTensor(c.readInts("value_ints")));
  if (c.hasAttribute("value_float"))
    return c.graph.constant(makeListTensor<float>({float(c.readFloat("value_float"))}).reshaped({}));
  if (c.hasAttribute("value_floats")) return c.graph.constant(makeListTensor(c.readFloats("value_floats")));
  return importModelTensor(c.graph, c.readTensor(c.hasAttribute("sparse_value") ? "sparse_value" : "value"));
}

Value lowerConstantOfShape(Context& c) {
  const Tensor value = c.hasAttribute("value") ? c.readTensor("value") : Tensor(DataType::Float32, {1});
  if (value.size() != 1) failInvalid("attribute 'value' must have one element, not {}", value.size());
  return fill(c.graph, c.resolveDims(c.getInput(0)), ir::literal(value.type(), ir::readElement(value, 0)));
}

Dim resolveFloatRangeLength(Context& c) {
  const auto loadWide = [&](size_t input, std::string_view name, DataType type) {
    return ir::cast(loadOnlyElement(c.getInput(input), name), type);
  };
  const DataType spanType = c.getInput(0).type() == DataType::Float32 ? DataType::Float32 : DataType::Float64;
  const Expr span = ir::cast(loadWide(1, "limit", spanType) - loadWide(0, "start", spanType), DataType::Float64);
  const Expr count = ir::ceil(span / loadWide(2, "delta", DataType::Float64));
  const Expr bounded = ir::select(count <= kMaxTensorElements, ir::maximum(count, 0), kMaxTensorElements + 1);
  const Dim length = c.resolveDim(fill(c.graph, {}, ir::cast(bounded, DataType::Int64)));
  if (length > kMaxTensorElements) failInvalid("start, limit and delta give more than {} elements", kMaxTensorElements);
  return length;
}

Value lowerRange(Context& c) {
  c.ignoreAttributes({"stash_type"});  // Elements are always computed in at least float32.
  const DataType type = requireNumeric(c.getInput(0), "start").type();
  requireSameType(c.getInput(0), c.getInput(1));
  requireSameType(c.getInput(0), c.getInput(2));
  if (c.resolveFloat(c.getInput(2)) == 0) failInvalid("delta must not be zero");
  if (isFloat(type)) {
    return c.graph.map({resolveFloatRangeLength(c)}, [&](const Index& index) {
      return loadOnlyElement(c.getInput(0), "start") +
             ir::castUnrounded(index[0], type) * loadOnlyElement(c.getInput(2), "delta");
    });
  }
  const Dim start = c.resolveDim(c.getInput(0));
  const Dim span = c.resolveDim(c.getInput(1)) - start;
  const Dim step = c.resolveDim(c.getInput(2));
  const Dim length = step > 0 ? ir::ceilDiv(span, step) : ir::ceilDiv(0 - span, 0 - step);
  return c.graph.map({std::max<Dim>(length, 0)},
                     [&](const Index& index) { return ir::cast(index[0] * step + start, type); });
}

Value lowerEyeLike(Context& c) {
  const Value x = requireRank(c.getInput(0), 2, "input 0");
  const DataType type = readTypeAttribute(c, "dtype", x.type());
  const int64_t diagonal = std::clamp(c.readInt("k", 0), -kMaxTensorElements, kMaxTensorElements);
  return c.graph.map(x.shape(),
                     [&](const Index& index) { return ir::cast(ir::equal(index[1] - index[0], diagonal), type); });
}

/// Clamps indices to 32 bits, so that they fit a shader. A clamped index is still out of range for every tensor.
Value clampIndices(Graph& graph, Value indices) {
  return mapElementwise(graph, indices, [](const Expr& index) {
    const Expr wide = ir::cast(index, isFloat(index.type()) ? DataType::Float32 : DataType::Int64);
    return ir::cast(ir::clamp(wide, -kMaxTensorElements * 3 / 2, kMaxTensorElements), DataType::Int64);
  });
}

Value lowerOneHot(Context& c) {
  const Value indices = clampIndices(c.graph, requireNumeric(c.getInput(0), "indices"));
  const Dim depth = c.resolveDim(castTo(c.graph, requireNumeric(c.getInput(1), "depth"), DataType::Int64));
  const Value values = requireShape(c.getInput(2), {2}, "values");
  const int axis = normalizeAxis(c.readInt("axis", -1), indices.rank() + 1);
  return c.graph.map(insertAt(indices.shape(), axis, depth), [&](const Index& index) {
    const Expr hotIndex = indices.at(removeAt(index, axis));
    const Expr matchesFromEnd = ir::boolean(c.getOpset() >= 11) && ir::equal(hotIndex, index[axis] - depth);
    return ir::select(ir::equal(hotIndex, index[axis]) || matchesFromEnd, values.at({1}), values.at({0}));
  });
}

Value lowerTrilu(Context& c) {
  const Value x = requireMinRank(c.getInput(0), 2, "input 0");
  const bool upper = c.readBool("upper", true);
  const Expr diagonal =
      c.hasInput(1) ? loadOnlyElement(clampIndices(c.graph, requireInteger(c.getInput(1), "k")), "k") : Expr(0);
  return c.graph.map(x.shape(), [&](const Index& index) {
    const Expr offset = index.back() - index[index.size() - 2];
    return ir::select(upper ? offset >= diagonal : offset <= diagonal, x.at(index), ir::literal(x.type(), 0));
  });
}

}  // namespace

Family getGeneratorFamily() {
  static constexpr Operator kOperators[] = {
      {"Constant", 1, 0, "value sparse_value value_int value_ints value_float value_floats", lowerConstant},
      {"ConstantOfShape", 9, 1, "value", lowerConstantOfShape},
      {"EyeLike", 9, 1, "dtype k", lowerEyeLike},
      {"OneHot", 9, 3, "axis", lowerOneHot},
      {"Range", 11, 3, "stash_type", lowerRange},
      {"Trilu", 14, 2, "upper", lowerTrilu},
  };
  return {"Constants and patterns", kOperators};
}

}  // namespace texelrt::ops
