#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "base/suggest.h"
#include "target/gpu_profile.h"
#include "texelrt/session.h"

namespace texelrt {
namespace target {
namespace {

bool matchesRenderer(const GpuProfile& profile, std::string_view renderer) {
  return std::ranges::any_of(std::views::split(profile.renderers, '|'), [&](const auto& characters) {
    const std::string_view pattern(characters);
    return pattern.starts_with('^') ? renderer.starts_with(pattern.substr(1)) : renderer.contains(pattern);
  });
}

}  // namespace

const GpuProfile& matchProfile(std::string_view renderer, bool isSoftware) {
  for (const GpuProfile& profile : getProfiles()) {
    if (matchesRenderer(profile, renderer) && (profile.isSoftware || !isSoftware)) return profile;
  }
  return findProfile(isSoftware ? "software" : "generic");
}

const GpuProfile& findProfile(std::string_view name) {
  const auto found = std::ranges::find(getProfiles(), name, &GpuProfile::name);
  if (found != getProfiles().end()) return *found;
  failInvalid("there is no GPU profile '{}'; {}", name, suggestName(name, getProfileNames()));
}

}  // namespace target

std::vector<std::string> getProfileNames() {
  std::vector<std::string> names;
  for (const target::GpuProfile& profile : target::getProfiles()) names.emplace_back(profile.name);
  return names;
}

}  // namespace texelrt
