#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace texelrt {
#pragma GCC visibility push(default)

enum class DataType : uint8_t {
  Float32,
  Float16,
  Float64,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Bool,
  // The elements of these types are EncodedElement.
  BFloat16,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0,
  Float6E2M3,
  Float6E3M2,
  Float4E2M1,
  Int4,
  UInt4,
  Int2,
  UInt2
};

/// An IEEE half-precision number, for storage.
struct Float16 {
  Float16() = default;
  explicit Float16(float value);  ///< Rounds to nearest, ties to even.
  explicit operator float() const;
  uint16_t bits;
};

/// The encoding of an element whose type C++ lacks. One of fewer than 8 bits occupies the low bits of its own byte, as
/// in NumPy's ml_dtypes. Tensor::cast converts to and from numbers.
template <DataType kType>
struct EncodedElement {
  static constexpr DataType kDataType = kType;
  std::conditional_t<kType == DataType::BFloat16, uint16_t, uint8_t> bits;
};

using Shape = std::vector<int64_t>;

/// Larger tensors are refused: shaders address elements with 32-bit integers.
inline constexpr int64_t kMaxTensorElements = int64_t{1} << 30;

size_t byteSize(DataType type);
std::string_view toString(DataType type);  ///< Such as "float32" or "float8e4m3fn".
std::string toString(const Shape& shape);  ///< Such as "[1, 3, 224, 224]".
int64_t elementCount(const Shape& shape);  ///< Throws for a negative extent or past kMaxTensorElements.

template <class T>
constexpr DataType dataTypeOf() {
  using enum DataType;
  if constexpr (std::is_same_v<T, bool>) {
    return Bool;
  } else if constexpr (std::is_same_v<T, texelrt::Float16>) {
    return Float16;
  } else if constexpr (requires { T::kDataType; }) {
    return T::kDataType;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Float32 : Float64;
  } else if constexpr (std::is_signed_v<T>) {
    return sizeof(T) == 1 ? Int8 : sizeof(T) == 2 ? Int16 : sizeof(T) == 4 ? Int32 : Int64;
  } else {
    return sizeof(T) == 1 ? UInt8 : sizeof(T) == 2 ? UInt16 : sizeof(T) == 4 ? UInt32 : UInt64;
  }
}

/// A dense row-major array in host memory. Copies share their elements.
class Tensor {
 public:
  Tensor() = default;                  ///< Float32, of shape [0].
  Tensor(DataType type, Shape shape);  ///< Filled with zeros.

  /// Copies `elements`, whose count must match `shape`.
  template <class T>
  Tensor(Shape shape, const std::vector<T>& elements) : Tensor(uninitialized(dataTypeOf<T>(), std::move(shape))) {
    requireSize(static_cast<int64_t>(elements.size()));
    std::copy(elements.begin(), elements.end(), mutableData<T>().begin());
  }

  /// Without this, a scalar's `{}` before a vector of int64_t would be read as a DataType before a Shape.
  template <class T>
  Tensor(std::initializer_list<int64_t> shape, const std::vector<T>& elements) : Tensor(Shape(shape), elements) {}

  static Tensor uninitialized(DataType type, Shape shape);
  /// Refers to `data`, aligned for `type`, without copying. `owner`, if given, is held as long as the tensor is.
  static Tensor view(DataType type, Shape shape, const void* data, std::shared_ptr<const void> owner = {});

  DataType type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }

  std::span<const std::byte> bytes() const { return {data_, static_cast<size_t>(size_) * byteSize(type_)}; }
  std::span<std::byte> mutableBytes() { return {data_, bytes().size()}; }

  /// The elements. Throws unless T is the tensor's type.
  template <class T>
  std::span<const T> data() const {
    requireType(dataTypeOf<T>());
    return {reinterpret_cast<const T*>(data_), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<T> mutableData() {
    requireType(dataTypeOf<T>());
    return {reinterpret_cast<T*>(data_), static_cast<size_t>(size_)};
  }

  Tensor reshaped(Shape shape) const;  ///< Shares the elements.
  Tensor cast(DataType type) const;  ///< As ONNX's Cast with saturate = 0; shares the elements if the type is the same.
  Tensor clone() const;              ///< Owns a copy of the elements.

 private:
  void requireType(DataType type) const;
  void requireSize(int64_t size) const;

  DataType type_ = DataType::Float32;
  Shape shape_{0};
  int64_t size_ = 0;
  std::byte* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

/// ONNX's sequence of tensors, which all have one type.
using Sequence = std::vector<Tensor>;

#pragma GCC visibility pop
}  // namespace texelrt
