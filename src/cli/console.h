// Results go to standard output; notes, errors and progress to standard error.
#pragma once

#include <fmt/core.h>

#include <chrono>

#include "cli/json.h"
#include "texelrt/device.h"

namespace texelrt::cli {

/// Control characters, which a model's names may hold, are written as escapes.
void printText(std::string_view line);

template <class... Args>
void printLine(fmt::format_string<Args...> format, Args&&... arguments) {
  printText(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

inline void printJson(const JsonObject& object) { printText(toJson(object)); }

void printNote(std::string_view text);

/// Shows a status line until the next output, if standard error is a terminal.
void showProgress(std::string_view text);
/// The same, but prints a note if standard error is not a terminal, for a command that is otherwise silent for long.
void logProgress(std::string_view text);

std::string formatBytes(int64_t bytes);
std::string describeDevice(const DeviceInfo& device);  ///< Such as "gl on RENDERER (software)".

/// Joins the first `maxCount` names, followed by the count of the remaining ones.
std::string formatNameList(const std::vector<std::string>& names, size_t maxCount = 3);

class Stopwatch {
 public:
  double getElapsedMilliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace texelrt::cli
