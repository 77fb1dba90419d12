// What the C API's handles hold, and the checks that its functions share.
#pragma once

#include <deque>

#include "base/fail.h"
#include "texelrt/session.h"
#include "texelrt/texelrt_c.h"

struct texelrt_device {
  texelrt::Device device;
};

struct texelrt_tensor {
  std::variant<texelrt::Tensor, texelrt::DeviceTensor> value;
};

struct texelrt_model {
  texelrt::Model model;
  std::vector<texelrt_value_info> inputs{};
  std::vector<texelrt_value_info> outputs{};
  std::deque<texelrt::Shape> shapes{};  ///< Of both lists.
};

struct texelrt_session {
  texelrt::Session session;
};

struct texelrt_preparation {
  texelrt::Preparation preparation;
};

namespace texelrt::c_api {

/// Records the message of the exception that is being handled, and returns its status.
texelrt_status recordCurrentException() noexcept;

template <class Function>
texelrt_status convertExceptions(const Function& function) noexcept {
  try {
    function();
    return TEXELRT_OK;
  } catch (...) {
    return recordCurrentException();
  }
}

template <class T>
T& dereference(T* pointer, std::string_view parameterName) {
  if (pointer == nullptr) failInvalid("{} is NULL", parameterName);
  return *pointer;
}

template <class T>
std::span<T> makeSpan(T* elements, size_t count, std::string_view parameterName) {
  return count == 0 ? std::span<T>() : std::span(&dereference(elements, parameterName), count);
}

inline std::string readString(const char* text, std::string_view parameterName) {
  return &dereference(text, parameterName);
}

/// Sets `*result` to a new handle that holds what `create` returns, or to null if that throws.
template <class Handle, class Create>
texelrt_status createHandle(Handle** result, const Create& create) noexcept {
  return convertExceptions([&] {
    dereference(result, "the pointer for the result") = nullptr;
    *result = new Handle{create()};
  });
}

/// The enumerator with the number `value`, which is at most that of `last`.
template <class Enum>
Enum convertEnum(int value, Enum last, std::string_view parameterName) {
  if (value < 0 || value > static_cast<int>(last))
    failInvalid("{} is from 0 to {}, not {}", parameterName, static_cast<int>(last), value);
  return static_cast<Enum>(value);
}

Texture convertTexture(const texelrt_texture& texture);

}  // namespace texelrt::c_api
