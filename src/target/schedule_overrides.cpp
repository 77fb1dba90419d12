#include "target/schedule_overrides.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <ranges>

#include "base/fail.h"
#include "base/suggest.h"

namespace texelrt::target {
namespace {

struct Setting {
  std::string_view name;
  std::optional<int> ScheduleOverrides::* member;
  int minValue;
  int maxValue;
  bool isPowerOfTwo = false;
};

constexpr Setting kSettings[] = {
    {"targets", &ScheduleOverrides::targets, 1, kMaxTileTexels},
    {"columns", &ScheduleOverrides::columns, 1, kMaxTileTexels, true},
    {"tileHeight", &ScheduleOverrides::tileHeight, 1, kMaxTileTexels},
    {"tileWidth", &ScheduleOverrides::tileWidth, 1, kMaxTileTexels},
    {"unroll", &ScheduleOverrides::unroll, 1, 16},
    {"slices", &ScheduleOverrides::slices, 1, 256, true},
    {"uniformWeights", &ScheduleOverrides::uniformWeights, 0, 1},
    {"sampleTextures", &ScheduleOverrides::sampleTextures, 0, 1},
    {"textureWidth", &ScheduleOverrides::textureWidth, 4, 2048},
    {"threads", &ScheduleOverrides::threads, 32, 1024, true},
    {"tiledTranspose", &ScheduleOverrides::tiledTranspose, 0, 1},
    {"winograd", &ScheduleOverrides::winograd, 0, 1},
    {"quadPositions", &ScheduleOverrides::quadPositions, 0, 1 << 30},
    {"quadSlices", &ScheduleOverrides::quadSlices, 1, 4, true},
    {"stack", &ScheduleOverrides::atlas, 0, 1},
    {"namedShaders", &ScheduleOverrides::namedShaders, 0, 1},
};

const Setting& findSetting(std::string_view name) {
  const Setting* setting = std::ranges::find(kSettings, name, &Setting::name);
  if (setting != std::end(kSettings)) return *setting;
  std::vector<std::string> names;
  for (const Setting& known : kSettings) names.emplace_back(known.name);
  failInvalid("there is no tuning setting '{}'; {}", name, suggestName(name, names));
}

}  // namespace

ScheduleOverrides parseOverrides(std::string_view text) {
  ScheduleOverrides overrides;
  for (const auto characters : std::views::split(text, ',')) {
    const std::string_view item(characters);
    if (item.empty()) continue;
    const Setting& setting = findSetting(item.substr(0, item.find('=')));
    const std::string_view digits = item.substr(std::min(setting.name.size() + 1, item.size()));
    int value = -1;
    const char* end = std::from_chars(digits.begin(), digits.end(), value).ptr;
    if (end != digits.end() || value < setting.minValue || value > setting.maxValue ||
        (setting.isPowerOfTwo && !std::has_single_bit(static_cast<unsigned>(value)))) {
      failInvalid("tuning setting '{}' takes {} from {} to {}, not '{}'", setting.name,
                  setting.isPowerOfTwo ? "a power of two" : "an integer", setting.minValue, setting.maxValue, digits);
    }
    overrides.*setting.member = value;
  }
  return overrides;
}

}  // namespace texelrt::target
