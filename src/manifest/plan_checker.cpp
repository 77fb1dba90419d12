#include "manifest/plan_checker.h"

#include "base/data_type.h"

namespace texelrt::manifest {

using ir::Op;
using ShapeKind = ir::ShapeOperation::Kind;

namespace {

void requireTypes(Op op, DataType type, DataType operandType) {
  if (op == Op::Bitcast) require(byteSize(type) == byteSize(operandType), "a bitcast between types of one size");
}

}  // namespace

void requireArgumentCount(Op op, size_t count) {
  using enum Op;
  static constexpr Op kBinary[] = {Add,       Sub,        Mul,      Min,       Max,    Pow,   Div,
                                   FMod,      FloorDiv,   FloorMod, TruncDiv,  BitAnd, BitOr, BitXor,
                                   ShiftLeft, ShiftRight, Less,     LessEqual, Equal,  And,   Or};
  require(getProperties(op).isArithmetic, "an arithmetic operation");
  const int expected = op == Select ? 3 : std::ranges::contains(kBinary, op) ? 2 : 1;
  requireWithin(static_cast<int64_t>(count), expected, expected, "the number of arguments");
}

ExtentChecker::ExtentChecker(ir::ShapeProgram& program, int variableCount)
    : program_(program), storedInstructionCount_(static_cast<int>(program.instructions.size())) {
  checkEach("extents", program.instructions, [&](const ir::ShapeProgram::Instruction& instruction, int index) {
    const auto& [operation, operands] = instruction;
    require(!operands.empty(), "an operand");
    for (const ir::Extent& operand : operands)
      require(operand.instruction < index, "operands that are earlier extents");
    if (operation.kind == ShapeKind::Variable)
      requireWithin(operands[0].isDynamic() ? -1 : operands[0].literal, 0, variableCount - 1, "the variable");
    if (operation.kind != ShapeKind::Scalar) return;
    requireArgumentCount(operation.op, operands.size());
    requireTypes(operation.op, operation.type, operation.operandType);
  });
  checkEach("guards", program.guards, [&](const ir::ShapeProgram::Guard& guard, int) {
    requireDefined(guard.left);
    requireDefined(guard.right);
  });
}

void ExtentChecker::requireDefined(const ir::Extent& extent) const {
  if (extent.instruction >= storedInstructionCount_) failInvalid("there is no extent ${}", extent.instruction);
}

void ExtentChecker::requireRelation(const ir::Extent& left, ir::Relation relation, const ir::Extent& right,
                                    std::string_view name) {
  if (left == right) return;
  const bool isEquality = relation == ir::Relation::Equal;
  if (!left.isDynamic() && !right.isDynamic()) {
    if (isEquality || left.literal > right.literal)
      failInvalid("{}: expected {} {} {}", name, left.literal, isEquality ? "==" : "<=", right.literal);
  } else if (addedGuards_.emplace(relation, left.instruction, left.literal, right.instruction, right.literal).second) {
    program_.guards.push_back({relation, left, right});
  }
}

void ExtentChecker::requireRange(const ir::Extent& extent, const ir::Extent& minimum, const ir::Extent& maximum,
                                 std::string_view name) {
  requireDefined(extent);
  requireRelation(minimum, ir::Relation::LessEqual, extent, name);
  requireRelation(extent, ir::Relation::LessEqual, maximum, name);
}

void ExtentChecker::requireEqual(std::span<const ir::Extent> left, std::span<const ir::Extent> right,
                                 std::string_view name) {
  if (left.size() != right.size()) failInvalid("{} has {} axes, not {}", name, left.size(), right.size());
  for (size_t axis = 0; axis < left.size(); ++axis) requireRelation(left[axis], ir::Relation::Equal, right[axis], name);
}

ir::Extent ExtentChecker::requireShape(const ir::Extents& shape) {
  requireWithin(std::ssize(shape), 0, kMaxRank, "the rank");
  for (const ir::Extent& extent : shape) requireRange(extent, 0, kMaxTensorElements, "an extent");
  const ir::Extent count = addProduct(shape);
  requireRelation(count, ir::Relation::LessEqual, kMaxTensorElements, "the element count");
  return count;
}

ir::Extent ExtentChecker::addInstruction(ShapeKind kind, ir::Extents operands) {
  ir::Extent result;
  result.instruction = static_cast<int>(program_.instructions.size());
  program_.instructions.push_back({{kind}, std::move(operands)});
  return result;
}

ir::Extent ExtentChecker::addVariable(int index) { return addInstruction(ShapeKind::Variable, {index}); }

ir::Extent ExtentChecker::addProduct(const ir::Extents& factors) {
  if (factors.size() == 1) return factors[0];
  if (std::ranges::any_of(factors, &ir::Extent::isDynamic)) return addInstruction(ShapeKind::Product, factors);
  std::vector<int64_t> literals{1};
  for (const ir::Extent& factor : factors) literals.push_back(factor.literal);
  return ir::evaluateOperation({ShapeKind::Product}, literals);
}

void checkDefinition(const ir::NodeRecord& record, std::span<const plan::HostTensor> earlierTensors,
                     ExtentChecker& extents) {
  constexpr int kMaxDepth = 2000;  // The interpreter recurses over an expression.
  require(record.primitive == ir::Primitive::Reduce || record.reduced.empty(), "reduced axes only in a reduction");
  extents.requireShape(record.reduced);
  for (const int input : record.inputs) getChecked(earlierTensors, input, "an input");
  require(!record.body.empty() && record.body.back().type == record.type, "a body of the tensor's type");
  std::vector<int> depths;
  checkEach("body", record.body, [&](const ir::Instruction& instruction, int index) {
    const auto& [op, type, slot, value, arguments, coefficients] = instruction;
    const bool isAddressing = op == Op::Load || op == Op::Linear;
    int depth = 0;
    for (const int argument : arguments) {
      requireWithin(argument, 0, index - 1, "an argument");
      require(!isAddressing || record.body[argument].type == DataType::Int64, "int64 arguments");
      depth = std::max(depth, depths[argument] + 1);
    }
    requireWithin(depths.emplace_back(depth), 0, kMaxDepth, "the depth");
    extents.requireDefined(value);
    require(coefficients.size() == (op == Op::Linear ? arguments.size() : 0), "one coefficient for each term of a sum");
    require(op != Op::Linear || !arguments.empty(), "a sum of at least one term");
    if (op == Op::Load) {
      const ir::NodeRecord& source = earlierTensors[getChecked(record.inputs, slot, "the slot")].definition;
      require(arguments.size() == source.shape.size() && type == source.type, "the rank and type of the input");
    } else if (op == Op::Index) {
      requireWithin(slot, 0, std::ssize(record.shape) + std::ssize(record.reduced) - 1, "the axis");
      extents.requireRange(value, 0, kMaxTensorElements, "the extent of an index");
    } else if (op != Op::Literal && op != Op::Extent && op != Op::Linear) {
      requireArgumentCount(op, arguments.size());
      requireTypes(op, type, record.body[arguments.back()].type);
    }
    if (op == Op::Index || op == Op::Extent || op == Op::Linear) require(type == DataType::Int64, "the type int64");
  });
}

}  // namespace texelrt::manifest
