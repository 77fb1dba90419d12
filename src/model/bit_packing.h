// ONNX stores elements of fewer than 8 bits as one bit stream, least significant bit first.
#pragma once

#include <string>

#include "texelrt/tensor.h"

namespace texelrt::model {

/// The size of a tensor's raw data in an ONNX file.
uint64_t getRawDataSize(DataType type, const Shape& shape);

/// Expands `packed`, which has getRawDataSize bytes, to one element per byte.
Tensor unpackBits(std::span<const std::byte> packed, DataType type, const Shape& shape);

/// The raw data of `tensor`, of any type.
std::string encodeRawData(const Tensor& tensor);

}  // namespace texelrt::model
