#include "shader/printer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/fail.h"

namespace texelrt::shader {
namespace {

using ir::Expr;
using ir::Op;

constexpr size_t kLineWidth = 120;
constexpr size_t kIndent = 2;
constexpr size_t kContinuationIndent = 4;
constexpr std::string_view kComponentNames = "xyzw";

Code printNumber(std::string text) {
  const Precedence precedence = text.starts_with('-') ? Precedence::Unary : Precedence::Atom;
  return {std::move(text), precedence};
}

/// Wider values saturate: they are the identities of Min and Max.
Code printIntLiteral(int64_t value) {
  using Limits = std::numeric_limits<int32_t>;
  if (value <= Limits::min()) return {"-2147483647 - 1", Precedence::Sum};
  value = std::min<int64_t>(value, Limits::max());
  const bool looksLikeMask = value >= 0x7f000000;
  return printNumber(looksLikeMask ? fmt::format("{:#x}", value) : std::to_string(value));
}

Code printFloatLiteral(float value) {
  // The shortest decimal for the largest float lies just above it, which ANGLE and WGSL treat as an overflow.
  if (std::abs(value) == std::numeric_limits<float>::max())
    return printNumber(value < 0 ? "-3.4028234e38" : "3.4028234e38");
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return printNumber(std::move(text));
}

std::string_view getCompoundOperator(Op op) {
  switch (op) {
    case Op::Add: return "+=";
    case Op::Sub: return "-=";
    case Op::Mul: return "*=";
    default: return {};
  }
}

/// The index at which to break `code` so that the first line fits `maxWidth`: the last of the least nested spaces.
size_t findLineBreak(std::string_view code, size_t maxWidth) {
  size_t best = std::string_view::npos;
  int bestDepth = std::numeric_limits<int>::max();
  int depth = 0;
  for (size_t i = 1; i <= maxWidth; ++i) {
    depth += static_cast<int>(code[i - 1] == '(') - static_cast<int>(code[i - 1] == ')');
    const bool afterSeparator = std::string_view(",+-?:&|").contains(code[i - 1]);
    if (code[i] == ' ' && afterSeparator && i >= maxWidth / 3 && depth <= bestDepth) {
      best = i;
      bestDepth = depth;
    }
  }
  return best;
}

}  // namespace

ValueType getValueType(DataType type, int componentCount) {
  if (isFloat(type)) return {ComponentType::Float, componentCount};
  if (type == DataType::Bool) return {ComponentType::Bool, componentCount};
  return {type == DataType::UInt32 ? ComponentType::UInt : ComponentType::Int, componentCount};
}

Code Printer::printExpression(const Expr& expr) {
  using enum Precedence;
  switch (expr.op()) {
    case Op::Literal: return printLiteral(expr);
    case Op::Linear: return printLinear(expr);
    case Op::Intrinsic: return printIntrinsic(expr);
    case Op::Cast:
      if (getValueType(expr) == getValueType(expr.arg(0))) return printExpression(expr.arg(0));
      return printCall(getTypeName(getValueType(expr)), expr->args);

    case Op::Add: return printBinary(expr, "+", Sum);
    case Op::Sub: return printBinary(expr, "-", Sum);
    case Op::Mul: return printBinary(expr, "*", Product);
    case Op::Div:
    case Op::FloorDiv: return printBinary(expr, "/", Product);
    case Op::FloorMod: return printBinary(expr, "%", Product);
    case Op::Reciprocal: return {"1.0 / " + printExpression(expr.arg(0)).parenthesize(Unary), Product};
    case Op::Neg:
      if (expr.type() == DataType::UInt32) return {"0u - " + printExpression(expr.arg(0)).parenthesize(Product), Sum};
      return {"-" + printExpression(expr.arg(0)).parenthesize(Atom), Unary};
    case Op::Abs: return expr.type() == DataType::UInt32 ? printExpression(expr.arg(0)) : printCall("abs", expr->args);
    case Op::Min:
    case Op::Max:
      return {fmt::format("{}({}, {})", expr.op() == Op::Min ? "min" : "max",
                          printBroadcast(expr.arg(0), expr->componentCount).text,
                          printBroadcast(expr.arg(1), expr->componentCount).text)};
    case Op::Floor: return printCall("floor", expr->args);
    case Op::Ceil: return printCall("ceil", expr->args);
    case Op::Trunc: return printCall("trunc", expr->args);
    case Op::Sqrt: return printCall("sqrt", expr->args);
    case Op::Exp: return printCall("exp", expr->args);
    case Op::Log: return printCall("log", expr->args);

    case Op::BitAnd: return printChain(expr, "&", Bitwise, Unary);
    case Op::BitOr: return printChain(expr, "|", Bitwise, Unary);
    case Op::BitXor: return printChain(expr, "^", Bitwise, Unary);
    case Op::BitNot: return {"~" + printExpression(expr.arg(0)).parenthesize(Atom), Unary};
    case Op::ShiftLeft:
    case Op::ShiftRight:
      return {fmt::format("{} {} {}", printExpression(expr.arg(0)).parenthesize(Unary),
                          expr.op() == Op::ShiftLeft ? "<<" : ">>", printExpression(expr.arg(1)).parenthesize(Unary)),
              Bitwise};

    case Op::Less: return printComparison(expr, "<");
    case Op::LessEqual: return printComparison(expr, "<=");
    case Op::Equal: return printComparison(expr, "==");
    case Op::And: return printChain(expr, "&&", Logical, Comparison);
    case Op::Or: return printChain(expr, "||", Logical, Comparison);
    case Op::Not:
      if (expr.arg(0).op() == Op::Equal && expr->componentCount == 1) return printComparison(expr.arg(0), "!=");
      return {"!" + printExpression(expr.arg(0)).parenthesize(Atom), Unary};
    default: failUnsupported("operation {} cannot be printed in a shader", static_cast<int>(expr.op()));
  }
}

Code Printer::printIntrinsic(const Expr& expr) {
  switch (getIntrinsic(expr)) {
    case Intrinsic::Variable: return {shader_.variables[expr->slot]};
    case Intrinsic::SharedLoad:
      return {fmt::format("{}[{}]", shader_.sharedArrays[expr->slot].name, printText(expr.arg(0)))};
    case Intrinsic::Call: return printCall(shader_.functions[expr->slot].name, expr->args);
    case Intrinsic::Vector: return printCall(getTypeName(getValueType(expr)), expr->args);
    case Intrinsic::Swizzle:
    case Intrinsic::Component: return printComponents(expr);
    default: failUnsupported("intrinsic {} cannot be printed in this shader language", expr->intrinsic);
  }
}

Code Printer::printCall(std::string_view name, std::span<const Expr> arguments) {
  std::string list;
  for (const Expr& argument : arguments) list += (list.empty() ? "" : ", ") + printText(argument);
  return {fmt::format("{}({})", name, list)};
}

Code Printer::printBroadcast(const Expr& expr, int componentCount) {
  return expr->componentCount == componentCount
             ? printExpression(expr)
             : printCall(getTypeName(getValueType(expr.type(), componentCount)), {&expr, 1});
}

Code Printer::printBinary(const Expr& expr, std::string_view symbol, Precedence precedence) {
  const auto tighter = static_cast<Precedence>(static_cast<int>(precedence) + 1);
  const std::string left = printExpression(expr.arg(0)).parenthesize(precedence);
  return {fmt::format("{} {} {}", left, symbol, printExpression(expr.arg(1)).parenthesize(tighter)), precedence};
}

Code Printer::printComparison(const Expr& expr, std::string_view symbol) {
  const std::string left = printBroadcast(expr.arg(0), expr->componentCount).parenthesize(Precedence::Sum);
  return {fmt::format("{} {} {}", left, symbol,
                      printBroadcast(expr.arg(1), expr->componentCount).parenthesize(Precedence::Sum)),
          Precedence::Comparison};
}

Code Printer::printChain(const Expr& expr, std::string_view symbol, Precedence precedence, Precedence operands) {
  const auto printOperand = [&](const Expr& x) {
    return printExpression(x).parenthesize(x.op() == expr.op() ? precedence : operands);
  };
  const std::string left = printOperand(expr.arg(0));
  return {fmt::format("{} {} {}", left, symbol, printOperand(expr.arg(1))), precedence};
}

Code Printer::printLiteral(const Expr& expr) {
  const ValueType type = getValueType(expr);
  Code scalar;
  switch (type.component) {
    case ComponentType::Float: {
      const auto value = static_cast<float>(expr->value.real);
      scalar = std::isfinite(value) ? printFloatLiteral(value) : printNonFinite(value);
      break;
    }
    case ComponentType::Int: scalar = printIntLiteral(expr->value.integer); break;
    case ComponentType::UInt: {
      const auto value = static_cast<uint32_t>(expr->value.integer);
      scalar = {value < 0x1000 ? fmt::format("{}u", value) : fmt::format("{:#x}u", value)};
      break;
    }
    case ComponentType::Bool: scalar = {expr->value.integer != 0 ? "true" : "false"}; break;
  }
  return type.componentCount == 1 ? scalar : Code{fmt::format("{}({})", getTypeName(type), scalar.text)};
}

Code Printer::printLinear(const Expr& expr) {
  struct Term {
    bool negative;
    Code code;
  };
  // Shaders add and multiply modulo 2^32, so a sum that fits is right even where a coefficient does not.
  const auto wrapToInt32 = [](int64_t value) -> int64_t { return static_cast<int32_t>(value); };
  const auto printMagnitude = [&](int64_t value) { return printIntLiteral(wrapToInt32(std::abs(value))); };

  std::vector<Term> terms;
  for (size_t i = 0; i < expr->args.size(); ++i) {
    const int64_t coefficient = wrapToInt32(expr->coefficients[i]);
    Code code = printExpression(expr.arg(i));
    if (std::abs(coefficient) != 1) {
      code = {
          code.parenthesize(Precedence::Unary) + " * " + printMagnitude(coefficient).parenthesize(Precedence::Unary),
          Precedence::Product};
    }
    terms.push_back({coefficient < 0, std::move(code)});
  }
  const int64_t offset = wrapToInt32(expr->value.integer);
  if (offset != 0 || terms.empty()) terms.push_back({offset < 0, printMagnitude(offset)});
  std::ranges::stable_partition(terms, [](const Term& term) { return !term.negative; });

  Code sum = terms.front().code;
  if (terms.front().negative) sum = {"-" + sum.parenthesize(Precedence::Atom), Precedence::Unary};
  for (const Term& term : std::span(terms).subspan(1)) {
    sum = {sum.parenthesize(Precedence::Sum) + (term.negative ? " - " : " + ") +
               term.code.parenthesize(Precedence::Product),
           Precedence::Sum};
  }
  return sum;
}

Code Printer::printComponents(const Expr& expr) {
  std::string code = printExpression(expr.arg(0)).parenthesize(Precedence::Atom);
  if (getIntrinsic(expr) == Intrinsic::Swizzle) {
    code += '.';
    for (int i = 0; i < expr->componentCount; ++i) code += kComponentNames[(expr->slot >> (2 * i)) & 3];
    return {code};
  }
  if (const auto constant = expr.arg(1).asInteger()) return {code + '.' + kComponentNames[*constant & 3]};
  return {fmt::format("{}[{}]", code, printText(expr.arg(1)))};
}

void Printer::emitStatements(std::span<const Statement> body) {
  bool afterComment = false;
  for (const Statement& next : body) {
    const bool isComment = next.kind == Statement::Kind::Comment;
    if (isComment && !afterComment) emitBlankLine();
    emitStatement(next);
    afterComment = isComment;
  }
}

void Printer::emitStatement(const Statement& statement) {
  using enum Statement::Kind;
  switch (statement.kind) {
    case Comment: emitComment(statement.text); return;
    case Let:
    case Var: {
      const std::string& name = shader_.variables[statement.slot];
      emitLine(std::string(statement.kind == Let ? chooseQualifier(statement) : "") +
               printDeclaration(name, getValueType(statement.value), statement.kind == Let) + " = " +
               printText(statement.value) + ";");
      return;
    }
    case Assign: emitAssignment(statement); return;
    case Loop: {
      const std::string& name = shader_.variables[statement.slot];
      openBlock(fmt::format("for ({} = 0; {} < {}; {}++)", printDeclaration(name, {ComponentType::Int, 1}, false), name,
                            printExpression(statement.value).parenthesize(Precedence::Sum), name));
      break;
    }
    case If: openBlock("if (" + printText(statement.value) + ")"); break;
    case Break: emitLine("break;"); return;
    case Return: emitLine("return;"); return;
    case Store: emitStore(statement); return;
    case StoreShared:
      emitLine(fmt::format("{}[{}] = {};", shader_.sharedArrays[statement.slot].name, printText(statement.address),
                           printText(statement.value)));
      return;
    case Barrier: emitBarrier(); return;
  }
  emitStatements(statement.body);
  closeBlock();
}

void Printer::emitAssignment(const Statement& statement) {
  const std::string& name = shader_.variables[statement.slot];
  const Expr& value = statement.value;
  const std::string_view compound = getCompoundOperator(value.op());
  const auto isTarget = [&](const Expr& x) {
    return getIntrinsic(x) == Intrinsic::Variable && x->slot == statement.slot;
  };
  if (!compound.empty() && isTarget(value.arg(0))) {
    emitLine(fmt::format("{} {} {};", name, compound, printText(value.arg(1))));
  } else if (!compound.empty() && value.op() != Op::Sub && isTarget(value.arg(1))) {
    emitLine(fmt::format("{} {} {};", name, compound, printText(value.arg(0))));
  } else {
    emitLine(fmt::format("{} = {};", name, printText(value)));
  }
}

void Printer::emitFunctions() {
  for (const Function& function : shader_.functions) {
    emitBlankLine();
    openBlock(printSignature(function));
    emitStatements(function.body);
    emitLine("return " + printText(function.result) + ";");
    closeBlock();
  }
}

void Printer::emitLine(std::string_view code) {
  size_t indent = depth_ * kIndent;
  while (indent < kLineWidth && indent + code.size() > kLineWidth) {
    const size_t end = findLineBreak(code, kLineWidth - indent);
    if (end == std::string_view::npos) break;
    source_.append(indent, ' ').append(code.substr(0, end)).push_back('\n');
    code.remove_prefix(end + 1);
    indent = depth_ * kIndent + kContinuationIndent;
  }
  source_.append(indent, ' ').append(code).push_back('\n');
}

void Printer::emitBlankLine() {
  if (!source_.empty() && !source_.ends_with("\n\n") && !source_.ends_with("{\n")) source_ += '\n';
}

void Printer::emitComment(std::string_view text) {
  source_.append(depth_ * kIndent, ' ').append("// ");
  // A newline would end the comment, and a backslash would continue it on the next line.
  for (const char c : text) source_ += c < ' ' || c > '~' || c == '\\' ? '?' : c;
  source_ += '\n';
}

void Printer::openBlock(std::string_view header) {
  emitLine(std::string(header) + " {");
  ++depth_;
}

void Printer::closeBlock(std::string_view closer) {
  --depth_;
  emitLine(closer);
}

std::string Printer::takeSource() { return std::exchange(source_, {}); }

}  // namespace texelrt::shader
