#include "ir/op.h"

#include <array>
#include <utility>

namespace texelrt::ir {
namespace {

constexpr auto kProperties = [] {
  using enum Op;
  std::array<OpProperties, std::to_underlying(Intrinsic) + 1> table{};
  const auto addRows = [&](std::initializer_list<Op> ops, OpProperties properties) {
    properties.isArithmetic = true;
    for (const Op op : ops) table[std::to_underlying(op)] = properties;
  };
  addRows({Add, Sub, Mul, Neg, Abs, Min, Max}, {.operands = OperandTypes::Numeric});
  addRows({Pow}, {.operands = OperandTypes::Numeric, .isCostly = true});
  addRows({Div, Reciprocal, FMod, Floor, Ceil, Trunc, Round, Sqrt, Exp, Expm1, Log, Log1p, Erf},
          {.operands = OperandTypes::Float, .isCostly = true});
  addRows({Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh},
          {.operands = OperandTypes::Float, .isCostly = true});
  addRows({FloorDiv, FloorMod, TruncDiv, BitAnd, BitOr, BitXor, BitNot, ShiftLeft, ShiftRight},
          {.operands = OperandTypes::Integer});
  addRows({Less, LessEqual, Equal}, {.returnsBool = true});
  addRows({IsNaN}, {.operands = OperandTypes::Float, .returnsBool = true});
  addRows({And, Or, Not}, {.operands = OperandTypes::Bool, .returnsBool = true});
  addRows({Select, Cast, Retype, Bitcast}, {});
  return table;
}();

}  // namespace

const OpProperties& getProperties(Op op) { return kProperties[std::to_underlying(op)]; }

}  // namespace texelrt::ir
