#pragma once

#include <stdexcept>
#include <string>

namespace texelrt {
#pragma GCC visibility push(default)

enum class ErrorKind {
  Invalid,      ///< A damaged model or file, a bad input or a bad option. The session stays usable.
  Unsupported,  ///< A valid model that this library, or this device, cannot run.
  Device,       ///< The device is missing, out of memory or lost.
  Cancelled,    ///< The caller cancelled the work. The session stays usable.
};

/// The one exception type that the library throws.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

#pragma GCC visibility pop
}  // namespace texelrt
