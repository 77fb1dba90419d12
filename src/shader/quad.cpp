#include "shader/quad.h"

#include "shader/components.h"

namespace texelrt::shader {

using ir::Expr;
using ir::Op;

namespace {

Expr makeFloatOperation(Op op, std::vector<Expr> args) { return makeOperation(op, DataType::Float32, std::move(args)); }

}  // namespace

Quad::Quad(Builder& builder)
    : builder_(builder),
      x_(builder.declareIndex("quadLaneX", Builder::getBuiltin(Builtin::FragmentX, kMaxTensorElements) % 2, 2)),
      y_(builder.declareIndex("quadLaneY", Builder::getBuiltin(Builtin::FragmentY, kMaxTensorElements) % 2, 2)) {}

// Each derivative is a separate statement: inside a select, it would execute in non-uniform control flow.
Expr Quad::combinePair(const Expr& value, ir::Combiner combiner, Intrinsic derivative, const Expr& isFirst) {
  const auto emitDerivative = [&](const Expr& x) {
    return builder_.declareConstant("derivative", makeOperation(derivative, DataType::Float32, {x}));
  };
  // With the first lane's value negated, the derivative is the sum of the pair, rounded once.
  if (combiner == ir::Combiner::Sum)
    return emitDerivative(makeFloatOperation(Op::Mul, {value, select(isFirst, -1.0, 1.0)}));
  const Expr zero = broadcastToTexel(0.0);
  const Expr first =
      emitDerivative(makeFloatOperation(Op::Select, {isFirst, makeFloatOperation(Op::Neg, {value}), zero}));
  return combineTexels(combiner, first, emitDerivative(makeFloatOperation(Op::Select, {isFirst, zero, value})));
}

std::vector<Expr> Quad::combine(std::vector<Expr> values, ir::Combiner combiner, int size, bool scatter) {
  for (; size > 1; size /= 2) {
    const Expr isFirst = equal(size == 4 ? x_ : y_, 0);
    for (Expr& value : values)
      value = combinePair(value, combiner, size == 4 ? Intrinsic::DerivativeX : Intrinsic::DerivativeY, isFirst);
    if (!scatter) continue;
    const size_t half = size / 2;
    for (size_t i = 0; i < values.size() / 2; ++i) {
      const size_t first = i / half * size + i % half;
      values[i] = makeFloatOperation(Op::Select, {isFirst, values[first], values[first + half]});
    }
    values.resize(values.size() / 2);
  }
  for (Expr& value : values) {
    if (getIntrinsic(value) != Intrinsic::Variable) value = builder_.declareConstant("combined", value);
  }
  return values;
}

}  // namespace texelrt::shader
