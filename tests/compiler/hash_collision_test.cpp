// Keys are compared, not only their hashes.
#include <gmock/gmock.h>

#include "ir/expr_map.h"
#include "ir/graph.h"

namespace texelrt::test {
namespace {

using ir::Expr;
using ir::Value;

Expr forceHash(const Expr& expr, Hash hash = 1) {
  ir::ExprData data = *expr;
  data.hash = hash;
  return Expr(std::make_shared<const ir::ExprData>(std::move(data)));
}

/// Each differs from another in one field.
std::vector<Expr> makeDistinctExpressions(Value first, Value second) {
  const Expr i = ir::makeIndexVariable(0, 64);
  const Expr j = ir::makeIndexVariable(1, 64);
  const Expr x = first.at({i});
  return {0.0,
          -0.0,
          ir::literal(DataType::Int32, 0.0),
          i,
          j,
          ir::makeIndexVariable(0, 65),
          i * 2 + j,
          i * 3 + j,
          i * 2 + j + 1,
          x,
          first.at({j}),
          second.at({i}),
          exp(x),
          log(x),
          exp(x) - x,
          x - exp(x)};
}

class HashCollisions : public testing::Test {
 protected:
  ir::Graph graph_;
  Value first_ = graph_.input(0, DataType::Float32, {64}, {});
  Value second_ = graph_.input(1, DataType::Float32, {64}, {});
};

TEST_F(HashCollisions, LeaveDistinctExpressionsUnequal) {
  const std::vector<Expr> expressions = makeDistinctExpressions(first_, second_);
  const std::vector<Expr> copies = makeDistinctExpressions(first_, second_);
  ir::ExprSet set;
  for (size_t i = 0; i < expressions.size(); ++i) {
    for (size_t j = 0; j < copies.size(); ++j)
      EXPECT_EQ(forceHash(expressions[i]).equals(forceHash(copies[j])), i == j) << i << " and " << j;
    set.insert(forceHash(expressions[i]));
    set.insert(forceHash(copies[i]));
  }
  EXPECT_EQ(set.size(), expressions.size());
}

TEST_F(HashCollisions, InBodiesLeaveGraphNodesDistinct) {
  const auto scale = [&](const ir::Index& at, double factor) { return forceHash(first_.at({at[0]}) * factor); };
  const auto addMap = [&](double factor) {
    return graph_.map({64}, [&](const ir::Index& at) { return scale(at, factor); });
  };
  const auto addReduction = [&](double factor) {
    return graph_.reduce({}, {64}, ir::Combiner::Max,
                         [&](const ir::Index&, const ir::Index& reduced) { return scale(reduced, factor); });
  };
  for (const std::function<Value(double)>& addNode : {std::function(addMap), std::function(addReduction)}) {
    const Value tripled = addNode(3);
    const Value quintupled = addNode(5);
    ASSERT_EQ(tripled->hash, quintupled->hash);
    EXPECT_NE(tripled->id, quintupled->id);
    EXPECT_EQ(addNode(3)->id, tripled->id);
    EXPECT_EQ(addNode(5)->id, quintupled->id);
  }
}

}  // namespace
}  // namespace texelrt::test
