#include "shader/components.h"

namespace texelrt::shader {

using ir::Expr;
using ir::Op;

namespace {

ir::ExprData describeOperation(DataType type, std::vector<Expr> args, int slot) {
  uint8_t componentCount = 1;
  for (const Expr& arg : args) componentCount = std::max(componentCount, arg->componentCount);
  const ir::Range range = ir::getRange(type);
  return {.type = type,
          .componentCount = componentCount,
          .slot = slot,
          .args = std::move(args),
          .range = range,
          .stableRange = range};
}

}  // namespace

Expr getComponent(const Expr& x, const Expr& index) {
  if (x->componentCount == 1) return x;
  if (const std::optional<int64_t> component = index.asInteger()) {
    if (getIntrinsic(x) == Intrinsic::Vector) return x.arg(*component % x->args.size());
    if (getIntrinsic(x) == Intrinsic::Swizzle) return getComponent(x.arg(0), (x->slot >> (2 * *component)) & 3);
  }
  const ir::Range range = ir::getRange(x.type());
  return makeIntrinsic(Intrinsic::Component,
                       {.type = x.type(), .args = {x, index}, .range = range, .stableRange = range});
}

Expr joinComponents(const std::array<Expr, 4>& components) {
  if (std::ranges::all_of(components, [&](const Expr& component) { return component.equals(components[0]); }))
    return components[0];
  constexpr int kIdentitySwizzle = 0b11'10'01'00;
  int swizzle = 0;
  for (int i = 0; i < 4; ++i) {
    const Expr& component = components.at(i);
    if (getIntrinsic(component) != Intrinsic::Component || component.arg(1).op() != Op::Literal ||
        !component.arg(0).equals(components[0].arg(0))) {
      return makeIntrinsic(
          Intrinsic::Vector,
          {.type = components[0].type(), .componentCount = 4, .args = {components.begin(), components.end()}});
    }
    swizzle |= static_cast<int>(component.arg(1)->value.integer) << (2 * i);
  }
  const Expr& texel = components[0].arg(0);
  return swizzle == kIdentitySwizzle ? texel : makeOperation(Intrinsic::Swizzle, texel.type(), {texel}, swizzle);
}

Expr broadcastToTexel(const Expr& x) {
  return x->componentCount == 4
             ? x
             : makeIntrinsic(Intrinsic::Vector, {.type = x.type(), .componentCount = 4, .args = {x}});
}

Expr makeOperation(Op op, DataType type, std::vector<Expr> args, int slot) {
  ir::ExprData data = describeOperation(type, std::move(args), slot);
  data.op = op;
  return make(std::move(data));
}

Expr makeOperation(Intrinsic intrinsic, DataType type, std::vector<Expr> args, int slot) {
  return makeIntrinsic(intrinsic, describeOperation(type, std::move(args), slot));
}

Expr combineTexels(ir::Combiner combiner, const Expr& a, const Expr& b) {
  constexpr std::array kOps = {Op::Add, Op::Mul, Op::Min, Op::Max};
  const Op op = kOps.at(static_cast<size_t>(combiner));
  if (isFloat(a.type())) return makeOperation(op, a.type(), {a, b});
  std::array<Expr, 4> components;
  for (int component = 0; component < 4; ++component)
    components.at(component) = makeOperation(op, a.type(), {getComponent(a, component), getComponent(b, component)});
  return joinComponents(components);
}

}  // namespace texelrt::shader
