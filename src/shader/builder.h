// Builds a shader statement by statement, from expressions that may use any operation of the IR.
#pragma once

#include "shader/shader.h"
#include "target/gpu_profile.h"

namespace texelrt::shader {

/// A finished shader and the values of its parameters.
struct BuiltShader {
  Shader shader;
  ir::Dims parameters;
};

/// Expressions are pure: common subexpressions are computed once, and loop-invariant ones are hoisted. A variable or a
/// workgroup array is read when its statement executes, so use `declareConstant` to capture its current value.
class Builder {
 public:
  explicit Builder(Shader header);

  ir::Expr declareConstant(std::string_view name, const ir::Expr& value);
  /// As `declareConstant`. The simplifier may assume that `value` is in [0, count).
  ir::Expr declareIndex(std::string_view name, const ir::Expr& value, ir::Dim count);
  ir::Expr declareVariable(std::string_view name, const ir::Expr& value);
  void emitAssignment(const ir::Expr& variable, const ir::Expr& value);
  /// `count` is at most `bound`.
  void emitLoop(std::string_view name, const ir::Expr& count, ir::Dim bound,
                const std::function<void(const ir::Expr&)>& body);
  /// Software-pipelines the last loop, whose body must be assignments: the next iteration's fetches (at most
  /// `maxTexels`) are issued before the last quarter of the body. This hides fetch latency at low occupancy.
  void prefetchInLastLoop(int maxTexels);
  void emitIf(const ir::Expr& condition, const std::function<void()>& body);
  void emitStore(int target, const ir::Expr& value, const ir::Expr& address = {});
  void emitComment(std::string text);

  int declareSharedArray(std::string_view name, DataType type, int componentCount, int length);
  ir::Expr loadShared(int array, const ir::Expr& address) const;
  void storeShared(int array, const ir::Expr& address, const ir::Expr& value);
  void emitBarrier();

  /// `value` as a uniform, so that the driver cannot constant-fold it.
  static ir::Expr makeOpaqueUniform(int32_t value);
  static ir::Expr getBuiltin(Builtin builtin, ir::Dim count);
  /// A parameter that each launch sets. These come first among the parameters, in the order of the calls.
  ir::Expr addLaunchParameter();

  /// Where the profile has fetch fences, `finish` puts one after every fetch.
  void serializeFetches() { hasSerialFetches_ = true; }

  BuiltShader finish(const target::DriverWorkarounds& workarounds, const target::ScheduleRules& rules = {}) &&;

 private:
  ir::Expr addVariable(std::string_view name, ir::ExprData variable);
  void addBlock(Statement statement, const std::function<void()>& body);

  Shader shader_;
  bool hasSerialFetches_ = false;
  std::vector<Statement>* block_;
};

}  // namespace texelrt::shader
