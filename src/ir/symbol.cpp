#include "ir/symbol.h"

#include <array>
#include <bit>
#include <ranges>

#include "ir/arithmetic.h"
#include "ir/range.h"

namespace texelrt::ir {

int64_t evaluateOperation(const ShapeOperation& operation, std::span<const int64_t> operands) {
  using Kind = ShapeOperation::Kind;
  switch (operation.kind) {
    case Kind::Sum:
    case Kind::Product: {
      __int128_t total = operands[0];
      for (const int64_t operand : operands.subspan(1)) {
        total = operation.kind == Kind::Sum ? total + operand : total * operand;
        total = std::clamp<__int128_t>(total, Range{}.low, Range{}.high);
      }
      return static_cast<int64_t>(total);
    }
    case Kind::CeilLog2: return operands[0] <= 1 ? 0 : std::bit_width(static_cast<uint64_t>(operands[0] - 1));
    case Kind::Scalar: {
      std::array<Scalar, 3> scalars{};
      std::array<const Scalar*, 3> columns{};
      for (const auto& [index, operand] : std::views::enumerate(operands))
        columns.at(index) = &(scalars.at(index) = std::bit_cast<Scalar>(operand));
      Scalar result{};
      computeColumn(operation.op, operation.type, operation.operandType, std::span(columns).first(operands.size()),
                    &result, 1);
      return std::bit_cast<int64_t>(result);
    }
    default: return operands[0];
  }
}

}  // namespace texelrt::ir
