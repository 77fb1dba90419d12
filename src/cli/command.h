// The subcommand interface. Each subcommand has its own file, with a static Registration at the end.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "texelrt/error.h"

namespace texelrt::cli {

enum class ExitStatus { Success = 0, Mismatch = 1, BadInput = 2, DeviceFailed = 3 };

inline ExitStatus getExitStatus(const Error& error) {
  return error.kind() == ErrorKind::Device ? ExitStatus::DeviceFailed : ExitStatus::BadInput;
}

/// A flag, an option or, if `names` has no leading dash, a required positional argument.
struct Option {
  std::string names;  ///< Such as "-o,--output" or "MODEL".
  std::variant<bool*, std::string*, std::vector<std::string>*, std::optional<int64_t>*, std::optional<double>*> target;
  std::string help;
  /// A list option takes several values at once if this ends in "...", and otherwise repeats.
  std::string valueName{};
  std::vector<std::string> choices{};
  std::string group = "Options";
};

/// Concatenates two option lists.
inline std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Command {
 public:
  virtual ~Command() = default;
  virtual std::vector<Option> options() = 0;  ///< Their targets point to members of the command.
  virtual ExitStatus run() = 0;
};

struct Registration {
  /// Each of `examples` is the argument list after "texelrt NAME".
  Registration(std::unique_ptr<Command> command, std::string name, std::string summary,
               std::vector<std::string> examples);

  std::unique_ptr<Command> command;
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
};

}  // namespace texelrt::cli
