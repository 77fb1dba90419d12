#include "shader/workarounds.h"

#include "ir/expr_map.h"
#include "shader/components.h"
#include "shader/statements.h"

namespace texelrt::shader {

using ir::Expr;
using ir::Op;

namespace {

bool isSubtraction(const Expr& expr) {
  if (expr.op() == Op::Cast) return isSubtraction(expr.arg(0));
  return expr.op() == Op::Sub || std::ranges::any_of(expr->coefficients, [](int64_t factor) { return factor < 0; });
}

/// Wraps each texture coordinate that is a difference in max(coordinate, 0), so that a driver cannot fold its constant
/// into a texel offset.
class CoordinateClamper {
 public:
  Expr operator()(const Expr& expr) { return rewrite(expr); }

 private:
  Expr rewrite(const Expr& expr) {
    if (expr->args.empty()) return expr;
    if (const Expr* found = findValue(rewritten_, expr)) return *found;
    const bool readsTexture = getIntrinsic(expr) == Intrinsic::Fetch && expr->args.size() > 1;
    std::vector<Expr> args;
    args.reserve(expr->args.size());
    for (const Expr& arg : expr->args) {
      args.push_back(readsTexture && isSubtraction(arg) ? makeOperation(Op::Max, arg.type(), {rewrite(arg), 0})
                                                        : rewrite(arg));
    }
    return rewritten_[expr] = replaceArguments(expr, std::move(args));
  }

  ir::ExprMap<Expr> rewritten_{kInitialBucketCount};
};

}  // namespace

void applyWorkarounds(Shader& shader, const target::DriverWorkarounds& workarounds) {
  if (shader.interface.stage != Stage::Fragment) return;
  if (workarounds.clampsSubtractedCoordinates) {
    CoordinateClamper clamper;
    rewriteExpressions(shader.body, clamper);
  }
  shader.endsWithUnreachableDiscard = shader.interface.targets <= workarounds.maxTargetsNeedingDiscard;
  shader.usesFineDerivatives = workarounds.hasCoarseDerivatives;
}

}  // namespace texelrt::shader
