#include "glsl/print.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/fail.h"
#include "glsl/helpers.h"
#include "shader/printer.h"

namespace texelrt::glsl {
namespace {

using ir::Expr;
using ir::Op;
using shader::Binding;
using shader::Code;
using shader::ComponentType;
using shader::getIntrinsic;
using shader::getValueType;
using shader::Intrinsic;
using shader::Precedence;
using shader::Stage;
using shader::ValueType;
using texture::StorageKind;
using texture::TexelFormat;

std::string_view getVersionDirective(Dialect dialect, Stage stage) {
  if (dialect == Dialect::Es) return stage == Stage::Fragment ? "#version 300 es" : "#version 310 es";
  return stage == Stage::Fragment ? "#version 330 core" : "#version 430 core";
}

bool isTexture(const Binding& binding) {
  return binding.kind == StorageKind::TextureArray || binding.kind == StorageKind::CallerTexture;
}

/// Float16 textures are converted by the hardware; other float16 storage is packed by the shader.
bool packsHalves(const Binding& binding) {
  return binding.format == TexelFormat::Bits16 || (binding.format == TexelFormat::Float16 && !isTexture(binding));
}

/// The type in which the shader declares one element of the storage.
ValueType getStoredType(const Binding& binding) {
  if (packsHalves(binding)) return {ComponentType::UInt, 2};
  if (!isTexture(binding)) return getValueType(binding.type, binding.componentCount);
  return {binding.format == TexelFormat::Bits32 ? ComponentType::UInt : ComponentType::Float, 4};
}

bool isLiteralVector(const Expr& expr) {
  return expr.op() == Op::Literal ||
         (getIntrinsic(expr) == Intrinsic::Vector && std::ranges::all_of(expr->args, isLiteralVector));
}

class GlslPrinter final : public shader::Printer {
 public:
  GlslPrinter(const shader::Shader& shader, Dialect dialect) : Printer(shader), dialect_(dialect) {}

  std::string print() {
    emitFunctions();
    emitBlankLine();
    openBlock("void main()");
    emitStatements(getShader().body);
    if (getShader().endsWithUnreachableDiscard) emitLine("if (rt_never != 0) discard;");
    closeBlock();
    const std::string body = takeSource();

    emitLine(getVersionDirective(dialect_, getShader().interface.stage));
    if (needsDerivativeControl_) emitLine("#extension GL_ARB_derivative_control : require");
    emitBlankLine();
    emitPrecisions();
    emitBlankLine();
    emitDeclarations();
    std::string source = takeSource() + '\n';
    for (const auto& [name, macro] : macros_) source += macro;
    if (!macros_.empty()) source += '\n';
    for (const Helper helper : helpers_) source.append(getHelperSource(helper)).push_back('\n');
    return source + body;
  }

 private:
  std::string getTypeName(ValueType type) const override {
    static constexpr const char* kScalars[] = {"float", "int", "uint", "bool"};
    static constexpr const char* kVectors[] = {"vec", "ivec", "uvec", "bvec"};
    const auto index = static_cast<size_t>(type.component);
    return type.componentCount == 1 ? kScalars[index] : kVectors[index] + std::to_string(type.componentCount);
  }

  // Before GLSL 4.20, `const` is only for what the compiler can evaluate.
  std::string printDeclaration(const std::string& name, ValueType type, bool /*constant*/) const override {
    return getTypeName(type) + ' ' + name;
  }

  // An operation has the highest precision of its operands, and a literal has none.
  bool isMediump(const Expr& expr) const {
    if (getIntrinsic(expr) == Intrinsic::Fetch) return std::ranges::contains(getShader().halfInputs, expr->slot);
    if (getIntrinsic(expr) == Intrinsic::Variable) return mediumpVariables_.contains(expr->slot);
    bool hasMediumpOperand = false;
    for (const Expr& arg : expr->args) {
      if (!isFloat(arg.type()) || isLiteralVector(arg)) continue;
      if (!isMediump(arg)) return false;
      hasMediumpOperand = true;
    }
    return hasMediumpOperand;
  }

  std::string_view chooseQualifier(const shader::Statement& statement) override {
    if (getShader().halfInputs.empty() || !isFloat(statement.value.type()) || !isMediump(statement.value)) return {};
    mediumpVariables_.insert(statement.slot);
    return "mediump ";
  }

