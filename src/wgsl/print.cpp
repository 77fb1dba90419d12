#include "wgsl/print.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/fail.h"
#include "shader/printer.h"

namespace texelrt::wgsl {
namespace {

using ir::Expr;
using ir::Op;
using shader::Binding;
using shader::Builtin;
using shader::Code;
using shader::ComponentType;
using shader::getIntrinsic;
using shader::getValueType;
using shader::Intrinsic;
using shader::Precedence;
using shader::Statement;
using shader::ValueType;

constexpr std::string_view kUnpackHalves = R"(fn rt_unpackHalves(bits: vec2u) -> vec4f {
  return vec4f(unpack2x16float(bits.x), unpack2x16float(bits.y));
}
)";

constexpr std::string_view kPackHalves = R"(// Rounds to nearest first, since pack2x16float may truncate.
fn rt_packHalves(value: vec4f) -> vec2u {
  let bits = bitcast<vec4u>(value);
  let nearest = (bits + 0xfffu + ((bits >> vec4u(13u)) & vec4u(1u))) & vec4u(0xffffe000u);
  let finite = (bits & vec4u(0x7fffffffu)) < vec4u(0x7f800000u);
  let rounded = bitcast<vec4f>(select(bits, nearest, finite));
  return vec2u(pack2x16float(rounded.xy), pack2x16float(rounded.zw));
}
)";

bool holdsHalves(const Binding& binding) { return texture::getTexelBytes(binding.format) == 8; }

/// Whether it prints as a constant expression. WGSL evaluates those as it compiles, and refuses a shader in which
/// one overflows or divides by zero.
bool isConstant(const Expr& expr) {
  if (expr.op() == Op::Literal) return true;
  if (getIntrinsic(expr) == Intrinsic::Fetch || getIntrinsic(expr) == Intrinsic::SharedLoad ||
      getIntrinsic(expr) == Intrinsic::Call)
    return false;
  return !expr->args.empty() && std::ranges::all_of(expr->args, isConstant);
}

/// The exponent of a literal power of two.
std::optional<int> findExactLog2(const Expr& expr) {
  const int64_t value = expr.asInteger().value_or(0);
  if (value <= 0 || value > (1 << 30) || !std::has_single_bit(static_cast<uint32_t>(value))) return std::nullopt;
  return std::countr_zero(static_cast<uint32_t>(value));
}

class Printer final : public shader::Printer {
 public:
  using shader::Printer::Printer;

  std::string print() {
    // Print the code first, to collect the helpers and built-ins that it uses.
    emitFunctions();
    const std::string functionCode = takeSource();
    openBlock("");
    takeSource();
    emitStatements(getShader().body);
    closeBlock();
    const std::string mainCode = takeSource();

    declareResources();
    std::string source = takeSource();
    for (const auto& [name, code] : helpers_) source += '\n' + code;
    if (!functionCode.empty()) source += '\n' + functionCode;
    openMain();
    return source + '\n' + takeSource() + mainCode;
  }

 private:
  void declareResources() {
    int binding = 0;
    const auto declareBuffer = [&](const Binding& buffer, std::string_view access) {
      if (buffer.kind != texture::StorageKind::Buffer)
        failUnsupported("binding '{}' is not a buffer, which WGSL shaders require", buffer.name);
      emitLine(
          fmt::format("@group(0) @binding({}) var<storage, {}> {}: array<{}>;", binding++, access, buffer.name,
                      holdsHalves(buffer) ? "vec2u" : getTypeName(getValueType(buffer.type, buffer.componentCount))));
    };
    for (const Binding& input : getShader().interface.inputs) declareBuffer(input, "read");
    declareBuffer(getShader().interface.output, "read_write");

    if (getShader().interface.parameterCount > 0) {
      emitLine(fmt::format("@group(0) @binding({}) var<uniform> rt_parameters: rt_Parameters;", binding));
      emitBlankLine();
      openBlock("struct rt_Parameters");
      for (int i = 0; i < getShader().interface.parameterCount; ++i) emitLine(fmt::format("p{}: i32,", i));
      closeBlock();
    }
    if (!getShader().sharedArrays.empty()) emitBlankLine();
    for (const shader::SharedArray& array : getShader().sharedArrays) {
      emitLine(fmt::format("var<workgroup> {}: array<{}, {}>;", array.name,
                           getTypeName(getValueType(array.type, array.componentCount)), array.length));
    }
  }

