// The variables of a plan, numbered as plan/variables.h describes.
#pragma once

#include "compiler/plan_request.h"
#include "ir/dynamic_bounds.h"

namespace texelrt::compiler {

/// The value of the variable that bounds an input's elements. Zero if `range` is too wide to be one.
int64_t getMagnitude(DataType type, ir::Range range);

/// Creates the Dims of the variables. Call its functions in the order of the variables.
class VariableFactory {
 public:
  explicit VariableFactory(ir::GuardRecorder& guards) : guards_(guards) {}

  struct InputDims {
    ir::Dims shape;
    ir::DimRange range;
  };
  InputDims addInput(const InputSpec& input);
  /// Returns the texture's height and width.
  ir::Dims addOutputTexture(const Texture& texture);
  /// Returns a variable for each element, or none if `result` provides no variables.
  ir::Dims addSegmentResult(const Tensor& result);

 private:
  ir::Dim addVariable(int64_t value, int64_t sizeHint);

  ir::GuardRecorder& guards_;
  int variableCount_ = 0;
  std::map<std::string, ir::Dim> variablesByName_;
};

}  // namespace texelrt::compiler
