#include "cli/console.h"
#include "cli/settings.h"

namespace texelrt::cli {
namespace {

class DevicesCommand : public Command {
 public:
  std::vector<Option> options() override { return settings_.deviceOptions(); }

  ExitStatus run() override {
    ExitStatus status = ExitStatus::Success;
    for (const Backend backend : settings_.backends({std::begin(kBackends), std::end(kBackends)})) {
      const std::string name(toString(backend));
      try {
        print(Device(settings_.device(backend)).info());
      } catch (const Error& error) {
        if (settings_.json()) {
          printJson({{"backend", name}, {"available", false}, {"reason", error.what()}});
        } else {
          printLine("{}: unavailable: {}", name, error.what());
        }
        const bool askedFor = !settings_.backends({}).empty();
        if (askedFor) status = getExitStatus(error);
      }
    }
    return status;
  }

 private:
  void print(const DeviceInfo& info) const {
    const std::string name(toString(info.backend));
    // The cpu backend has no schedules, and so no profile.
    const std::string like = settings_.session().like;
    const std::string& profile = like.empty() || info.profile.empty() ? info.profile : like;
    if (settings_.json()) {
      JsonObject limits;
      for (const auto& [limit, value] : info.limits) limits.push_back({limit, value});
      printJson({{"backend", name},
                 {"available", true},
                 {"renderer", info.renderer},
                 {"version", info.version},
                 {"context", info.context},
                 {"software", info.software},
                 {"profile", profile.empty() ? Json() : Json(profile)},
                 {"limits", limits}});
      return;
    }
    printLine("{}: {} ({})", name, info.renderer, info.software ? "software" : "hardware");
    if (!info.version.empty()) printLine("  version: {}", info.version);
    if (!info.context.empty()) printLine("  context: {}", info.context);
    if (!profile.empty()) printLine("  profile: {}", profile);
    for (const auto& [limit, value] : info.limits) printLine("  {}: {}", limit, value);
  }

  Settings settings_;
};

const Registration kDevices(std::make_unique<DevicesCommand>(), "devices",
                            "List each backend's renderer, profile and limits, or why it is unavailable",
                            {"--json", "-b gl --limits es3-min"});

}  // namespace
}  // namespace texelrt::cli
