// The caller's memory for the host outputs of one run; see OutputRequest::allocateHostOutput.
#pragma once

#include "texelrt/bindings.h"

namespace texelrt::session {

class HostOutputs {
 public:
  explicit HostOutputs(const OutputRequest& request)
      : request_(request), memory_(request.allocateHostOutput ? request.toHost.size() : 0) {}

  /// Null if the caller supplies no memory for that output.
  void* getMemory(size_t index, DataType type, const Shape& shape);
  /// Returns `output`, copied into the caller's memory if there is any and it is not there already.
  Tensor store(size_t index, const Tensor& output);

 private:
  const OutputRequest& request_;
  std::vector<void*> memory_;
};

}  // namespace texelrt::session
