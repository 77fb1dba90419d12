#include "ir/host/elements.h"

#include <fp16.h>

#include <array>
#include <bit>
#include <cmath>

#include "base/data_type.h"
#include "ir/arithmetic.h"

namespace texelrt {

Float16::Float16(float value) : bits(fp16_ieee_from_fp32_value(value)) {}

Float16::operator float() const { return fp16_ieee_to_fp32_value(bits); }

namespace {

template <class To, class From>
void convertAll(const Tensor& from, Tensor& to) {
  std::ranges::transform(from.data<From>(), to.mutableData<To>().begin(), [](From x) { return static_cast<To>(x); });
}

}  // namespace

Tensor Tensor::cast(DataType type) const {
  if (type == type_) return *this;
  Tensor result = uninitialized(type, shape_);
  if (type_ == DataType::Float32 && type == DataType::Float16) {
    convertAll<Float16, float>(*this, result);
  } else if (type_ == DataType::Float16 && type == DataType::Float32) {
    convertAll<float, Float16>(*this, result);
  } else if (!isFloat(type_) && !isFloat(type) && !isEncoded(type_) && !isEncoded(type) &&
             (type_ == DataType::Int32 || type == DataType::Int32)) {
    // Every integer tensor goes to and from a device this way.
    visitType(type == DataType::Int32 ? type_ : type, [&]<class T>(T) {
      if constexpr (std::is_same_v<T, bool>) {
        const auto isSet = [](std::byte x) { return x != std::byte{0} ? 1 : 0; };
        if (type == DataType::Int32)
          return void(std::ranges::transform(bytes(), result.mutableData<int32_t>().begin(), isSet));
      }
      if constexpr (std::is_integral_v<T>)
        type == DataType::Int32 ? convertAll<int32_t, T>(*this, result) : convertAll<T, int32_t>(*this, result);
    });
  } else {
    std::array<ir::Scalar, ir::kColumnLength> column;
    const std::array<const ir::Scalar*, 1> arguments{column.data()};
    for (int64_t first = 0; first < size_; first += column.size()) {
      const size_t count = std::min<size_t>(column.size(), size_ - first);
      ir::loadColumn(*this, first, column.data(), count);
      ir::computeColumn(ir::Op::Cast, type, type_, arguments, column.data(), count);
      ir::storeColumn(result, first, column.data(), count);
    }
  }
  return result;
}

namespace ir {
namespace {

/// Bool is read as a byte, since a caller's buffer may hold any value there.
template <class T>
Scalar loadElement(const std::byte* data, size_t position) {
  if constexpr (std::is_same_v<T, bool>) {
    return {.integer = data[position] != std::byte{0} ? 1 : 0};
  } else {
    const auto element = widenElement(reinterpret_cast<const T*>(data)[position]);
    if constexpr (isFloat(dataTypeOf<T>())) {
      return {.real = element};
    } else {
      return {.integer = static_cast<int64_t>(element)};
    }
  }
}

}  // namespace

void loadColumn(const Tensor& tensor, int64_t first, Scalar* column, size_t count) {
  visitType(tensor.type(), [=, data = tensor.bytes().data()]<class T>(T) {
    for (size_t i = 0; i < count; ++i) column[i] = loadElement<T>(data, first + i);
  });
}

void gatherColumn(const Tensor& tensor, Scalar* column, size_t count) {
  if (tensor.size() == 0) return void(std::fill_n(column, count, Scalar{.integer = 0}));
  const auto last = static_cast<uint64_t>(tensor.size() - 1);
  visitType(tensor.type(), [=, data = tensor.bytes().data()]<class T>(T) {
    for (size_t i = 0; i < count; ++i) column[i] = loadElement<T>(data, std::min<uint64_t>(column[i].integer, last));
  });
}

void storeColumn(Tensor& tensor, int64_t first, const Scalar* column, size_t count) {
  visitType(tensor.type(), [&]<class T>(T) {
    std::transform(column, column + count, tensor.mutableData<T>().data() + first, [](Scalar element) {
      if constexpr (isFloat(dataTypeOf<T>())) {
        return narrowElement<T>(element.real);
      } else {
        return narrowElement<T>(element.integer);
      }
    });
  });
}

}  // namespace ir
}  // namespace texelrt
