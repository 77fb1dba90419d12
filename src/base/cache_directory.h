#pragma once

#include <optional>
#include <string>

namespace texelrt {

/// `requested` is DeviceOptions::cacheDir. The result is empty if nothing is to be cached.
std::string resolveCacheDirectory(const std::optional<std::string>& requested);

}  // namespace texelrt
