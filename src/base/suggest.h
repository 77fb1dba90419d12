#pragma once

#include <span>
#include <string>
#include <string_view>

namespace texelrt {

/// The end of a message about an unknown `name`: "did you mean 'x'?" if one is close, or else "expected 'x' or 'y'".
std::string suggestName(std::string_view name, std::span<const std::string> candidates);

}  // namespace texelrt
