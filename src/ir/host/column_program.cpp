#include "ir/host/column_program.h"

#include <array>

#include "ir/arithmetic.h"
#include "ir/host/elements.h"

namespace texelrt::ir {

ColumnProgram::ColumnProgram(const Expr& expr, const Operands& operands, const Shape& extents,
                             const std::vector<int>& axes) {
  for (const int axis : axes) {
    if (extents[axis] <= 1) continue;
    axes_.push_back(axis);
    extents_.push_back(extents[axis]);
    length_ = std::min<size_t>(length_ * extents[axis], kColumnLength);
  }
  start_.resize(axes_.size());
  advance_.resize(length_);

  compile(expr, operands);
  columns_.resize(instructions_.size() * length_);
  for (size_t i = 0; i < instructions_.size(); ++i) {
    if (instructions_[i].op == Op::Literal) std::fill_n(getColumn(i), length_, instructions_[i].value);
  }
}

size_t ColumnProgram::compile(const Expr& expr, const Operands& operands) {
  if (const auto found = compiled_.find(expr); found != compiled_.end()) return found->second;
  Instruction instruction{.op = expr.op(), .type = expr.type(), .value = expr->value};
  if (expr.op() == Op::Extent) {
    instruction.op = Op::Literal;
    instruction.value.integer = expr->dim;
  } else if (expr.op() == Op::Load) {
    instruction.tensor = operands.at(expr->source);
    compileSum(instruction, {}, expr->args, computeStrides(toShape(expr->source->shape)), operands);
  } else if (expr.op() == Op::Index) {
    instruction.op = Op::Linear;
    compileSum(instruction, *asAffine(expr), {}, {}, operands);
  } else if (expr.op() == Op::Linear) {
    compileSum(instruction, {static_cast<uint64_t>(expr->value.integer)}, expr->args, expr->coefficients, operands);
  } else {
    for (const Expr& argument : expr->args) {
      instruction.arguments.push_back(compile(argument, operands));
      instruction.argumentType = argument.type();
    }
  }
  instructions_.push_back(std::move(instruction));
  return compiled_[expr] = instructions_.size() - 1;
}

void ColumnProgram::compileSum(Instruction& sum, const Affine& start, std::span<const Expr> terms,
                               std::span<const int64_t> factors, const Operands& operands) {
  Affine affine = start;
  for (size_t i = 0; i < terms.size(); ++i) {
    if (const auto term = asAffine(terms[i])) {
      affine.add(*term, factors[i]);
    } else {
      sum.arguments.push_back(compile(terms[i], operands));
      sum.factors.push_back(factors[i]);
    }
  }
  sum.affine = {affine.offset, std::vector<uint64_t>(axes_.size())};
  sum.jumps.resize(std::max<size_t>(axes_.size(), 1));
  uint64_t rewind = 0;
  for (size_t i = axes_.size(); i-- > 0;) {
    sum.affine.strides[i] = affine.getStride(axes_[i]);
    sum.jumps[i] = sum.affine.strides[i] - rewind;
    rewind += sum.affine.strides[i] * (extents_[i] - 1);
  }
}

void ColumnProgram::seekColumn(int64_t first, size_t count) {
  if (axes_.empty()) return;
  for (size_t axis = axes_.size(); axis-- > 0; first /= extents_[axis]) start_[axis] = first % extents_[axis];
  index_ = start_;
  const size_t last = axes_.size() - 1;
  std::fill_n(advance_.begin(), count, last);
  for (size_t rowEnd = extents_[last] - start_[last]; rowEnd < count; rowEnd += extents_[last]) {
    size_t axis = last - 1;
    while (++index_[axis] == extents_[axis]) index_[axis--] = 0;
    advance_[rowEnd - 1] = axis;
  }
}

void ColumnProgram::runSum(const Instruction& sum, Scalar* result, size_t count) {
  uint64_t value = sum.affine.offset;
  for (size_t axis = 0; axis < start_.size(); ++axis) value += sum.affine.strides[axis] * start_[axis];
  const uint64_t* jumps = sum.jumps.data();
  const uint8_t* advance = advance_.data();
  for (size_t i = 0; i < count; value += jumps[advance[i++]]) result[i].integer = static_cast<int64_t>(value);
  for (size_t term = 0; term < sum.arguments.size(); ++term) {
    const Scalar* argument = getColumn(sum.arguments[term]);
    const uint64_t factor = sum.factors[term];
    for (size_t i = 0; i < count; ++i) {
      result[i].integer = static_cast<int64_t>(result[i].integer + argument[i].integer * factor);
    }
  }
}

void ColumnProgram::run(int64_t first, size_t count, Scalar* result) {
  for (size_t done = 0; done < count; done += length_) {
    const size_t length = std::min(length_, count - done);
    seekColumn(first + static_cast<int64_t>(done), length);
    for (size_t i = 0; i < instructions_.size(); ++i) {
      const Instruction& instruction = instructions_[i];
      if (instruction.op == Op::Linear || instruction.op == Op::Load) {
        runSum(instruction, getColumn(i), length);
        if (instruction.op == Op::Load) gatherColumn(*instruction.tensor, getColumn(i), length);
      } else if (instruction.op != Op::Literal) {
        std::array<const Scalar*, 3> arguments{};
        std::ranges::transform(instruction.arguments, arguments.begin(), [&](size_t from) { return getColumn(from); });
        computeColumn(instruction.op, instruction.type, instruction.argumentType, arguments, getColumn(i), length);
      }
    }
    std::copy_n(getColumn(instructions_.size() - 1), length, result + done);
  }
}

}  // namespace texelrt::ir