  void openMain() {
    emitLine(fmt::format("@compute @workgroup_size({})", getShader().interface.threads));
    openBlock("fn main(@builtin(workgroup_id) rt_group: vec3u, @builtin(local_invocation_index) rt_index: u32)");
    if (builtins_.contains(Builtin::GroupX)) emitLine("let rt_groupX = i32(rt_group.x);");
    if (builtins_.contains(Builtin::GroupY)) emitLine("let rt_groupY = i32(rt_group.y);");
    if (builtins_.contains(Builtin::Thread)) {
      // WebGPU clamps every index into a workgroup array. Knowing this range lets the driver drop those clamps.
      emitLine(fmt::format("let rt_thread = i32(rt_index & {}u);",
                           std::bit_ceil<uint32_t>(getShader().interface.threads) - 1));
    }
  }

  std::string getTypeName(ValueType type) const override {
    static constexpr std::string_view kScalars[] = {"f32", "i32", "u32", "bool"};
    static constexpr std::string_view kVectors[] = {"vec4f", "vec4i", "vec4u", "vec4<bool>"};
    return std::string((type.componentCount == 1 ? kScalars : kVectors)[static_cast<int>(type.component)]);
  }

  std::string printDeclaration(const std::string& name, ValueType /*type*/, bool constant) const override {
    return (constant ? "let " : "var ") + name;
  }

  std::string printSignature(const shader::Function& function) const override {
    std::string list;
    for (const Expr& argument : function.arguments) {
      list += fmt::format("{}{}: {}", list.empty() ? "" : ", ", getShader().variables[argument->slot],
                          getTypeName(getValueType(argument)));
    }
    return fmt::format("fn {}({}) -> {}", function.name, list, getTypeName(getValueType(function.result)));
  }

  /// No constant expression may be infinite or NaN, so these come from functions.
  Code printNonFinite(float value) override {
    const std::string name = std::isnan(value) ? "rt_nan" : "rt_infinity";
    helpers_.try_emplace(name, fmt::format("fn {}() -> f32 {{\n  var bits = {};\n  return bitcast<f32>(bits);\n}}\n",
                                           name, std::isnan(value) ? "0x7fc00000u" : "0x7f800000u"));
    return value < 0 ? Code{"-" + name + "()", Precedence::Unary} : Code{name + "()"};
  }

  void emitStore(const Statement& statement) override {
    const Binding& output = getShader().interface.output;
    std::string value = printText(statement.value);
    if (holdsHalves(output)) value = callHelper("rt_packHalves", kPackHalves, value).text;
    emitLine(fmt::format("{}[{}] = {};", output.name, printText(statement.address), value));
  }

  void emitBarrier() override { emitLine("workgroupBarrier();"); }

  Code printExpression(const Expr& expr) override {
    const Code code = printDeferringConstants(expr);
    return deferred_ == &expr ? deferToRunTime(getValueType(expr), code) : code;
  }

  /// Prints an operation. One with only constant operands, or a division by constant zero, is deferred to run time.
  Code printDeferringConstants(const Expr& expr) {
    const Op op = expr.op();
    const Expr* operand = nullptr;
    if (op == Op::FloorDiv || op == Op::FloorMod) {
      if (isConstant(expr.arg(1)) && expr.arg(1).asInteger().value_or(0) == 0) operand = &expr.arg(1);
    }
    const bool onlyMovesComponents = std::ranges::contains(
        std::array{Intrinsic::Vector, Intrinsic::Swizzle, Intrinsic::Component}, getIntrinsic(expr));
    if (operand == nullptr && op != Op::Literal && !onlyMovesComponents && isConstant(expr)) operand = &expr.arg(0);

    const Expr* const outer = std::exchange(deferred_, operand);
    Code code = printOperation(expr);
    deferred_ = outer;
    return code;
  }