  std::string printSignature(const shader::Function& function) const override {
    std::string list;
    for (const Expr& argument : function.arguments) {
      list += (list.empty() ? "" : ", ") +
              printDeclaration(getShader().variables[argument->slot], getValueType(argument), false);
    }
    return fmt::format("{} {}({})", getTypeName(getValueType(function.result)), function.name, list);
  }

  Code printNonFinite(float value) override {
    helpers_.insert(std::isnan(value) ? Helper::NotANumber : Helper::Infinity);
    if (std::isnan(value)) return {"rt_nan"};
    return value > 0 ? Code{"rt_infinity"} : Code{"-rt_infinity", Precedence::Unary};
  }

  void emitBarrier() override {
    emitLine("memoryBarrierShared();");
    emitLine("barrier();");
  }

  Code printExpression(const Expr& expr) override {
    switch (getIntrinsic(expr)) {
      case Intrinsic::Parameter: return {fmt::format("{}[{}]", kParameters, expr->slot)};
      case Intrinsic::Builtin: return printBuiltin(static_cast<shader::Builtin>(expr->slot));
      case Intrinsic::DerivativeX: return printDerivative("dFdx", expr);
      case Intrinsic::DerivativeY: return printDerivative("dFdy", expr);
      case Intrinsic::Fetch: return printFetch(expr);
      case Intrinsic::Opaque: return printOpaque(expr);
      default: break;
    }
    switch (expr.op()) {
      case Op::Select: return printSelect(expr);
      case Op::Round: return printCall("roundEven", expr->args);
      case Op::Bitcast:
        return printBitcast(printExpression(expr.arg(0)), getValueType(expr.arg(0)), getValueType(expr));

      default: return Printer::printExpression(expr);
    }
  }

  Code printOpaque(const Expr& expr) {
    const auto [name, symbol] = shader::getBarrierSpelling(expr);
    macros_[name] =
        fmt::format("#define {}(X) intBitsToFloat(floatBitsToInt(X) {} {})\n", name, symbol, printText(expr.arg(0)));
    return printCall(name, {&expr.arg(1), 1});
  }

  Code printFragmentCoordinate(char axis) const {
    const std::string coordinate = fmt::format("int(gl_FragCoord.{})", axis);
    if (!getShader().hasAtlasOffsets) return {coordinate};
    return {fmt::format("{} - {}[{}].{}", coordinate, kAtlasOffsets, getShader().interface.inputs.size(), axis),
            Precedence::Sum};
  }

  Code printBuiltin(shader::Builtin builtin) const {
    switch (builtin) {
      case shader::Builtin::FragmentX: return printFragmentCoordinate('x');
      case shader::Builtin::FragmentY: return printFragmentCoordinate('y');
      case shader::Builtin::GroupX: return {"int(gl_WorkGroupID.x)"};
      case shader::Builtin::GroupY: return {"int(gl_WorkGroupID.y)"};
      case shader::Builtin::Thread: break;
    }
    return {"int(gl_LocalInvocationID.x)"};
  }

  Code printSelect(const Expr& expr) {
    const Code condition = printExpression(expr.arg(0));
    const Code ifTrue = printBroadcast(expr.arg(1), expr->componentCount);
    const Code ifFalse = printBroadcast(expr.arg(2), expr->componentCount);
    return {fmt::format("{} ? {} : {}", condition.parenthesize(Precedence::Logical),
                        ifTrue.parenthesize(Precedence::Logical), ifFalse.text),
            Precedence::Conditional};
  }

  Code printBitcast(const Code& code, ValueType from, ValueType to) const {
    if (from == to) return code;
    std::string name = getTypeName(to);
    if (from.component == ComponentType::Float)
      name = to.component == ComponentType::Int ? "floatBitsToInt" : "floatBitsToUint";
    if (to.component == ComponentType::Float)
      name = from.component == ComponentType::Int ? "intBitsToFloat" : "uintBitsToFloat";
    return {fmt::format("{}({})", name, code.text)};
  }

  bool hasPackHalf() const { return dialect_ == Dialect::Es || getShader().interface.stage == Stage::Compute; }

