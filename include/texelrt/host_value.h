#pragma once

#include <variant>

#include "texelrt/tensor.h"

namespace texelrt {

/// Any ONNX value in host memory. std::monostate is an optional without a value.
using HostValue = std::variant<Tensor, Sequence, std::monostate>;

}  // namespace texelrt
