// The part of printing a shader that GLSL and WGSL share.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shader/shader.h"

namespace texelrt::shader {

enum class ComponentType : uint8_t { Float, Int, UInt, Bool };

/// A type as shader languages see it.
struct ValueType {
  ComponentType component = ComponentType::Float;
  int componentCount = 1;
  bool operator==(const ValueType&) const = default;
};
ValueType getValueType(DataType type, int componentCount);
inline ValueType getValueType(const ir::Expr& expr) { return getValueType(expr.type(), expr->componentCount); }

/// Operator precedence, lowest first. Operators that WGSL forbids mixing, or that are easily misread together, share a
/// level and so get parentheses.
enum class Precedence : uint8_t { Conditional, Bitwise, Logical, Comparison, Sum, Product, Unary, Atom };

/// A printed expression.
struct Code {
  std::string text;
  Precedence precedence = Precedence::Atom;

  /// The text, parenthesized if its precedence is below `minimum`.
  std::string parenthesize(Precedence minimum) const { return precedence >= minimum ? text : "(" + text + ")"; }
};

/// The helper's name, and the integer operator that combines a value's bits with the uniform zero, for an
/// Intrinsic::Opaque.
inline std::pair<std::string, char> getBarrierSpelling(const ir::Expr& barrier) {
  return barrier->slot == 0 ? std::pair("rt_opaque", '^') : std::pair("rt_opaqueRight", '+');
}

/// A language derives from this, emits its declarations with `emitLine`, and calls `emitFunctions` and
/// `emitStatements`.
class Printer {
 public:
  explicit Printer(const Shader& shader) : shader_(shader) {}
  virtual ~Printer() = default;

 protected:
  virtual std::string getTypeName(ValueType type) const = 0;
  /// The left side of an initialization, such as "vec4 sum" or "var sum".
  virtual std::string printDeclaration(const std::string& name, ValueType type, bool constant) const = 0;
  /// What precedes the declaration of the constant that `statement` declares. Called in program order.
  virtual std::string_view chooseQualifier(const Statement& /*statement*/) { return {}; }
  virtual std::string printSignature(const Function& function) const = 0;
  virtual Code printNonFinite(float value) = 0;
  virtual void emitStore(const Statement& statement) = 0;
  virtual void emitBarrier() = 0;
  /// Prints the operations whose syntax is the same in both languages. An override handles Parameter, Builtin, Fetch,
  /// Select, Bitcast, Round and any other that differs, and delegates the rest.
  virtual Code printExpression(const ir::Expr& expr);

  std::string printText(const ir::Expr& expr) { return printExpression(expr).text; }
  Code printCall(std::string_view name, std::span<const ir::Expr> arguments);
  /// `expr` with `componentCount` components: a scalar is broadcast.
  Code printBroadcast(const ir::Expr& expr, int componentCount);
  /// Two operands of an operator that associates to the left.
  Code printBinary(const ir::Expr& expr, std::string_view symbol, Precedence precedence);

  void emitLine(std::string_view code);  ///< Indents it, and wraps it if it is long.
  void emitBlankLine();                  ///< Never two, and none at the top of a block.
  void emitComment(std::string_view text);
  void openBlock(std::string_view header);  ///< Writes `header {` and indents.
  void closeBlock(std::string_view closer = "}");
  void emitStatements(std::span<const Statement> body);
  void emitFunctions();
  /// Returns and clears the source so far. Printing the body first tells a subclass which helpers it must declare.
  std::string takeSource();

  const Shader& getShader() const { return shader_; }

 private:
  void emitStatement(const Statement& statement);
  void emitAssignment(const Statement& statement);
  Code printIntrinsic(const ir::Expr& expr);
  Code printLiteral(const ir::Expr& expr);
  Code printLinear(const ir::Expr& expr);
  Code printComparison(const ir::Expr& expr, std::string_view symbol);
  Code printChain(const ir::Expr& expr, std::string_view symbol, Precedence precedence, Precedence operands);
  Code printComponents(const ir::Expr& expr);

  const Shader& shader_;
  std::string source_;
  int depth_ = 0;
};

}  // namespace texelrt::shader
