#include "shader/fetch_fences.h"

#include "shader/components.h"

namespace texelrt::shader {
namespace {

using ir::Expr;
using Kind = Statement::Kind;

int countFetches(const Expr& expr) {
  int count = getIntrinsic(expr) == Intrinsic::Fetch ? 1 : 0;
  for (const Expr& arg : expr->args) count += countFetches(arg);
  return count;
}

class FenceInserter {
 public:
  FenceInserter(const Shader& shader, int maxFetchesPerBlock, int maxFenceCount)
      : maxFetchesPerBlock_(maxFetchesPerBlock),
        maxFenceCount_(maxFenceCount),
        mayReturn_(shader.sharedArrays.empty()),
        firstParameter_(shader.interface.parameterCount) {}

  int getFenceCount() const { return fenceCount_; }

  /// `counter` is that of the innermost enclosing loop, if there is one.
  void rewrite(std::vector<Statement>& block, const Expr& counter) {
    std::vector<Statement> fenced;
    int fetchCount = 0;
    bool consumedFetches = false;
    for (Statement& statement : block) {
      if (statement.kind == Kind::Loop || statement.kind == Kind::If) {
        rewrite(statement.body, statement.kind == Kind::Loop ? makeCounter(statement.slot) : counter);
        fetchCount = 0;
      } else if (statement.value.isDefined()) {
        // A statement has several fetches if it chooses among them, as for a Concat.
        if (const int newFetchCount = countFetches(statement.value); newFetchCount > 0) {
          const bool mayFence = fenceCount_ < maxFenceCount_ && (counter.isDefined() || mayReturn_);
          // A fence frees no register unless arithmetic has consumed a fetch since the previous one.
          if (fetchCount >= maxFetchesPerBlock_ && consumedFetches && mayFence) {
            fenced.push_back(makeFence(counter));
            fetchCount = 0;
          }
          consumedFetches &= fetchCount > 0;
          fetchCount += newFetchCount;
        }
        consumedFetches |= isFloat(statement.value.type()) && getIntrinsic(statement.value) != Intrinsic::Fetch;
      }
      fenced.push_back(std::move(statement));
    }
    block = std::move(fenced);
  }

 private:
  static Expr makeCounter(int slot) {
    return makeIntrinsic(Intrinsic::Variable, {.type = DataType::Int64, .slot = slot});
  }

  // Each fence tests a uniform of its own. With a shared one, a driver would delete all fences but the first, or
  // compute their conditions early, in vectors that hold registers. A test of the loop's counter cannot be hoisted.
  Statement makeFence(const Expr& counter) {
    const Expr minusOne =
        makeIntrinsic(Intrinsic::Parameter, {.type = DataType::Int64, .slot = firstParameter_ + fenceCount_++});
    return {.kind = Kind::If,
            .value = makeOperation(ir::Op::Equal, DataType::Bool, {counter.isDefined() ? counter : Expr(0), minusOne}),
            .body = {{.kind = counter.isDefined() ? Kind::Break : Kind::Return}}};
  }

  int maxFetchesPerBlock_;
  int maxFenceCount_;
  bool mayReturn_;  ///< Some compilers reject a barrier after a conditional return.
  int firstParameter_;
  int fenceCount_ = 0;
};

}  // namespace

void insertFetchFences(Shader& shader, ir::Dims& parameters, int maxFetchesPerBlock, int maxFenceCount) {
  FenceInserter inserter(shader, maxFetchesPerBlock, maxFenceCount);
  inserter.rewrite(shader.body, {});
  parameters.insert(parameters.end(), inserter.getFenceCount(), ir::Dim(-1));
  shader.interface.parameterCount += inserter.getFenceCount();
}

}  // namespace texelrt::shader
