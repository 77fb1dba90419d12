#include "shader/finish.h"

#include <map>
#include <unordered_map>

#include "ir/expr_map.h"
#include "shader/components.h"
#include "shader/evaluation_order.h"
#include "shader/library.h"
#include "shader/native.h"

namespace texelrt::shader {
namespace {

using ir::Expr;
using ir::Op;
using Kind = Statement::Kind;

/// What is shared by the main body and the functions.
struct Module {
  Shader& shader;
  ir::Dims parameters;
  std::map<std::string, int, std::less<>> functions{};
  ir::ExprMap<Expr> parametersByExtent{};

  Expr emitCall(const LibraryFunction& function, std::vector<Expr> args);
  Expr getParameter(const Expr& extent) {
    Expr& parameter = parametersByExtent[extent];
    if (parameter.isDefined()) return parameter;
    parameters.push_back(extent->dim);
    return parameter =
               makeIntrinsic(Intrinsic::Parameter, {.type = extent.type(), .slot = shader.interface.parameterCount++});
  }
  Expr addLoopParameter(const Expr& index) {
    shader.loopParameters.emplace_back(shader.interface.parameterCount, index->slot);
    parameters.emplace_back(0);
    return makeIntrinsic(Intrinsic::Parameter, {.type = index.type(), .slot = shader.interface.parameterCount++});
  }
  Expr addVariable(std::string name, DataType type, int componentCount) {
    shader.variables.push_back(std::move(name));
    return makeIntrinsic(Intrinsic::Variable, {.type = type,
                                               .componentCount = static_cast<uint8_t>(componentCount),
                                               .slot = static_cast<int>(shader.variables.size()) - 1,
                                               .range = ir::getRange(type),
                                               .stableRange = ir::getRange(type)});
  }
};

/// Finishes one body.
class BodyFinisher {
 public:
  BodyFinisher(Module& module, bool inLibrary) : module_(module), inLibrary_(inLibrary) {}

  std::vector<Statement> finish(const std::vector<Statement>& body) {
    countUses(body);
    return finishBlock(body);
  }

 private:
  struct Finished {
    Expr expr;
    size_t depth = 0;                ///< Of the innermost block that declares one of its variables.
    bool readsMutableState = false;  ///< Reads a variable or a workgroup array, so it cannot be hoisted.
  };

  void countUses(const Expr& expr) {
    if (!expr.isDefined() || expr->args.empty() || ++useCounts_[expr] > 1) return;
    for (const Expr& arg : expr->args) countUses(arg);
    if (expr.op() != Op::Select || getIntrinsic(expr.arg(1)) != Intrinsic::Fetch || module_.shader.sampleTextures)
      return;
    if (getIntrinsic(expr.arg(2)) == Intrinsic::Fetch || expr.arg(2).op() == Op::Select) {
      for (const Expr& branch : {expr.arg(1), expr.arg(2)}) conditionalFetches_.insert(branch);
    }
  }

  void countUses(const std::vector<Statement>& block) {
    for (const Statement& statement : block) {
      countUses(statement.value);
      countUses(statement.address);
      countUses(statement.body);
    }
  }

  std::vector<Statement> finishBlock(const std::vector<Statement>& block) {
    blocks_.emplace_back();
    const size_t depth = blocks_.size() - 1;
    for (const Statement& source : block) {
      Statement statement{.kind = source.kind, .slot = source.slot, .text = source.text};
      if (source.value.isDefined()) statement.value = finishOperand(source.value, depth).expr;
      if (source.address.isDefined()) statement.address = finishOperand(source.address, depth).expr;
      if (source.kind == Kind::Let || source.kind == Kind::Var || source.kind == Kind::Loop) {
        declared_[source.slot] = {{}, source.kind == Kind::Loop ? depth + 1 : depth, source.kind == Kind::Var};
      }
      if (!source.body.empty()) statement.body = finishBlock(source.body);
      blocks_[depth].push_back(std::move(statement));
    }
    std::vector<Statement> finished = std::move(blocks_.back());
    blocks_.pop_back();
    return finished;
  }

  // Hoists an operand that is invariant in its user's block.
  Finished finishOperand(const Expr& expr, size_t userDepth) {
    Finished result = finishExpr(expr);
    if (result.depth < userDepth && deservesTemporary(result)) result = finished_[expr] = declareTemporary(result);
    return result;
  }

