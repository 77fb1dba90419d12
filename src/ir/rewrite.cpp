#include "ir/rewrite.h"

#include <bit>

namespace texelrt::ir {
namespace {

/// The roots keep every subexpression alive, so the set of those that were visited need not own them.
struct ExprReference {
  const Expr* expr;

  bool operator==(const ExprReference& other) const { return expr->equals(*other.expr); }
  Hash hash() const { return expr->hash(); }
};

void visitPostOrder(const Expr& expr, HashSet<ExprReference>& visited, const std::function<void(const Expr&)>& visit) {
  if (!visited.insert({&expr}).second) return;
  for (const Expr& arg : expr->args) visitPostOrder(arg, visited, visit);
  visit(expr);
}

// Sums, products and quotients use Dim's own arithmetic, which keeps what is known of their factors.
Dim applyToDims(const Expr& expr, Dims args) {
  const bool isExact = expr->range.isBounded() && expr.type() == DataType::Int64 && expr.arg(0).type() == expr.type();
  if (expr.op() == Op::Linear) {
    Dim sum = expr->value.integer;
    const auto applyWrapping = [](Op op, const Dim& a, const Dim& b) {
      return Dim::apply(op, DataType::Int64, DataType::Int64, {a, b});
    };
    for (size_t i = 0; i < args.size(); ++i) {
      sum = isExact ? sum + args[i] * expr->coefficients[i]
                    : applyWrapping(Op::Add, sum, applyWrapping(Op::Mul, args[i], expr->coefficients[i]));
    }
    return sum;
  }
  if (isExact && expr.op() == Op::Mul) return args[0] * args[1];
  if (isExact && expr.op() == Op::FloorDiv) return args[1] == 0 ? Dim(0) : args[0] / args[1];
  if (isExact && expr.op() == Op::TruncDiv && args[0] >= 0 && args[1] > 0) return args[0] / args[1];
  if (isExact && (expr.op() == Op::Min || expr.op() == Op::Max))
    return expr.op() == Op::Min ? minDim(args[0], args[1]) : maxDim(args[0], args[1]);
  // A detour through int32, as some exporters make, would hide that two sizes are the same.
  if (expr.op() == Op::Cast && isInteger(expr.type()) && isInteger(expr.arg(0).type())) {
    const Range range = getRange(expr.type());
    if (args[0] >= range.low && args[0] <= range.high) return args[0];
  }
  if (expr.op() == Op::Select) return args[0] != 0 ? args[1] : args[2];
  return Dim::apply(expr.op(), expr.type(), expr->args.back().type(), std::move(args));
}

std::optional<Dim> convertToDim(const Expr& expr) {
  if (expr.op() == Op::Literal) return std::bit_cast<int64_t>(expr->value);
  if (expr.op() == Op::Extent) return expr->dim;
  if (expr.op() != Op::Linear && !getProperties(expr.op()).isArithmetic) return std::nullopt;
  Dims args;
  for (const Expr& arg : expr->args) {
    const std::optional<Dim> dim = convertToDim(arg);
    if (!dim) return std::nullopt;
    args.push_back(*dim);
  }
  return applyToDims(expr, std::move(args));
}

}  // namespace

void forEachSubexpression(std::span<const Expr> roots, const std::function<void(const Expr&)>& visit) {
  HashSet<ExprReference> visited(kInitialBucketCount);
  for (const Expr& root : roots) visitPostOrder(root, visited, visit);
}

void forEachSubexpression(const Expr& root, const std::function<void(const Expr&)>& visit) {
  forEachSubexpression(std::span(&root, 1), visit);
}

Expr Rewriter::operator()(const Expr& expr) {
  if (expr->args.empty()) return rule_(expr);
  if (const Expr* found = findValue(rewritten_, expr)) return *found;
  std::vector<Expr> args;
  args.reserve(expr->args.size());
  bool changed = false;
  for (const Expr& arg : expr->args) {
    args.push_back((*this)(arg));
    changed |= !args.back().equals(arg);
  }
  if (!changed) return rewritten_[expr] = rule_(expr);
  // Simplification may return an argument, to which the rule has already been applied.
  const Expr rebuilt = rebuildWithArguments(expr, args);
  const bool isNew =
      rebuilt.op() == expr.op() && std::ranges::none_of(args, [&](const Expr& x) { return x.equals(rebuilt); });
  return rewritten_[expr] = isNew ? rule_(rebuilt) : rebuilt;
}

Expr substitute(const Expr& expr, const Index& index) {
  if (expr->axes == 0) return expr;
  return Rewriter(
      [&](const Expr& x) { return x.op() == Op::Index && x->slot < std::ssize(index) ? index[x->slot] : x; })(expr);
}

std::optional<Dim> asDim(const Expr& expr) {
  return isFloat(expr.type()) || expr->axes != 0 ? std::nullopt : convertToDim(expr);
}

}  // namespace texelrt::ir
