// Parses the arguments, runs the subcommand and maps its errors to an exit status.
#include <CLI/CLI.hpp>
#include <csignal>
#include <map>

#include "base/suggest.h"
#include "cli/command.h"
#include "cli/console.h"

namespace texelrt::cli {
namespace {

std::map<std::string, const Registration*>& getRegistry() {
  static std::map<std::string, const Registration*> commands;
  return commands;
}

template <class T>
CLI::Option* addValue(CLI::App& app, const Option& option, T* target) {
  return app.add_option(option.names, *target, option.help);
}

CLI::Option* addValue(CLI::App& app, const Option& option, bool* target) {
  return app.add_flag(option.names, *target, option.help);
}

template <class Number>
CLI::Option* addValue(CLI::App& app, const Option& option, std::optional<Number>* target) {
  const auto store = [target, names = option.names](const Number& value) {
    if (!(value >= 0)) throw CLI::ValidationError(names, fmt::format("must be zero or more, not {}", value));
    *target = value;
  };
  return app.add_option_function<Number>(option.names, store, option.help);
}

void addOption(CLI::App& app, const Option& option) {
  CLI::Option* added = std::visit([&](auto* target) { return addValue(app, option, target); }, option.target);
  added->group(option.group)->option_text(option.valueName.empty() ? " " : option.valueName);
  if (!option.names.starts_with('-')) {
    added->required();
  } else if (!option.valueName.ends_with("...")) {
    added->allow_extra_args(false);
  }
  if (option.choices.empty()) return;
  added->description(option.help + ": " + CLI::detail::join(option.choices, ", "));
  added->check([choices = option.choices](const std::string& value) {
    const bool known = std::ranges::find(choices, value) != choices.end();
    return known ? std::string() : "unknown value '" + value + "'; " + suggestName(value, choices);
  });
}

void addCommands(CLI::App& app) {
  for (const auto& [name, entry] : getRegistry()) {
    CLI::App* parser = app.add_subcommand(name, entry->summary)->group("Commands");
    for (const Option& option : entry->command->options()) addOption(*parser, option);
    std::string footer = "Examples:";
    for (const std::string& example : entry->examples) footer += "\n  texelrt " + name + " " + example;
    parser->footer(footer);
  }
}

void requireKnownCommand(const std::string& word) {
  if (word.starts_with('-') || getRegistry().contains(word)) return;
  std::vector<std::string> names;
  for (const auto& [name, entry] : getRegistry()) names.push_back(name);
  throw Error(ErrorKind::Invalid, "unknown command '" + word + "'; " + suggestName(word, names));
}

ExitStatus dispatch(int count, char** arguments) {
  CLI::App app("Runs ONNX models on OpenGL ES 3.0 fragment shaders and on WebGPU.", "texelrt");
  app.set_version_flag("--version", "texelrt " TEXELRT_VERSION);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.require_subcommand(1);
  addCommands(app);
  app.footer(
      "Examples:\n"
      "  texelrt check model.onnx\n"
      "  texelrt run model.onnx -i input.png -o result.png\n"
      "  texelrt bench --help\n\n"
      "Exit status: 0 done; 1 results differ; 2 bad usage, bad input or unsupported model; 3 the device failed.");
  if (count < 2) {
    std::fputs(app.help().c_str(), stderr);
    return ExitStatus::BadInput;
  }
  requireKnownCommand(arguments[1]);
  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& helpOrVersion) {
    app.exit(helpOrVersion);
    return ExitStatus::Success;
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::Invalid, std::string(error.what()) + " (see --help)");
  }
  return getRegistry().at(app.get_subcommands().front()->get_name())->command->run();
}

}  // namespace

Registration::Registration(std::unique_ptr<Command> command, std::string name, std::string summary,
                           std::vector<std::string> examples)
    : command(std::move(command)), name(std::move(name)), summary(std::move(summary)), examples(std::move(examples)) {
  getRegistry().emplace(this->name, this);
}

}  // namespace texelrt::cli

int main(int count, char** arguments) {
  using namespace texelrt;
  std::signal(SIGXFSZ, SIG_IGN);  // A write past the file size limit then fails, and its temporary file is removed.
  try {
    return static_cast<int>(cli::dispatch(count, arguments));
  } catch (const Error& error) {
    cli::printNote(error.what());
    return static_cast<int>(cli::getExitStatus(error));
  } catch (const std::bad_alloc&) {
    cli::printNote("out of host memory");
    return static_cast<int>(cli::ExitStatus::DeviceFailed);
  } catch (const std::exception& error) {
    cli::printNote(error.what());
    return static_cast<int>(cli::ExitStatus::BadInput);
  }
}
