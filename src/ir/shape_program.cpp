#include "ir/shape_program.h"

namespace texelrt::ir {
namespace {

bool satisfiesRelation(Relation relation, int64_t left, int64_t right) {
  switch (relation) {
    case Relation::Equal: return left == right;
    case Relation::NotEqual: return left != right;
    case Relation::Less: return left < right;
    default: return left <= right;
  }
}

}  // namespace

std::optional<ExtentValues> ExtentValues::evaluate(const ShapeProgram& program, std::span<const int64_t> variables) {
  ExtentValues values;
  values.results_.reserve(program.instructions.size());
  std::vector<int64_t> operands;
  for (const ShapeProgram::Instruction& instruction : program.instructions) {
    operands.clear();
    for (const Extent& operand : instruction.operands) operands.push_back(values[operand]);
    const bool isVariable = instruction.operation.kind == ShapeOperation::Kind::Variable;
    if (isVariable && static_cast<size_t>(operands[0]) >= variables.size()) return std::nullopt;
    values.results_.push_back(isVariable ? variables[operands[0]] : evaluateOperation(instruction.operation, operands));
  }
  for (const ShapeProgram::Guard& guard : program.guards) {
    if (!satisfiesRelation(guard.relation, values[guard.left], values[guard.right])) return std::nullopt;
  }
  return values;
}

Shape ExtentValues::operator[](const Extents& extents) const {
  Shape shape;
  for (const Extent& extent : extents) shape.push_back((*this)[extent]);
  return shape;
}

std::string ExtentValues::operator[](const ExtentText& text) const {
  std::string result = text.format;
  for (const Extent& argument : text.arguments) {
    if (const size_t offset = result.find("{}"); offset != std::string::npos)
      result.replace(offset, 2, std::to_string((*this)[argument]));
  }
  return result;
}

Extent ShapeProgramBuilder::addExtent(const Dim& dim) {
  if (!dim.variesBetweenRuns()) return dim.getUnguardedValue();
  if (const auto found = extents_.find(dim); found != extents_.end()) return found->second;
  const Symbol& symbol = *dim.getSymbol();
  if (dim.getDivisor() != 1) {
    program_.instructions.push_back(
        {{ShapeOperation::Kind::Product}, addExtents({dim.getDivisor(), Dim(1, dim.getSymbol())})});
  } else if (symbol.operation.kind == ShapeOperation::Kind::Opaque) {
    return addExtent(symbol.operands[0]);
  } else {
    program_.instructions.push_back({symbol.operation, addExtents(symbol.operands)});
  }
  Extent& extent = extents_[dim];
  extent.instruction = static_cast<int>(program_.instructions.size()) - 1;
  return extent;
}

Extents ShapeProgramBuilder::addExtents(const Dims& dims) {
  Extents extents;
  for (const Dim& dim : dims) extents.push_back(addExtent(dim));
  return extents;
}

ShapeProgram ShapeProgramBuilder::finish(std::span<const GuardRecorder::Guard> guards) && {
  for (const GuardRecorder::Guard& guard : guards)
    program_.guards.push_back({guard.relation, addExtent(guard.left), addExtent(guard.right)});
  return std::move(program_);
}

}  // namespace texelrt::ir
