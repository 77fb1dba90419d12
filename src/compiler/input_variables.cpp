#include "compiler/input_variables.h"

#include "ops/lower.h"
#include "plan/variables.h"

namespace texelrt::compiler {

int64_t getMagnitude(DataType type, ir::Range range) {
  if (type != DataType::Int64 || !range.isWithin({-INT32_MAX, INT32_MAX})) return 0;
  return std::max({-range.low, range.high, int64_t{1}});
}

ir::Dim VariableFactory::addVariable(int64_t value, int64_t sizeHint) {
  return ir::Dim::makeVariable(variableCount_++, value, sizeHint, guards_);
}

VariableFactory::InputDims VariableFactory::addInput(const InputSpec& input) {
  InputDims dims{ir::toDims(input.shape), {}};
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    const auto dynamicAxis = input.dynamicAxes.find(axis);
    if (dynamicAxis == input.dynamicAxes.end()) {
      ++variableCount_;
      continue;
    }
    const auto& [sizeHint, name] = dynamicAxis->second;
    const ir::Dim variable = addVariable(input.shape[axis], sizeHint);
    const ir::Dim& first = name.empty() ? variable : variablesByName_.try_emplace(name, variable).first->second;
    // Models reuse a name for sizes that differ, so a mismatch is no error and no guard.
    const bool isShared = first.getUnguardedValue() == input.shape[axis] && first == variable;
    dims.shape[axis] = isShared ? first : variable;
  }
  const int64_t magnitude = getMagnitude(input.type, input.range);
  const ir::Dim bound = addVariable(magnitude, magnitude);
  if (magnitude > 0) dims.range = {0 - bound, bound};
  return dims;
}

ir::Dims VariableFactory::addOutputTexture(const Texture& texture) {
  return {addVariable(texture.height, texture.height), addVariable(texture.width, texture.width)};
}

ir::Dims VariableFactory::addSegmentResult(const Tensor& result) {
  ir::Dims variables;
  if (!plan::providesVariables(result)) return variables;
  const Tensor integers = result.cast(DataType::Int64);
  for (const int64_t element : integers.data<int64_t>()) {
    const ir::Dim variable = addVariable(element, ops::estimateSizeHint(element));
    // A value beyond a uniform's 32 bits is a marker, such as the end of a Slice that takes everything.
    variables.push_back(variable >= INT32_MIN && variable <= INT32_MAX ? variable : ir::Dim(variable.value()));
  }
  return variables;
}

}  // namespace texelrt::compiler
