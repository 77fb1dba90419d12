#pragma once

#include <string>

namespace texelrt::device {

/// "PATH:LINE: the shader does not compile", then the compiler's `log`. The line is that of the log's first message.
std::string formatCompileError(const std::string& path, std::string_view log);

}  // namespace texelrt::device
