#include "model/tensor_reader.h"

#include <onnx/onnx_pb.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstring>

#include "base/data_type.h"
#include "base/error_context.h"
#include "base/fail.h"
#include "base/file.h"
#include "model/bit_packing.h"
#include "model/external_data.h"
#include "model/graph.h"
#include "model/tensor_file.h"

namespace texelrt::model {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is used in place");

/// Indexed by TensorProto.DataType. Listed here because the installed schema may be older than the model.
constexpr auto kOnnxTypeNames = std::to_array<std::string_view>(
    {"undefined",      "float32",    "uint8",          "int8",       "uint16",    "int16",
     "int32",          "int64",      "string",         "bool",       "float16",   "float64",
     "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",  "float8e4m3fn",
     "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",
     "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"});

std::string_view getOnnxTypeName(int64_t code) {
  return code >= 0 && code < std::ssize(kOnnxTypeNames) ? kOnnxTypeNames[code] : "unknown";
}

void requireBytes(uint64_t bytes, DataType type, const Shape& shape) {
  const uint64_t expectedBytes = getRawDataSize(type, shape);
  if (bytes != expectedBytes) {
    failInvalid("the tensor has {} bytes of data, but {} {} needs {}", bytes, toString(type), toString(shape),
                expectedBytes);
  }
}

Tensor takeRawData(onnx::TensorProto& proto, DataType type, const Shape& shape) {
  requireBytes(proto.raw_data().size(), type, shape);
  const auto bytes = std::make_shared<std::string>(std::move(*proto.mutable_raw_data()));
  if (getBitWidth(type) < 8) return unpackBits(std::as_bytes(std::span(*bytes)), type, shape);
  return Tensor::view(type, shape, bytes->data(), bytes);
}

template <class T, class Field>
Tensor takeField(Field& field, const Shape& shape) {
  if (field.size() != elementCount(shape)) {
    failInvalid("the tensor has {} elements, but shape {} needs {}", field.size(), toString(shape),
                elementCount(shape));
  }
  const auto values = std::make_shared<Field>();
  values->Swap(&field);
  if (sizeof(T) == sizeof(typename Field::value_type) && !values->empty()) {
    return Tensor::view(dataTypeOf<T>(), shape, values->data(), values);
  }
  Tensor tensor = Tensor::uninitialized(dataTypeOf<T>(), shape);
  std::ranges::transform(*values, tensor.mutableData<T>().begin(), [](auto value) {
    if constexpr (std::is_class_v<T>) {
      return std::bit_cast<T>(static_cast<decltype(T::bits)>(value));
    } else {
      return static_cast<T>(value);
    }
  });
  return tensor;
}

Tensor takeTypedData(onnx::TensorProto& proto, DataType type, const Shape& shape) {
  if (getBitWidth(type) <= 4) {  // Each entry holds one byte of the packed elements.
    requireBytes(proto.int32_data_size(), type, shape);
    return unpackBits(takeField<uint8_t>(*proto.mutable_int32_data(), {proto.int32_data_size()}).bytes(), type, shape);
  }
  return visitType(type, [&]<class T>(T) {
    if constexpr (std::is_same_v<T, float>) {
      return takeField<T>(*proto.mutable_float_data(), shape);
    } else if constexpr (std::is_same_v<T, double>) {
      return takeField<T>(*proto.mutable_double_data(), shape);
    } else if constexpr (std::is_same_v<T, int64_t>) {
      return takeField<T>(*proto.mutable_int64_data(), shape);
    } else if constexpr (std::is_same_v<T, uint32_t> || std::is_same_v<T, uint64_t>) {
      return takeField<T>(*proto.mutable_uint64_data(), shape);
    } else {
      return takeField<T>(*proto.mutable_int32_data(), shape);
    }
  });
}

uint64_t parseByteCount(const onnx::StringStringEntryProto& entry) {
  uint64_t count = 0;
  const char* last = entry.value().data() + entry.value().size();
  const auto [end, error] = std::from_chars(entry.value().data(), last, count);
  if (error != std::errc{} || end != last)
    failInvalid("external data {} '{}' is not a byte count", entry.key(), entry.value());
  return count;
}

/// `coordinates` is one flat index, or one index per axis.
int64_t computeFlatIndex(std::span<const int64_t> coordinates, const Shape& extents) {
  int64_t flatIndex = 0;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= extents[axis]) {
      failInvalid("sparse index {} is out of range for extent {}", coordinates[axis], extents[axis]);
    }
    flatIndex = flatIndex * extents[axis] + coordinates[axis];
  }
  return flatIndex;
}

}  // namespace

std::optional<DataType> findDataType(int64_t onnxCode) {
  for (const DataType type : kDataTypes) {
    if (toString(type) == getOnnxTypeName(onnxCode)) return type;
  }
  return std::nullopt;
}

