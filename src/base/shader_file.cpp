#include "base/shader_file.h"

#include <fmt/core.h>

#include <cctype>

namespace texelrt {

std::string makeShaderFileName(size_t index, std::string_view kind, std::span<const std::string> nodeNames,
                               Backend backend) {
  constexpr size_t kMaxLength = 100;
  std::string words(kind);
  for (const std::string& node : nodeNames) words += " " + node;
  std::string name = fmt::format("{:03}_", index);
  for (const unsigned char character : words.substr(0, kMaxLength)) {
    if (character < 0x80 && std::isalnum(character) != 0) {
      name += static_cast<char>(character);
    } else if (name.back() != '_') {
      name += '_';
    }
  }
  return name.append(getShaderExtension(backend));
}

}  // namespace texelrt
