#pragma once

#include <string>

#include "texelrt/tensor.h"

namespace texelrt::io {

/// Converts a float tensor to `type`. Throws, naming `inputName`, if a finite value would become infinite or if an
/// integer type cannot represent a value.
Tensor narrowInput(const Tensor& tensor, DataType type, const std::string& inputName);

}  // namespace texelrt::io