  Code printConversion(const Binding& binding, const Code& code, ValueType from, ValueType to) const {
    if (from == to || binding.format == TexelFormat::Bits32) return printBitcast(code, from, to);
    return {fmt::format("{}({})", getTypeName(to), code.text)};
  }

  Code printDecoded(const Binding& binding, const std::string& stored) {
    if (!packsHalves(binding))
      return printConversion(binding, {stored}, getStoredType(binding),
                             getValueType(binding.type, binding.componentCount));
    helpers_.insert(hasPackHalf() ? Helper::UnpackHalves : Helper::UnpackHalvesByBits);
    return {fmt::format("rt_unpackHalves({})", stored)};
  }

  Code printEncoded(const Binding& binding, const Expr& value) {
    const Code code = printBroadcast(value, binding.componentCount);
    if (!packsHalves(binding))
      return printConversion(binding, code, getValueType(value.type(), binding.componentCount), getStoredType(binding));
    helpers_.insert(hasPackHalf() ? Helper::PackHalves : Helper::PackHalvesByBits);
    return {fmt::format("rt_packHalves({})", code.text)};
  }

  bool isSampled(const Binding& binding) const {
    return getShader().sampleTextures && binding.kind == StorageKind::TextureArray;
  }

  Code printDerivative(const std::string& function, const Expr& expr) {
    const bool isFine = getShader().usesFineDerivatives && dialect_ == Dialect::Desktop;
    needsDerivativeControl_ |= isFine;
    return printCall(isFine ? function + "Fine" : function, expr->args);
  }

  Code printFetch(const Expr& expr) {
    const Binding& input = getShader().interface.inputs[expr->slot];
    if (input.kind == StorageKind::UniformBlock && !packsHalves(input)) {
      const bool isInBounds = expr.arg(0)->stableRange.isWithin({0, input.blockTexels - 1});
      if (isInBounds) return {fmt::format("{}[{}]", input.name, printText(expr.arg(0)))};
    }
    // A macro, not a function: the driver would have to inline hundreds of calls.
    const std::string name = "rt_read_" + input.name;
    if (!macros_.contains(name)) {
      const auto* arguments = input.kind == StorageKind::TextureArray ? "X, Y, LAYER"
                              : isTexture(input)                      ? "X, Y"
                                                                      : "INDEX";
      macros_[name] =
          fmt::format("#define {}({}) {}\n", name, arguments, printDecoded(input, printRead(expr->slot)).text);
    }
    return printCall(name, expr->args);
  }

  /// One stored element, at the arguments of the input's macro.
  std::string printRead(int slot) const {
    const Binding& input = getShader().interface.inputs[slot];
    const auto* swizzle = packsHalves(input) ? ".xy" : "";
    const std::string coordinates =
        getShader().hasAtlasOffsets ? fmt::format("ivec2(X, Y) + {}[{}]", kAtlasOffsets, slot) : "X, Y";
    if (isSampled(input)) {
      return fmt::format("texture({}, vec3((vec2({}) + 0.5) * {}[{}], LAYER)){}", input.name, coordinates, kTexelSizes,
                         slot, swizzle);
    }
    switch (input.kind) {
      case StorageKind::TextureArray:
        return fmt::format("texelFetch({}, ivec3({}, LAYER), 0){}", input.name, coordinates, swizzle);
      case StorageKind::CallerTexture: return fmt::format("texelFetch({}, ivec2(X, Y), 0)", input.name);
      case StorageKind::Buffer: return fmt::format("{0}[min(uint(INDEX), uint({0}.length() - 1))]", input.name);
      case StorageKind::UniformBlock: break;
    }
    if (!packsHalves(input)) return fmt::format("{}[min(uint(INDEX), {}u)]", input.name, input.blockTexels - 1);
    const std::string pair = fmt::format("{}[min(uint(INDEX) >> 1, {}u)]", input.name, (input.blockTexels - 1) / 2);
    return fmt::format("((INDEX) & 1) == 0 ? {0}.xy : {0}.zw", pair);
  }

