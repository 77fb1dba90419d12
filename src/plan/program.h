#pragma once

#include <string>

#include "shader/interface.h"

namespace texelrt::plan {

/// A shader, exactly as the driver compiles it.
struct Program {
  shader::Interface interface;
  std::string source;
  std::string path{};  ///< Of the file that `source` was read from, if any.

  bool operator==(const Program&) const = default;
};

}  // namespace texelrt::plan
