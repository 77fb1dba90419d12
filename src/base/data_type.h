// Properties of element types, and dispatch on them.
#pragma once

#include <array>
#include <type_traits>

#include "texelrt/tensor.h"

namespace texelrt {

enum class TypeClass : uint8_t { Float, Signed, Unsigned, Bool };

struct DataTypeProperties {
  std::string_view name;
  TypeClass typeClass;
  int bitWidth;
};

/// Indexed by DataType.
inline constexpr auto kDataTypeProperties = [] {
  using enum TypeClass;
  return std::to_array<DataTypeProperties>({
      {"float32", Float, 32},       {"float16", Float, 16},     {"float64", Float, 64},       {"int8", Signed, 8},
      {"int16", Signed, 16},        {"int32", Signed, 32},      {"int64", Signed, 64},        {"uint8", Unsigned, 8},
      {"uint16", Unsigned, 16},     {"uint32", Unsigned, 32},   {"uint64", Unsigned, 64},     {"bool", Bool, 8},
      {"bfloat16", Float, 16},      {"float8e4m3fn", Float, 8}, {"float8e4m3fnuz", Float, 8}, {"float8e5m2", Float, 8},
      {"float8e5m2fnuz", Float, 8}, {"float8e8m0", Float, 8},   {"float6e2m3", Float, 6},     {"float6e3m2", Float, 6},
      {"float4e2m1", Float, 4},     {"int4", Signed, 4},        {"uint4", Unsigned, 4},       {"int2", Signed, 2},
      {"uint2", Unsigned, 2},
  });
}();

inline constexpr auto kDataTypes = [] {
  std::array<DataType, kDataTypeProperties.size()> types{};
  for (size_t index = 0; index < types.size(); ++index) types[index] = static_cast<DataType>(index);
  return types;
}();

constexpr TypeClass getTypeClass(DataType type) { return kDataTypeProperties[static_cast<size_t>(type)].typeClass; }
constexpr int getBitWidth(DataType type) { return kDataTypeProperties[static_cast<size_t>(type)].bitWidth; }
constexpr bool isFloat(DataType type) { return getTypeClass(type) == TypeClass::Float; }
constexpr bool isInteger(DataType type) { return !isFloat(type) && type != DataType::Bool; }
constexpr bool isUnsigned(DataType type) { return getTypeClass(type) == TypeClass::Unsigned; }
/// Float16 and the other floats that are computed as Float32, and rounded only by a cast.
constexpr bool isNarrowFloat(DataType type) { return isFloat(type) && getBitWidth(type) < 32; }
/// Whether elements are stored as EncodedElement: neither C++ nor NumPy has the type.
constexpr bool isEncoded(DataType type) { return type > DataType::Bool; }

/// The type in which .npy files hold `type` exactly: Float32, Int8 or UInt8 for an encoded type, else `type`.
constexpr DataType getDecodedType(DataType type) {
  if (!isEncoded(type)) return type;
  return isFloat(type) ? DataType::Float32 : isUnsigned(type) ? DataType::UInt8 : DataType::Int8;
}

/// Calls `visitor` with a zero of the C++ type that holds `type`.
template <class Visitor>
decltype(auto) visitType(DataType type, Visitor&& visitor) {
  switch (type) {
    case DataType::Float32: return visitor(float{});
    case DataType::Float16: return visitor(Float16{});
    case DataType::Float64: return visitor(double{});
    case DataType::Int8: return visitor(int8_t{});
    case DataType::Int16: return visitor(int16_t{});
    case DataType::Int32: return visitor(int32_t{});
    case DataType::Int64: return visitor(int64_t{});
    case DataType::UInt8: return visitor(uint8_t{});
    case DataType::UInt16: return visitor(uint16_t{});
    case DataType::UInt32: return visitor(uint32_t{});
    case DataType::UInt64: return visitor(uint64_t{});
    case DataType::BFloat16: return visitor(EncodedElement<DataType::BFloat16>{});
    case DataType::Float8E4M3FN: return visitor(EncodedElement<DataType::Float8E4M3FN>{});
    case DataType::Float8E4M3FNUZ: return visitor(EncodedElement<DataType::Float8E4M3FNUZ>{});
    case DataType::Float8E5M2: return visitor(EncodedElement<DataType::Float8E5M2>{});
    case DataType::Float8E5M2FNUZ: return visitor(EncodedElement<DataType::Float8E5M2FNUZ>{});
    case DataType::Float8E8M0: return visitor(EncodedElement<DataType::Float8E8M0>{});
    case DataType::Float6E2M3: return visitor(EncodedElement<DataType::Float6E2M3>{});
    case DataType::Float6E3M2: return visitor(EncodedElement<DataType::Float6E3M2>{});
    case DataType::Float4E2M1: return visitor(EncodedElement<DataType::Float4E2M1>{});
    case DataType::Int4: return visitor(EncodedElement<DataType::Int4>{});
    case DataType::UInt4: return visitor(EncodedElement<DataType::UInt4>{});
    case DataType::Int2: return visitor(EncodedElement<DataType::Int2>{});
    case DataType::UInt2: return visitor(EncodedElement<DataType::UInt2>{});
    case DataType::Bool: break;
  }
  return visitor(bool{});
}

/// The low `getBitWidth(type)` bits of `value`, sign-extended unless `type` is unsigned.
constexpr int64_t wrapToBitWidth(int64_t value, DataType type) {
  const int unusedBits = 64 - getBitWidth(type);
  const uint64_t shifted = static_cast<uint64_t>(value) << unusedBits;
  return isUnsigned(type) ? static_cast<int64_t>(shifted >> unusedBits) : static_cast<int64_t>(shifted) >> unusedBits;
}

// For the encoded float types; see float_format.h.
float decodeFloat(DataType type, uint32_t bits);
uint32_t encodeFloat(DataType type, double value);  ///< Rounds to nearest, ties to even, without saturation.

/// `value` in a type that holds every T exactly, and prints as a number.
template <class T>
auto widenElement(T value) {
  constexpr DataType kType = dataTypeOf<T>();
  if constexpr (kType == DataType::Float16) {
    return static_cast<float>(value);
  } else if constexpr (!isEncoded(kType)) {
    return +value;
  } else if constexpr (isFloat(kType)) {
    return decodeFloat(kType, value.bits);
  } else {
    return static_cast<int>(wrapToBitWidth(value.bits, kType));
  }
}

/// The reverse of widenElement: rounds a double, or wraps an int64_t, to T.
template <class T>
T narrowElement(std::conditional_t<isFloat(dataTypeOf<T>()), double, int64_t> value) {
  constexpr DataType kType = dataTypeOf<T>();
  if constexpr (!isEncoded(kType)) {
    return static_cast<T>(value);
  } else if constexpr (isFloat(kType)) {
    return {static_cast<decltype(T::bits)>(encodeFloat(kType, value))};
  } else {
    return {static_cast<uint8_t>(value & ((1 << getBitWidth(kType)) - 1))};
  }
}

/// Files may hold any byte for true, while a C++ bool must be 0 or 1.
inline void normalizeBools(Tensor& tensor) {
  if (tensor.type() != DataType::Bool) return;
  for (std::byte& byte : tensor.mutableBytes()) byte = static_cast<std::byte>(byte != std::byte{0});
}

}  // namespace texelrt
