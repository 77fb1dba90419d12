#include "cli/side.h"

#include <filesystem>
#include <ranges>

#include "base/error_context.h"
#include "base/fail.h"
#include "base/suggest.h"
#include "manifest/directory.h"

namespace texelrt::cli {
namespace {

void applySideOption(std::string_view text, Settings& settings) {
  const size_t equals = text.find('=');
  const std::string name(text.substr(0, equals));
  const std::string value(equals == std::string_view::npos ? "" : text.substr(equals + 1));
  std::vector<std::string> names;
  for (const Option& option : settings.options()) {
    if (!option.names.starts_with("--") || option.names == "--json") continue;
    if (names.emplace_back(option.names.substr(2)) != name) continue;
    if (bool* const* flag = std::get_if<bool*>(&option.target)) {
      if (equals != std::string_view::npos) failInvalid("the option '{}' takes no value", name);
      **flag = true;
      return;
    }
    if (value.empty()) failInvalid("the option '{0}' needs a value: {0}={1}", name, option.valueName);
    if (!option.choices.empty() && !std::ranges::contains(option.choices, value))
      failInvalid("unknown value '{}' of '{}'; {}", value, name, suggestName(value, option.choices));
    // A comma ends an option, so each override has a "tuning=" of its own.
    std::string& target = *std::get<std::string*>(option.target);
    target = name == "tuning" && !target.empty() ? target + "," + value : value;
    return;
  }
  failInvalid("unknown option '{}'; {}", name, suggestName(name, names));
}

}  // namespace

Side openSide(const std::string& specification, Settings settings) {
  return withErrorContext("--side " + specification, [&]() -> Side {
    const size_t comma = manifest::isExportDirectory(specification) ? std::string::npos : specification.find(',');
    const std::string head = specification.substr(0, comma);
    if (comma != std::string::npos) {
      for (const auto option : std::views::split(std::string_view(specification).substr(comma + 1), ','))
        applySideOption(std::string_view(option), settings);
    }
    // A directory that is named like a backend is written "./gl".
    const bool isBackend = std::ranges::contains(kBackends, head, [](Backend backend) { return toString(backend); });
    std::error_code ignored;
    if (isBackend || (!head.contains('/') && !std::filesystem::exists(head, ignored)))
      return {Device(settings.device(parseBackend(head))), settings.session(), specification};
    if (!manifest::isExportDirectory(head))
      failInvalid("'{}' is not an export: it has no {}", head, manifest::kManifestFile);
    const Model exported = Model::load(head);
    return {Device(settings.device(getExportInfo(exported)->backend)), settings.session(), specification, exported};
  });
}

}  // namespace texelrt::cli
