#include "cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/fail.h"

namespace texelrt::cli {
namespace {

std::string escapeControlCharacters(std::string_view text) {
  std::string result;
  for (const unsigned char character : text) {
    if (character < ' ' && character != '\n' && character != '\t') {
      result += fmt::format("\\x{:02x}", character);
    } else {
      result += static_cast<char>(character);
    }
  }
  return result;
}

bool isErrorStreamTerminal() {
  static const bool kIsTerminal = isatty(STDERR_FILENO) != 0;
  return kIsTerminal;
}

}  // namespace

void showProgress(std::string_view text) {
  constexpr size_t kMaxColumnCount = 78;  // A carriage return cannot erase a line that has wrapped.
  if (isErrorStreamTerminal())
    std::fprintf(stderr, "\r\033[K%s", escapeControlCharacters(text).substr(0, kMaxColumnCount).c_str());
}

void logProgress(std::string_view text) { isErrorStreamTerminal() ? showProgress(text) : printNote(text); }

void printText(std::string_view line) {
  showProgress("");
  if (std::puts(escapeControlCharacters(line).c_str()) < 0 || std::fflush(stdout) != 0) {
    failInvalid("cannot write the results: {}", std::strerror(errno));
  }
}

void printNote(std::string_view text) {
  showProgress("");
  std::fprintf(stderr, "texelrt: %s\n", escapeControlCharacters(text).c_str());
}

std::string formatBytes(int64_t bytes) {
  if (bytes < 1'000) return fmt::format("{} B", bytes);
  const auto value = static_cast<double>(bytes);
  return bytes < 1'000'000 ? fmt::format("{:.1f} kB", value / 1e3) : fmt::format("{:.1f} MB", value / 1e6);
}

std::string describeDevice(const DeviceInfo& device) {
  const bool emulated = device.software && device.backend != Backend::Cpu;
  return fmt::format("{} on {}{}", toString(device.backend), device.renderer, emulated ? " (software)" : "");
}

std::string formatNameList(const std::vector<std::string>& names, size_t maxCount) {
  std::string text;
  for (size_t index = 0; index < std::min(maxCount, names.size()); ++index)
    text += (index > 0 ? ", " : "") + names[index];
  return names.size() > maxCount ? fmt::format("{} and {} more", text, names.size() - maxCount) : text;
}

}  // namespace texelrt::cli
