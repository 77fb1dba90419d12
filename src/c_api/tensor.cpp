#include "c_api/handles.h"

using namespace texelrt;
using namespace texelrt::c_api;

namespace {

static_assert(TEXELRT_BOOL == static_cast<int>(DataType::Bool) && TEXELRT_UINT2 == static_cast<int>(DataType::UInt2));

struct TensorArguments {
  DataType type;
  Shape shape;
  std::span<const std::byte> bytes;
};

TensorArguments checkTensorArguments(texelrt_data_type type, const int64_t* shape, size_t rank, const void* data,
                                     size_t byteCount) {
  const std::span<const int64_t> extents = makeSpan(shape, rank, "shape");
  TensorArguments arguments{convertEnum(type, DataType::UInt2, "type"), Shape(extents.begin(), extents.end()),
                            makeSpan(static_cast<const std::byte*>(data), byteCount, "data")};
  if (const size_t expected = elementCount(arguments.shape) * byteSize(arguments.type); byteCount != expected) {
    failInvalid("byte_count is {}, but {} {} takes {} bytes", byteCount, toString(arguments.type),
                toString(arguments.shape), expected);
  }
  return arguments;
}

}  // namespace

texelrt_status texelrt_tensor_create(texelrt_data_type type, const int64_t* shape, size_t rank, const void* data,
                                     size_t byteCount, texelrt_tensor** tensor) {
  return createHandle(tensor, [&] {
    const TensorArguments arguments = checkTensorArguments(type, shape, rank, data, byteCount);
    Tensor copy = Tensor::uninitialized(arguments.type, arguments.shape);
    std::ranges::copy(arguments.bytes, copy.mutableBytes().begin());
    return copy;
  });
}

texelrt_status texelrt_tensor_create_view(texelrt_data_type type, const int64_t* shape, size_t rank, const void* data,
                                          size_t byteCount, texelrt_tensor** tensor) {
  return createHandle(tensor, [&] {
    const TensorArguments arguments = checkTensorArguments(type, shape, rank, data, byteCount);
    if (reinterpret_cast<uintptr_t>(data) % byteSize(arguments.type) != 0)
      failInvalid("data is not aligned to the {} bytes of {}", byteSize(arguments.type), toString(arguments.type));
    return Tensor::view(arguments.type, arguments.shape, data);
  });
}

texelrt_status texelrt_tensor_get_info(const texelrt_tensor* tensor, texelrt_tensor_info* info) {
  const auto describe = [&](const auto& value) {
    const auto count = static_cast<size_t>(elementCount(value.shape()));
    const auto* onHost = std::get_if<Tensor>(&tensor->value);
    return texelrt_tensor_info{static_cast<texelrt_data_type>(value.type()),
                               value.shape().size(),
                               value.shape().data(),
                               count,
                               count * byteSize(value.type()),
                               onHost != nullptr ? onHost->bytes().data() : nullptr};
  };
  return convertExceptions(
      [&] { dereference(info, "info") = std::visit(describe, dereference(tensor, "tensor").value); });
}

texelrt_status texelrt_tensor_download(const texelrt_tensor* tensor, texelrt_tensor** hostTensor) {
  return createHandle(hostTensor, [&] {
    const auto* onDevice = std::get_if<DeviceTensor>(&dereference(tensor, "tensor").value);
    return onDevice != nullptr ? onDevice->download() : std::get<Tensor>(tensor->value).clone();
  });
}

void texelrt_tensor_release(texelrt_tensor* tensor) { delete tensor; }