  Finished finishExpr(const Expr& expr) {
    if (getIntrinsic(expr) == Intrinsic::Variable) {
      const Finished& declared = declared_[expr->slot];
      return {expr, declared.depth, declared.readsMutableState};
    }
    if (getIntrinsic(expr) == Intrinsic::LoopIndex && !finished_.contains(expr))
      finished_[expr] = {module_.addLoopParameter(expr)};
    if (getIntrinsic(expr) == Intrinsic::LoopIndex) return finished_[expr];
    if (expr->args.empty() && expr.op() != Op::Extent) return {expr};
    if (const Finished* found = findValue(finished_, expr)) return *found;
    if (expr.op() == Op::Extent) return finished_[expr] = {module_.getParameter(expr)};

    const std::optional<LibraryCall> call =
        (inLibrary_ || expr->slot == kNative) && isNativeInLibrary(expr) ? std::nullopt : findLibraryCall(expr);
    const std::vector<Expr>& sources = call ? call->args : expr->args;
    Finished result{.expr = {}, .readsMutableState = getIntrinsic(expr) == Intrinsic::SharedLoad};
    std::vector<Expr> args;
    args.reserve(sources.size());
    for (const Expr& source : sources) {
      const Finished arg = finishExpr(source);
      result.depth = std::max(result.depth, arg.depth);
      result.readsMutableState |= arg.readsMutableState;
      args.push_back(arg.expr);
    }
    if (result.readsMutableState) result.depth = blocks_.size() - 1;
    for (size_t i = 0; i < args.size() && result.depth > 0; ++i) {
      if (finished_.contains(sources[i])) args[i] = finishOperand(sources[i], result.depth).expr;
    }
    if (call) {
      result.expr = module_.emitCall(*call->function, std::move(args));
    } else {
      result.expr = toNative(expr, std::move(args));
    }
    result.expr = wrapToType(expr, result.expr);
    if (result.readsMutableState) return result;
    constexpr uint32_t kMaxInlineSize = 24;
    const bool needsTemporary =
        useCounts_[expr] > 1 || (!conditionalFetches_.contains(expr) &&
                                 (getIntrinsic(expr) == Intrinsic::Fetch || result.expr->size > kMaxInlineSize));
    return finished_[expr] = needsTemporary && deservesTemporary(result) ? declareTemporary(result) : result;
  }

  static bool deservesTemporary(const Finished& finished) {
    const Expr& expr = finished.expr;
    const bool selectsComponents = getIntrinsic(expr) == Intrinsic::Swizzle ||
                                   getIntrinsic(expr) == Intrinsic::Component ||
                                   (getIntrinsic(expr) == Intrinsic::Vector && expr->args.size() == 1);
    const bool isTrivial =
        expr->args.empty() ||
        (selectsComponents && std::ranges::all_of(expr->args, [](const Expr& x) { return x->args.empty(); }));
    return !finished.readsMutableState && !isTrivial;
  }

  Finished declareTemporary(const Finished& finished) {
    const Expr& value = finished.expr;
    std::string prefix = isFloat(value.type()) ? "v" : value.type() == DataType::Bool ? "cond" : "n";  // WGSL has i32.
    if (getIntrinsic(value) == Intrinsic::Fetch) prefix = module_.shader.interface.inputs[value->slot].name + "_";
    const Expr variable =
        module_.addVariable(prefix + std::to_string(temporaryCounts_[prefix]++), value.type(), value->componentCount);
    blocks_[finished.depth].push_back({.kind = Kind::Let, .slot = variable->slot, .value = value});
    return {variable, finished.depth};
  }

  Module& module_;
  bool inLibrary_;
  std::vector<std::vector<Statement>> blocks_;
  ir::ExprMap<int> useCounts_{kInitialBucketCount};
  ir::ExprSet conditionalFetches_;  ///< Fetches that stay inside their select, so that only the taken branch fetches.
  ir::ExprMap<Finished> finished_{kInitialBucketCount};
  std::unordered_map<int, Finished> declared_;
  std::map<std::string, int> temporaryCounts_;
};

// Functions are defined on scalars. The vector overload calls the scalar one for each component.
Expr Module::emitCall(const LibraryFunction& function, std::vector<Expr> args) {
  const bool isVector = std::ranges::any_of(args, [](const Expr& arg) { return arg->componentCount == 4; });
  const DataType type = isFloat(args[0].type())              ? DataType::Float32
                        : args[0].type() == DataType::UInt32 ? DataType::UInt32
                                                             : DataType::Int32;
  const std::string name =
      std::string(function.name) + (type == DataType::UInt32 ? "Unsigned" : "") + (isVector ? "4" : "");
  if (isVector) std::ranges::transform(args, args.begin(), broadcastToTexel);
  if (!functions.contains(name)) {
    Function definition{.name = name};
    for (size_t i = 0; i < args.size(); ++i)
      definition.arguments.push_back(addVariable(std::string(1, static_cast<char>('a' + i)), type, isVector ? 4 : 1));
    if (isVector) {
      std::array<Expr, 4> components;
      for (int component = 0; component < 4; ++component) {
        std::vector<Expr> scalars;
        for (const Expr& argument : definition.arguments) scalars.push_back(getComponent(argument, component));
        components.at(component) = emitCall(function, scalars);
      }
      definition.result = joinComponents(components);
    } else {
      const Expr result = function.define(definition.arguments);
      definition.body = BodyFinisher(*this, true)
                            .finish({{.kind = Kind::Store, .value = BarrierInserter({&result, 1}).rewrite(result)}});
      definition.result = definition.body.back().value;
      definition.body.pop_back();
    }
    functions[name] = static_cast<int>(shader.functions.size());
    shader.functions.push_back(std::move(definition));
  }
  const int slot = functions[name];
  return makeOperation(Intrinsic::Call, shader.functions[slot].result.type(), std::move(args), slot);
}

void makeNamesUnique(std::vector<std::string>& names) {
  std::unordered_map<std::string, int> counts;
  for (std::string& name : names) {
    if (const int earlierCount = counts[name]++; earlierCount > 0) name += "_" + std::to_string(earlierCount + 1);
  }
}

}  // namespace

ir::Dims finishShader(Shader& shader) {
  makeNamesUnique(shader.variables);
  Module module{shader, ir::Dims(shader.interface.parameterCount)};
  shader.body = BodyFinisher(module, false).finish(shader.body);
  return std::move(module.parameters);
}

}  // namespace texelrt::shader
