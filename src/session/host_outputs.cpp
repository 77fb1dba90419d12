#include "session/host_outputs.h"

#include "base/fail.h"

namespace texelrt::session {

void* HostOutputs::getMemory(size_t index, DataType type, const Shape& shape) {
  if (index >= memory_.size()) return nullptr;
  if (memory_[index] == nullptr) memory_[index] = request_.allocateHostOutput(index, type, shape);
  if (memory_[index] == nullptr && elementCount(shape) > 0)
    failInvalid("allocateHostOutput returned null for output '{}'", request_.toHost[index]);
  return memory_[index];
}

Tensor HostOutputs::store(size_t index, const Tensor& output) {
  const void* memory = getMemory(index, output.type(), output.shape());
  if (memory == nullptr) return output;
  Tensor view = Tensor::view(output.type(), output.shape(), memory);
  if (memory != output.bytes().data()) std::ranges::copy(output.bytes(), view.mutableBytes().begin());
  return view;
}

}  // namespace texelrt::session
