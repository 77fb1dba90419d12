#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

template <class Function>
Value lowerComparison(Context& c) {
  requireNumeric(c.getInput(0), "input 0");
  return lowerBinary(c, Function{});
}

Value getBoolInput(Context& c) { return requireType(c.getInput(0), DataType::Bool, "input 0"); }

template <class Function>
Value lowerLogical(Context& c) {
  getBoolInput(c);
  return lowerBinary(c, Function{});
}

Value lowerXor(Context& c) {
  getBoolInput(c);
  return lowerBinary(c, [](const Expr& a, const Expr& b) { return !ir::equal(a, b); });
}

Value lowerNot(Context& c) {
  return mapElementwise(c.graph, getBoolInput(c), [](const Expr& x) { return !x; });
}

Value getIntegerInput(Context& c) { return requireInteger(c.getInput(0), "input 0"); }

template <class Function>
Value lowerBitwise(Context& c) {
  getIntegerInput(c);
  return lowerBinary(c, Function{});
}

Value lowerBitwiseNot(Context& c) {
  return mapElementwise(c.graph, getIntegerInput(c), [](const Expr& x) { return ir::apply(Op::BitNot, {x}); });
}

Value lowerBitShift(Context& c) {
  const DataType type = getIntegerInput(c).type();
  if (!isUnsigned(type) && c.getOpset() < 28)
    failInvalid("input 0 must be of an unsigned type before opset 28, not {}", toString(type));
  if (!c.hasAttribute("direction")) failInvalid("attribute 'direction' is missing");
  const Op shift = c.readEnum("direction", {"LEFT", "RIGHT"}) == "LEFT" ? Op::ShiftLeft : Op::ShiftRight;
  return lowerBinary(c, [&](const Expr& x, const Expr& shiftAmount) {
    const bool extendsSign = shift == Op::ShiftRight && !isUnsigned(type);
    const Expr signFill = extendsSign ? x >> (getBitWidth(type) - 1) : ir::literal(type, 0.0);
    return ir::select(ir::inBounds(shiftAmount, getBitWidth(type)), ir::apply(shift, {x, shiftAmount}), signFill);
  });
}

Value lowerIsInf(Context& c) {
  const bool negative = c.readBool("detect_negative", true);
  const bool positive = c.readBool("detect_positive", true);
  return mapElementwise(c.graph, requireFloat(c.getInput(0), "input 0"), [&](const Expr& x) {
    return (ir::boolean(negative) && ir::equal(x, ir::lowest(x.type()))) ||
           (ir::boolean(positive) && ir::equal(x, ir::highest(x.type())));
  });
}

Value lowerIsNaN(Context& c) { return mapElementwise(c.graph, requireFloat(c.getInput(0), "input 0"), ir::isNaN); }

Value lowerWhere(Context& c) {
  requireSameType(c.getInput(1), c.getInput(2));
  return mapElementwise(c.graph, requireType(c.getInput(0), DataType::Bool, "condition"), c.getInput(1), c.getInput(2),
                        ir::select);
}

}  // namespace

Family getLogicFamily() {
  static constexpr Operator kOperators[] = {
      {"And", 1, 2, "axis broadcast", lowerLogical<std::logical_and<>>},
      {"BitShift", 11, 2, "direction", lowerBitShift},
      {"BitwiseAnd", 18, 2, "", lowerBitwise<std::bit_and<>>},
      {"BitwiseNot", 18, 1, "", lowerBitwiseNot},
      {"BitwiseOr", 18, 2, "", lowerBitwise<std::bit_or<>>},
      {"BitwiseXor", 18, 2, "", lowerBitwise<std::bit_xor<>>},
      {"Equal", 1, 2, "axis broadcast", [](Context& c) { return lowerBinary(c, ir::equal); }},
      {"Greater", 1, 2, "axis broadcast", lowerComparison<std::greater<>>},
      {"GreaterOrEqual", 12, 2, "", lowerComparison<std::greater_equal<>>},
      {"IsInf", 10, 1, "detect_negative detect_positive", lowerIsInf},
      {"IsNaN", 9, 1, "", lowerIsNaN},
      {"Less", 1, 2, "axis broadcast", lowerComparison<std::less<>>},
      {"LessOrEqual", 12, 2, "", lowerComparison<std::less_equal<>>},
      {"Not", 1, 1, "", lowerNot},
      {"Or", 1, 2, "axis broadcast", lowerLogical<std::logical_or<>>},
      {"Where", 9, 3, "", lowerWhere},
      {"Xor", 1, 2, "axis broadcast", lowerXor},
  };
  return {"Comparison, logic and bits", kOperators};
}

}  // namespace texelrt::ops
