// Throwing the library's error with a formatted message.
#pragma once

#include <fmt/core.h>

#include "texelrt/error.h"

namespace texelrt {

[[noreturn]] void throwError(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
[[noreturn]] void failInvalid(fmt::format_string<Args...> format, Args&&... arguments) {
  throwError(ErrorKind::Invalid, format, fmt::make_format_args(arguments...));
}

template <class... Args>
[[noreturn]] void failUnsupported(fmt::format_string<Args...> format, Args&&... arguments) {
  throwError(ErrorKind::Unsupported, format, fmt::make_format_args(arguments...));
}

template <class... Args>
[[noreturn]] void failDevice(fmt::format_string<Args...> format, Args&&... arguments) {
  throwError(ErrorKind::Device, format, fmt::make_format_args(arguments...));
}

}  // namespace texelrt
