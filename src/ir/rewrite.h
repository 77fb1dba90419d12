// Walking and rewriting expressions. Each distinct subexpression is visited once.
#pragma once

#include "ir/expr_map.h"

namespace texelrt::ir {

/// In post-order.
void forEachSubexpression(std::span<const Expr> roots, const std::function<void(const Expr&)>& visit);
void forEachSubexpression(const Expr& root, const std::function<void(const Expr&)>& visit);

/// Rebuilds expressions from the leaves up, passing each rebuilt subexpression through a rule.
class Rewriter {
 public:
  using Rule = std::function<Expr(const Expr&)>;
  explicit Rewriter(Rule rule) : rule_(std::move(rule)) {}
  Expr operator()(const Expr& expr);

 private:
  Rule rule_;
  ExprMap<Expr> rewritten_{kInitialBucketCount};
};

/// Replaces Index i by `index[i]`. Axes past the end of `index` stay.
Expr substitute(const Expr& expr, const Index& index);

/// The value of an integer expression made of literals and extents alone.
std::optional<Dim> asDim(const Expr& expr);

}  // namespace texelrt::ir
