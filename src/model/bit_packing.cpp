#include "model/bit_packing.h"

#include "base/data_type.h"
#include "base/file.h"
#include "base/rounding.h"

namespace texelrt::model {

uint64_t getRawDataSize(DataType type, const Shape& shape) {
  return divideUp(elementCount(shape) * getBitWidth(type), 8);
}

Tensor unpackBits(std::span<const std::byte> packed, DataType type, const Shape& shape) {
  const int bitWidth = getBitWidth(type);
  Tensor tensor = Tensor::uninitialized(type, shape);
  auto nextByte = packed.begin();
  uint32_t buffer = 0;
  int bufferedBits = 0;
  for (std::byte& element : tensor.mutableBytes()) {
    if (bufferedBits < bitWidth) {
      buffer |= std::to_integer<uint32_t>(*nextByte++) << bufferedBits;
      bufferedBits += 8;
    }
    element = static_cast<std::byte>(buffer & ((1U << bitWidth) - 1));
    buffer >>= bitWidth;
    bufferedBits -= bitWidth;
  }
  return tensor;
}

std::string encodeRawData(const Tensor& tensor) {
  const int bitWidth = getBitWidth(tensor.type());
  if (bitWidth >= 8) return std::string(asText(tensor.bytes()));
  std::string packed;
  uint32_t buffer = 0;
  int bufferedBits = 0;
  for (const std::byte element : tensor.bytes()) {
    buffer |= (std::to_integer<uint32_t>(element) & ((1U << bitWidth) - 1)) << bufferedBits;
    bufferedBits += bitWidth;
    if (bufferedBits >= 8) {
      packed += static_cast<char>(buffer);
      buffer >>= 8;
      bufferedBits -= 8;
    }
  }
  if (bufferedBits > 0) packed += static_cast<char>(buffer);
  return packed;
}

}  // namespace texelrt::model