  Code printOperation(const Expr& expr) {
    switch (getIntrinsic(expr)) {
      case Intrinsic::Parameter: return {fmt::format("rt_parameters.p{}", expr->slot)};
      case Intrinsic::Builtin: return printBuiltin(static_cast<Builtin>(expr->slot));
      case Intrinsic::Fetch: return printFetch(expr);
      case Intrinsic::Opaque: return printOpaque(expr);
      default: break;
    }
    switch (expr.op()) {
      case Op::Round: return printCall("round", expr->args);
      case Op::Bitcast: return printCall(fmt::format("bitcast<{}>", getTypeName(getValueType(expr))), expr->args);
      case Op::Select:
        return {
            fmt::format("select({}, {}, {})", printText(expr.arg(2)), printText(expr.arg(1)), printText(expr.arg(0)))};
      case Op::ShiftLeft: return printShift(expr.arg(0), "<<", printShiftCount(expr.arg(1)));
      case Op::ShiftRight: return printShift(expr.arg(0), ">>", printShiftCount(expr.arg(1)));
      // A driver cannot know that the dividend is never negative, and would correct for its sign.
      case Op::FloorDiv:
        if (const auto bits = findExactLog2(expr.arg(1)))
          return printShift(expr.arg(0), ">>", fmt::format("{}u", *bits));
        break;
      case Op::FloorMod:
        if (const auto bits = findExactLog2(expr.arg(1))) {
          return {
              fmt::format("{} & {}", printExpression(expr.arg(0)).parenthesize(Precedence::Unary), (1 << *bits) - 1),
              Precedence::Bitwise};
        }
        break;
      default: break;
    }
    return shader::Printer::printExpression(expr);
  }

  Code printOpaque(const Expr& expr) {
    auto [name, symbol] = shader::getBarrierSpelling(expr);
    if (expr->componentCount == 4) name += '4';
    const std::string definition =
        fmt::format("fn {0}(x: {1}) -> {1} {{ return bitcast<{1}>(bitcast<{2}>(x) {3} {2}({4})); }}\n", name,
                    getTypeName(getValueType(expr)), getTypeName({ComponentType::Int, expr->componentCount}), symbol,
                    printText(expr.arg(0)));
    return callHelper(name, definition, printText(expr.arg(1)));
  }

  Code printBuiltin(Builtin builtin) {
    builtins_.insert(builtin);
    switch (builtin) {
      case Builtin::GroupX: return {"rt_groupX"};
      case Builtin::GroupY: return {"rt_groupY"};
      case Builtin::Thread: return {"rt_thread"};
      default: failUnsupported("built-in {} is not available in a WGSL compute shader", std::to_underlying(builtin));
    }
  }

  Code printFetch(const Expr& expr) {
    const Binding& input = getShader().interface.inputs[expr->slot];
    const Expr& address = expr.arg(0);
    Code index = printExpression(address);
    if (address.asInteger().value_or(0) < 0) index = deferToRunTime(getValueType(address), index);
    const std::string element = fmt::format("{}[{}]", input.name, index.text);
    return holdsHalves(input) ? callHelper("rt_unpackHalves", kUnpackHalves, element) : Code{element};
  }

  Code printShift(const Expr& value, std::string_view symbol, const std::string& count) {
    // A bare literal has no type yet, and a shift does not give it one.
    const Code left =
        isConstant(value) ? printCall(getTypeName(getValueType(value)), {&value, 1}) : printExpression(value);
    return {fmt::format("{} {} {}", left.parenthesize(Precedence::Unary), symbol, count), Precedence::Bitwise};
  }

  std::string printShiftCount(const Expr& count) {
    if (const auto constant = count.asInteger()) return fmt::format("{}u", *constant & 31);
    if (getValueType(count).component == ComponentType::UInt)
      return printExpression(count).parenthesize(Precedence::Unary);
    return printCall("u32", {&count, 1}).text;
  }

  /// The same value, as an expression that is not constant.
  Code deferToRunTime(ValueType type, const Code& value) {
    const std::string name =
        fmt::format("rt_nonConstant{}{}", "FIUB"[static_cast<int>(type.component)], type.componentCount);
    return callHelper(name, fmt::format("fn {0}(x: {1}) -> {1} {{ return x; }}\n", name, getTypeName(type)),
                      value.text);
  }

  Code callHelper(const std::string& name, std::string_view definition, const std::string& argument) {
    helpers_.try_emplace(name, definition);
    return {fmt::format("{}({})", name, argument)};
  }

  std::map<std::string, std::string> helpers_;
  std::set<Builtin> builtins_;
  const Expr* deferred_ = nullptr;  ///< The operand, of the operation being printed, that must not be constant.
};

}  // namespace

std::string print(const shader::Shader& shader) { return Printer(shader).print(); }

}  // namespace texelrt::wgsl
