#include "backends/compile_error.h"

#include <fmt/core.h>

#include <charconv>

namespace texelrt::device {

std::string formatCompileError(const std::string& path, std::string_view log) {
  // GLSL compilers write "0:12" or "0(12)", where 0 is the index of the source string.
  for (size_t offset = 0; offset < log.size(); ++offset) {
    for (const std::string_view prefix : {"0:", "0(", "wgsl:"}) {
      int line = 0;
      if (log.substr(offset).starts_with(prefix) &&
          (offset == 0 || log[offset - 1] == ' ' || log[offset - 1] == '\n') &&
          std::from_chars(log.begin() + offset + prefix.size(), log.end(), line).ec == std::errc{})
        return fmt::format("{}:{}: the shader does not compile:\n{}", path, line, log);
    }
  }
  return fmt::format("{}: the shader does not compile:\n{}", path, log);
}

}  // namespace texelrt::device
