#include "shader/builder.h"

#include <utility>

#include "ir/expr_map.h"
#include "ir/rewrite.h"
#include "shader/fetch_fences.h"
#include "shader/finish.h"
#include "shader/index_parameters.h"
#include "shader/workarounds.h"

namespace texelrt::shader {

using ir::Expr;
using ir::ExprData;
using Kind = Statement::Kind;

namespace {

ExprData describeIndex(ir::Dim count) {
  const Expr index = ir::makeIndexVariable(0, count);
  return {.type = DataType::Int64, .range = index->range, .stableRange = index->stableRange};
}

/// Returns the fetches that are not in `known`, and adds them to it.
std::vector<Expr> collectNewFetches(std::span<const Statement> statements, ir::ExprSet& known) {
  std::vector<Expr> values;
  for (const Statement& statement : statements) values.push_back(statement.value);
  std::vector<Expr> fetches;
  forEachSubexpression(values, [&](const Expr& x) {
    if (getIntrinsic(x) == Intrinsic::Fetch && known.insert(x).second) fetches.push_back(x);
  });
  return fetches;
}

}  // namespace

Builder::Builder(Shader header) : shader_(std::move(header)), block_(&shader_.body) {}

Expr Builder::addVariable(std::string_view name, ExprData variable) {
  variable.slot = static_cast<int>(shader_.variables.size());
  shader_.variables.emplace_back(name);
  return makeIntrinsic(Intrinsic::Variable, std::move(variable));
}

Expr Builder::declareConstant(std::string_view name, const Expr& value) {
  Expr named = addVariable(name, {.type = value.type(),
                                  .componentCount = value->componentCount,
                                  .range = value->range,
                                  .stableRange = value->stableRange});
  block_->push_back({.kind = Kind::Let, .slot = named->slot, .value = value});
  return named;
}

Expr Builder::declareIndex(std::string_view name, const Expr& value, ir::Dim count) {
  if (count.is(1)) return 0;
  Expr named = addVariable(name, describeIndex(count));
  block_->push_back({.kind = Kind::Let, .slot = named->slot, .value = value});
  return named;
}

Expr Builder::declareVariable(std::string_view name, const Expr& value) {
  Expr named = addVariable(name, {.type = value.type(), .componentCount = value->componentCount});
  block_->push_back({.kind = Kind::Var, .slot = named->slot, .value = value});
  return named;
}

void Builder::emitAssignment(const Expr& variable, const Expr& value) {
  block_->push_back({.kind = Kind::Assign, .slot = variable->slot, .value = value});
}

void Builder::addBlock(Statement statement, const std::function<void()>& body) {
  std::vector<Statement>* outer = std::exchange(block_, &statement.body);
  body();
  block_ = outer;
  block_->push_back(std::move(statement));
}

void Builder::emitLoop(std::string_view name, const Expr& count, ir::Dim bound,
                       const std::function<void(const Expr&)>& body) {
  if (bound.is(0)) return;
  if (bound.is(1)) return emitIf(count > 0, [&] { body(0); });
  const Expr counter = addVariable(name, describeIndex(bound));
  addBlock({.kind = Kind::Loop, .slot = counter->slot, .value = count}, [&] { body(counter); });
}

void Builder::prefetchInLastLoop(int maxTexels) {
  if (block_->empty() || block_->back().kind != Kind::Loop || block_->back().body.size() % 4 != 0) return;
  const std::vector<Statement> body = block_->back().body;
  const std::span head = std::span(body).first(body.size() * 3 / 4);
  const std::span tail = std::span(body).subspan(head.size());
  ir::ExprSet known;
  const std::vector<Expr> headFetches = collectNewFetches(head, known);
  if (std::ssize(headFetches) > maxTexels) return;
  const Statement original = std::move(block_->back());
  block_->pop_back();

  ExprData counterData = describeIndex(kMaxTensorElements);
  counterData.slot = original.slot;
  const Expr counter = makeIntrinsic(Intrinsic::Variable, counterData);
  const auto atIteration = [&](const Expr& fetch, const Expr& iteration) {
    return ir::Rewriter([&](const Expr& x) { return x.equals(counter) ? iteration : x; })(fetch);
  };
  std::vector<Expr> carried;
  for (const Expr& fetch : headFetches) carried.push_back(declareVariable("prefetched", atIteration(fetch, 0)));
  addBlock({.kind = Kind::Loop, .slot = original.slot, .value = original.value}, [&] {
    // Reading fetched texels from variables keeps finishShader from hoisting the arithmetic on them.
    ir::ExprMap<Expr> variablesByFetch;
    for (size_t i = 0; i < headFetches.size(); ++i) variablesByFetch[headFetches[i]] = carried[i];
    ir::Rewriter substituteVariables(
        [&](const Expr& x) { return variablesByFetch.contains(x) ? variablesByFetch[x] : x; });
    // An always-true branch is a scheduling fence: the driver cannot sink the fetches across it to their uses.
    const auto emitFencedQuarter = [&](int quarter) {
      emitIf(!equal(counter, makeOpaqueUniform(INT32_MAX - quarter)), [&] {
        for (const Statement& statement : std::span(body).subspan(quarter * tail.size(), tail.size()))
          block_->push_back(
              {.kind = Kind::Assign, .slot = statement.slot, .value = substituteVariables(statement.value)});
      });
    };
    for (const Expr& fetch : collectNewFetches(tail, known))
      variablesByFetch[fetch] = declareVariable("fetched", fetch);
    for (int quarter = 0; quarter < 3; ++quarter) emitFencedQuarter(quarter);
    std::vector<Expr> next;
    for (const Expr& fetch : headFetches) next.push_back(declareConstant("nextFetch", atIteration(fetch, counter + 1)));
    emitFencedQuarter(3);
    for (size_t i = 0; i < headFetches.size(); ++i) emitAssignment(carried[i], next[i]);
  });
}

void Builder::emitIf(const Expr& condition, const std::function<void()>& body) {
  const std::optional<int64_t> known = condition.asInteger();
  if (!known) return addBlock({.kind = Kind::If, .value = condition}, body);
  if (*known != 0) body();
}

void Builder::emitStore(int target, const Expr& value, const Expr& address) {
  block_->push_back({.kind = Kind::Store, .slot = target, .value = value, .address = address});
}

void Builder::emitComment(std::string text) { block_->push_back({.kind = Kind::Comment, .text = std::move(text)}); }

int Builder::declareSharedArray(std::string_view name, DataType type, int componentCount, int length) {
  const int slot = static_cast<int>(shader_.sharedArrays.size());
  shader_.sharedArrays.push_back(
      {std::string(name) + (slot == 0 ? "" : std::to_string(slot)), type, componentCount, length});
  shader_.interface.sharedBytes += int64_t{4} * componentCount * length;
  return slot;
}

Expr Builder::loadShared(int array, const Expr& address) const {
  const SharedArray& shared = shader_.sharedArrays[array];
  return makeIntrinsic(Intrinsic::SharedLoad, {.type = shared.type,
                                               .componentCount = static_cast<uint8_t>(shared.componentCount),
                                               .slot = array,
                                               .args = {address}});
}

void Builder::storeShared(int array, const Expr& address, const Expr& value) {
  block_->push_back({.kind = Kind::StoreShared, .slot = array, .value = value, .address = address});
}

void Builder::emitBarrier() { block_->push_back({.kind = Kind::Barrier}); }

Expr Builder::makeOpaqueUniform(int32_t value) {
  return ir::Dim::makeDynamic(value, value, combineHash(static_cast<Hash>(Intrinsic::Parameter), value));
}

Expr Builder::getBuiltin(Builtin builtin, ir::Dim count) {
  ExprData data = describeIndex(count);
  data.slot = static_cast<int>(builtin);
  return makeIntrinsic(Intrinsic::Builtin, std::move(data));
}

Expr Builder::addLaunchParameter() {
  ExprData data = describeIndex(kMaxTensorElements);
  data.slot = shader_.interface.parameterCount++;
  return makeIntrinsic(Intrinsic::Parameter, std::move(data));
}

BuiltShader Builder::finish(const target::DriverWorkarounds& workarounds, const target::ScheduleRules& rules) && {
  applyWorkarounds(shader_, workarounds);
  if (rules.code.parameterizesIndices) parameterizeIndices(shader_, rules);
  ir::Dims parameters = finishShader(shader_);
  if (const std::optional<int> maxFetches = rules.code.maxFetchesPerBlock)
    insertFetchFences(shader_, parameters, hasSerialFetches_ ? 1 : *maxFetches, rules.code.maxFenceCount);
  return {std::move(shader_), std::move(parameters)};
}

}  // namespace texelrt::shader
