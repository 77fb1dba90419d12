#include "target/alternative_profiles.h"

#include <algorithm>

namespace texelrt::target {

int getShaderScale(const GpuProfile& profile) {
  return std::max(profile.fragment.code.maxTileTexels, profile.fragment.quads.maxAccumulators);
}

std::vector<const GpuProfile*> listAlternativeProfiles(const GpuProfile& deviceProfile) {
  constexpr int kMaxScaleFactor = 2;
  const bool isKnown = !deviceProfile.renderers.empty();
  std::vector<const GpuProfile*> profiles;
  for (const GpuProfile& profile : getProfiles()) {
    if (profile.isSoftware != deviceProfile.isSoftware) continue;
    const bool isFarLarger =
        getShaderScale(profile) > kMaxScaleFactor * getShaderScale(deviceProfile) ||
        profile.fragment.code.maxUnrolledTerms > kMaxScaleFactor * deviceProfile.fragment.code.maxUnrolledTerms;
    if (!isKnown || !isFarLarger) profiles.push_back(&profile);
  }
  std::ranges::stable_sort(profiles, std::greater(), [&](const GpuProfile* profile) {
    return std::pair(isKnown && profile == &deviceProfile, getShaderScale(*profile));
  });
  return profiles;
}

}  // namespace texelrt::target
