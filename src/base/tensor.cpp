#include "texelrt/tensor.h"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>

#include "base/data_type.h"
#include "base/fail.h"
#include "base/rounding.h"

namespace texelrt {

size_t byteSize(DataType type) { return divideUp(getBitWidth(type), 8); }

std::string_view toString(DataType type) { return kDataTypeProperties.at(static_cast<size_t>(type)).name; }

std::string toString(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

int64_t elementCount(const Shape& shape) {
  // The other extents of an empty tensor are bounded too, since strides are computed from them.
  int64_t count = 1;
  bool isEmpty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) failInvalid("shape {} has a negative extent", toString(shape));
    isEmpty |= extent == 0;
    if (extent > kMaxTensorElements / count) {
      failUnsupported("shape {} is past the limit of {} elements in a tensor", toString(shape), kMaxTensorElements);
    }
    count *= std::max<int64_t>(extent, 1);
  }
  return isEmpty ? 0 : count;
}

Tensor::Tensor(DataType type, Shape shape) : Tensor(uninitialized(type, std::move(shape))) {
  std::memset(data_, 0, bytes().size());
}

Tensor Tensor::uninitialized(DataType type, Shape shape) {
  const size_t bytes = elementCount(shape) * byteSize(type);
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  if (memory == nullptr) failDevice("out of host memory for a {} tensor of shape {}", toString(type), toString(shape));
  return view(type, std::move(shape), memory, std::shared_ptr<void>(memory, std::free));
}

Tensor Tensor::view(DataType type, Shape shape, const void* data, std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.type_ = type;
  tensor.size_ = elementCount(shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = static_cast<std::byte*>(const_cast<void*>(data));
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor result = view(type_, std::move(shape), data_, owner_);
  result.requireSize(size_);
  return result;
}

Tensor Tensor::clone() const {
  Tensor copy = uninitialized(type_, shape_);
  if (size_ > 0) std::memcpy(copy.data_, data_, bytes().size());
  return copy;
}

void Tensor::requireType(DataType type) const {
  if (type != type_) failInvalid("a {} tensor was read as {}", toString(type_), toString(type));
}

void Tensor::requireSize(int64_t size) const {
  if (size != size_)
    failInvalid("element count {} does not match shape {}, which has {}", size, toString(shape_), size_);
}

}  // namespace texelrt
