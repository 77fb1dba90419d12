// The checks that the parts of validateExport share.
#pragma once

#include <set>

#include "base/fail.h"
#include "manifest/export.h"

namespace texelrt::manifest {

inline constexpr int64_t kMaxRank = 32;

inline void require(bool condition, std::string_view expected) {
  if (!condition) failInvalid("expected {}", expected);
}

inline void requireWithin(int64_t value, int64_t minimum, int64_t maximum, std::string_view name) {
  if (value < minimum || value > maximum) failInvalid("{} is {}, outside {} to {}", name, value, minimum, maximum);
}

template <class List>
auto& getChecked(List& list, int64_t index, std::string_view name) {
  requireWithin(index, 0, std::ssize(list) - 1, name);
  return list[index];
}

/// Calls `check(element, index)` for each element. An error names the element.
template <class List, class Check>
void checkEach(std::string_view name, List& list, const Check& check) {
  size_t index = 0;
  try {
    for (; index < list.size(); ++index) check(list[index], static_cast<int>(index));
  } catch (const Error& error) {
    failInvalid("{}[{}]: {}", name, index, error.what());
  }
}

/// Checks literal extents at once, and dynamic ones through guards.
class ExtentChecker {
 public:
  /// Validates `program`.
  ExtentChecker(ir::ShapeProgram& program, int variableCount);

  void requireDefined(const ir::Extent& extent) const;
  void requireRelation(const ir::Extent& left, ir::Relation relation, const ir::Extent& right, std::string_view name);
  void requireRange(const ir::Extent& extent, const ir::Extent& minimum, const ir::Extent& maximum,
                    std::string_view name);
  void requireEqual(std::span<const ir::Extent> left, std::span<const ir::Extent> right, std::string_view name);
  /// Returns the number of elements.
  ir::Extent requireShape(const ir::Extents& shape);

  ir::Extent addVariable(int index);
  ir::Extent addProduct(const ir::Extents& factors);

 private:
  ir::Extent addInstruction(ir::ShapeOperation::Kind kind, ir::Extents operands);

  ir::ShapeProgram& program_;
  int storedInstructionCount_;
  std::set<std::tuple<ir::Relation, int, int64_t, int, int64_t>> addedGuards_;
};

/// Throws unless `op` is arithmetic, and takes `count` arguments.
void requireArgumentCount(ir::Op op, size_t count);

/// For a host tensor that a step computes.
void checkDefinition(const ir::NodeRecord& record, std::span<const plan::HostTensor> earlierTensors,
                     ExtentChecker& extents);

/// The plan's tensors and kernels must have been checked.
void checkSteps(const Export& contents, const plan::CompiledPlan& plan, ExtentChecker& extents);

}  // namespace texelrt::manifest
