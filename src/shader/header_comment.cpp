#include "shader/header_comment.h"

#include <fmt/core.h>

#include <algorithm>

namespace texelrt::shader {
namespace {

std::string sanitizeName(std::string name) {
  constexpr size_t kMaxLength = 100;
  name.resize(std::min(name.size(), kMaxLength));
  const auto isUnsafe = [](char c) {
    return !((c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
             std::string_view(" _./:-+,()[]").contains(c));
  };
  std::ranges::replace_if(name, isUnsafe, '_');
  return name;
}

}  // namespace

std::string addHeaderComment(std::string source, std::string_view title, std::span<const std::string> nodeNames) {
  std::string comment = fmt::format("// {}\n", title);
  for (const std::string& name : nodeNames) comment += fmt::format("// node {}\n", sanitizeName(name));
  if (!source.starts_with("#version")) return comment + '\n' + source;
  return source.insert(source.find('\n') + 1, '\n' + comment);
}

}  // namespace texelrt::shader