  void emitStore(const shader::Statement& statement) override {
    std::string target = getShader().interface.output.name;
    if (getShader().interface.stage == Stage::Compute) {
      target += fmt::format("[{}]", printText(statement.address));
    } else if (getShader().interface.targets > 1) {
      target += fmt::format("[{}]", statement.slot);
    }
    emitLine(fmt::format("{} = {};", target, printEncoded(getShader().interface.output, statement.value).text));
  }

  static std::string getSamplerType(const Binding& input) {
    return fmt::format("{}sampler2D{}", getStoredType(input).component == ComponentType::UInt ? "u" : "",
                       input.kind == StorageKind::TextureArray ? "Array" : "");
  }

  /// The defaults are mediump int and lowp samplers, which embedded GPUs really evaluate at reduced precision.
  void emitPrecisions() {
    if (dialect_ != Dialect::Es) return;
    std::set<std::string> types = {"float", "int"};
    for (const Binding& input : getShader().interface.inputs) {
      if (isTexture(input)) types.insert(getSamplerType(input));
    }
    for (const std::string& type : types) emitLine(fmt::format("precision highp {};", type));
  }

  void declareBuffer(const Binding& binding, size_t index, std::string_view access) {
    emitLine(fmt::format("layout(std430, binding = {}) restrict {} buffer rt_buffer{} {{ {} {}[]; }};", index, access,
                         index, getTypeName(getStoredType(binding)), binding.name));
  }

  void declareInput(size_t slot) {
    const Binding& input = getShader().interface.inputs[slot];
    if (isTexture(input)) {
      const bool isHalf = std::ranges::contains(getShader().halfInputs, static_cast<int>(slot));
      emitLine(fmt::format("uniform {}{} {};", isHalf ? "mediump " : "", getSamplerType(input), input.name));
    } else if (input.kind == StorageKind::Buffer) {
      declareBuffer(input, slot + 1, "readonly");
    } else {
      // std140 gives every element 16 bytes, which is two texels of halves.
      const int64_t length = packsHalves(input) ? (input.blockTexels + 1) / 2 : input.blockTexels;
      emitLine(fmt::format("layout(std140) uniform rt_block {{ {} {}[{}]; }};",
                           getTypeName({getStoredType(input).component, 4}), input.name, length));
    }
  }

  void emitDeclarations() {
    const shader::Shader& module = getShader();
    if (module.interface.stage == Stage::Compute)
      emitLine(fmt::format("layout(local_size_x = {}) in;", module.interface.threads));
    for (size_t slot = 0; slot < module.interface.inputs.size(); ++slot) declareInput(slot);
    if (std::ranges::any_of(module.interface.inputs, [&](const Binding& input) { return isSampled(input); })) {
      emitLine(fmt::format("uniform vec2 {}[{}];", kTexelSizes, module.interface.inputs.size()));
    }
    if (module.endsWithUnreachableDiscard) emitLine("uniform int rt_never;");
    if (module.hasAtlasOffsets)
      emitLine(fmt::format("uniform ivec2 {}[{}];", kAtlasOffsets, module.interface.inputs.size() + 1));
    if (module.interface.parameterCount > 0)
      emitLine(fmt::format("uniform int {}[{}];", kParameters, module.interface.parameterCount));
    if (module.interface.stage == Stage::Compute) {
      declareBuffer(module.interface.output, 0, "writeonly");
    } else {
      emitLine(fmt::format("layout(location = 0) out {} {}{};", getTypeName(getStoredType(module.interface.output)),
                           module.interface.output.name,
                           module.interface.targets > 1 ? fmt::format("[{}]", module.interface.targets) : ""));
    }
    for (const shader::SharedArray& array : module.sharedArrays) {
      emitLine(fmt::format("shared {} {}[{}];", getTypeName(getValueType(array.type, array.componentCount)), array.name,
                           array.length));
    }
  }

  Dialect dialect_;
  bool needsDerivativeControl_ = false;
  std::set<int> mediumpVariables_;
  std::set<Helper> helpers_;
  std::map<std::string, std::string> macros_;  ///< By name.
};

}  // namespace

std::string print(const shader::Shader& shader, Dialect dialect) { return GlslPrinter(shader, dialect).print(); }

std::string vertexShader(Dialect dialect) {
  return std::string(getVersionDirective(dialect, Stage::Fragment)) + R"(
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.5, 1.0);
}
)";
}

}  // namespace texelrt::glsl
