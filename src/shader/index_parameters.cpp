#include "shader/index_parameters.h"

#include <bit>

#include "ir/rewrite.h"
#include "shader/components.h"
#include "shader/statements.h"

namespace texelrt::shader {
namespace {

using ir::Expr;
using ir::Op;

/// Below this, a dividend plus one half times a rounded reciprocal is nearer to the true quotient than half a step.
constexpr ir::Range kFloatDivisionRange{0, (1 << 21) - 1};

bool isIndex(const Expr& expr) {
  return expr.type() == DataType::Int64 && expr->range.isWithin({INT32_MIN, INT32_MAX});
}

/// `value`, which the finishing pass treats as `original`: it needs ranges to choose native operations.
Expr copyRanges(const Expr& value, const Expr& original) {
  ir::ExprData data = *value;
  data.range = original->range;
  data.stableRange = original->stableRange;
  return Expr(std::make_shared<const ir::ExprData>(std::move(data)));
}

int findLastVariable(const Expr& expr) {
  int slot = -1;
  forEachSubexpression(expr, [&](const Expr& x) {
    if (getIntrinsic(x) == Intrinsic::Variable) slot = std::max(slot, x->slot);
  });
  return slot;
}

class IndexParameterizer {
 public:
  explicit IndexParameterizer(const target::ScheduleRules& rules)
      : limits_(rules.code), textureWidth_(rules.textures.preferredWidth) {}

  Expr operator()(const Expr& expr) { return rewrite(expr); }

 private:
  // Each use has a uniform of its own, so that the source does not depend on which values happen to be equal.
  Expr makeParameter(int64_t value) {
    if (std::abs(value) < limits_.minIndexParameterValue || parameterCount_ >= limits_.maxIndexParameterCount)
      return value;
    return makeUniform(value);
  }

  Expr makeUniform(int64_t value) {
    return ir::Dim::makeDynamic(value, value, combineHash(limits_.minIndexParameterValue, ++parameterCount_));
  }

  static Expr makeIndexOperation(Op op, const Expr& a, const Expr& b) {
    return makeOperation(op, DataType::Int64, {a, b});
  }

  // Terms are added in the order of their variables' declarations. Addresses then share their partial sums, and those
  // that are invariant in a loop become one hoisted value.
  Expr rewriteLinear(const Expr& expr) {
    std::vector<std::pair<Expr, int64_t>> terms;
    for (size_t i = 0; i < expr->args.size(); ++i) terms.emplace_back(expr.arg(i), expr->coefficients[i]);
    std::ranges::stable_sort(terms, {}, [](const auto& term) {
      return std::tuple(findLastVariable(term.first), term.first->size, term.second);
    });
    Expr sum;
    const auto addTerm = [&](const Expr& term) {
      sum = sum.isDefined() ? makeIndexOperation(Op::Add, sum, term) : term;
    };
    for (const auto& [arg, coefficient] : terms)
      addTerm(coefficient == 1 ? rewrite(arg) : multiply(rewrite(arg), coefficient));
    if (expr->value.integer != 0) addTerm(makeParameter(expr->value.integer));
    return sum;
  }

  Expr multiply(const Expr& index, int64_t factor) {
    Expr& product = results_[makeIndexOperation(Op::Mul, index, factor)];
    if (!product.isDefined()) product = makeIndexOperation(Op::Mul, index, makeParameter(factor));
    return product;
  }

  // Small GPUs have no integer divider, and a driver's division by a uniform takes dozens of instructions.
  Expr divide(const Expr& dividend, int64_t divisor) {
    Expr& quotient = results_[makeIndexOperation(Op::FloorDiv, dividend, divisor)];
    if (quotient.isDefined()) return quotient;
    const Expr bits = makeUniform(std::bit_cast<int32_t>(1.0F / static_cast<float>(divisor)));
    const Expr reciprocal =
        makeOperation(Op::Bitcast, DataType::Float32, {makeOperation(Op::Cast, DataType::Int32, {bits})});
    const Expr centered =
        makeOperation(Op::Add, DataType::Float32, {makeOperation(Op::Cast, DataType::Float32, {dividend}), 0.5});
    return quotient = makeOperation(Op::Cast, DataType::Int64,
                                    {makeOperation(Op::Mul, DataType::Float32, {centered, reciprocal})});
  }

  Expr rewriteDivision(const Expr& expr, int64_t divisor) {
    const Expr dividend = rewrite(expr.arg(0));
    const Expr quotient = divide(dividend, divisor);
    return expr.op() == Op::FloorDiv ? quotient : makeIndexOperation(Op::Sub, dividend, multiply(quotient, divisor));
  }

  Expr rewriteOperation(const Expr& expr) {
    if (expr.op() == Op::Linear && isIndex(expr)) return rewriteLinear(expr);
    if ((expr.op() == Op::FloorDiv || expr.op() == Op::FloorMod) && isIndex(expr)) {
      const int64_t divisor = expr.arg(1).asInteger().value_or(0);
      if (divisor >= limits_.minIndexParameterValue && divisor != textureWidth_ &&
          expr.arg(0)->stableRange.isWithin(kFloatDivisionRange) && parameterCount_ < limits_.maxIndexParameterCount)
        return rewriteDivision(expr, divisor);
    }
    const bool takesBounds = expr.op() == Op::Less || expr.op() == Op::LessEqual || expr.op() == Op::Min;
    std::vector<Expr> args;
    args.reserve(expr->args.size());
    for (const Expr& arg : expr->args)
      args.push_back(takesBounds && isIndex(arg) && arg.asInteger() ? makeParameter(*arg.asInteger()) : rewrite(arg));
    return replaceArguments(expr, std::move(args));
  }

  Expr rewrite(const Expr& expr) {
    if (expr->args.empty()) return expr;
    if (const Expr* found = findValue(rewritten_, expr)) return *found;
    const Expr result = copyRanges(rewriteOperation(expr), expr);
    return rewritten_[expr] = result;
  }

  const target::CodeLimits& limits_;
  int textureWidth_;
  int parameterCount_ = 0;
  ir::ExprMap<Expr> rewritten_{kInitialBucketCount};
  ir::ExprMap<Expr> results_;  ///< Of products and quotients, by their form with a literal.
};

}  // namespace

void parameterizeIndices(Shader& shader, const target::ScheduleRules& rules) {
  IndexParameterizer parameterizer(rules);
  rewriteExpressions(shader.body, parameterizer);
}

}  // namespace texelrt::shader