DataType dataTypeFromOnnx(int64_t code) {
  if (const std::optional<DataType> type = findDataType(code)) return *type;
  if (code <= 0) failInvalid("the element type is not given");
  failUnsupported("element type {} ({}) is not supported", getOnnxTypeName(code), code);
}

Tensor TensorReader::read(onnx::TensorProto& proto) {
  if (const auto found = tensorsByProto_.find(&proto); found != tensorsByProto_.end()) return found->second;
  const DataType type = dataTypeFromOnnx(proto.data_type());
  const Shape shape(proto.dims().begin(), proto.dims().end());
  if (proto.has_segment()) failUnsupported("tensors stored in segments are not supported");
  Tensor tensor = proto.data_location() == onnx::TensorProto::EXTERNAL ? readExternal(proto, type, shape)
                  : proto.raw_data().empty()                           ? takeTypedData(proto, type, shape)
                                                                       : takeRawData(proto, type, shape);
  normalizeBools(tensor);
  return tensorsByProto_[&proto] = tensor;
}

Tensor TensorReader::read(onnx::SparseTensorProto& proto) {
  const Tensor values = read(*proto.mutable_values());
  const Shape shape(proto.dims().begin(), proto.dims().end());
  const size_t elementBytes = byteSize(values.type());
  sparseBytes_ += elementCount(shape) * static_cast<int64_t>(elementBytes);
  if (sparseBytes_ > kMaxSparseBytes) failUnsupported("sparse tensors expand past {} bytes", kMaxSparseBytes);
  Tensor dense(values.type(), shape);
  if (values.size() == 0) return dense;

  const Tensor indices = read(*proto.mutable_indices());
  const Shape extents = indices.shape().size() == 1 ? Shape{dense.size()} : shape;
  if (indices.type() != DataType::Int64 || indices.size() != values.size() * std::ssize(extents)) {
    failInvalid("sparse indices of {} {} do not match the {} values", toString(indices.type()),
                toString(indices.shape()), values.size());
  }
  for (int64_t index = 0; index < values.size(); ++index) {
    const int64_t flatIndex = computeFlatIndex(indices.data<int64_t>().subspan(index * extents.size()), extents);
    std::memcpy(&dense.mutableBytes()[flatIndex * elementBytes], &values.bytes()[index * elementBytes], elementBytes);
  }
  return dense;
}

Tensor TensorReader::readExternal(const onnx::TensorProto& proto, DataType type, const Shape& shape) {
  std::string location;
  uint64_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parseByteCount(entry);
    if (entry.key() == "length") requireBytes(parseByteCount(entry), type, shape);
  }
  const auto readFrom = [&](uint64_t fileSize, const auto& readBytes) {
    if (offset > fileSize || fileSize - offset < getRawDataSize(type, shape)) {
      failInvalid("external data '{}' is truncated: {} bytes cannot hold {} {} at offset {}", location, fileSize,
                  toString(type), toString(shape), offset);
    }
    if (getBitWidth(type) < 8) {
      std::vector<std::byte> packed(getRawDataSize(type, shape));
      readBytes(packed);
      return unpackBits(packed, type, shape);
    }
    Tensor tensor = Tensor::uninitialized(type, shape);
    readBytes(tensor.mutableBytes());
    return tensor;
  };
  if (const auto found = externalData_.find(location); found != externalData_.end()) {
    return readFrom(found->second.size(), [&](std::span<std::byte> bytes) {
      std::ranges::copy(found->second.subspan(offset, bytes.size()), bytes.begin());
    });
  }
  if (!modelPath_) failInvalid("external data '{}' can be read only if the model is loaded from its path", location);
  if (!externalPaths_.contains(location)) externalPaths_[location] = resolveExternalData(*modelPath_, location);
  const InputFile file(externalPaths_[location]);
  return readFrom(file.size(), [&](std::span<std::byte> bytes) { file.read(offset, bytes); });
}

std::vector<std::string> TensorReader::getSourcePaths() const {
  if (!modelPath_) return {};
  std::vector<std::string> paths{resolvePath(*modelPath_).string()};
  for (const auto& [location, path] : externalPaths_) paths.push_back(path);
  return paths;
}

NamedTensor readTensorFile(const std::string& path) {
  const InputFile file(path);
  onnx::TensorProto proto;
  if (!proto.ParseFromFileDescriptor(file.getDescriptor()) || !proto.has_data_type()) {
    failInvalid("'{}' is neither a .npy file nor a complete ONNX tensor", path);
  }
  return {proto.name(), withErrorContext("'" + path + "'", [&] { return TensorReader(path).read(proto); })};
}

}  // namespace texelrt::model
