#include "base/cache_directory.h"

#include <cstdlib>

namespace texelrt {

std::string resolveCacheDirectory(const std::optional<std::string>& requested) {
  if (requested) return *requested;
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return std::string(cache) + "/texelrt";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? std::string(home) + "/.cache/texelrt" : "";
}

}  // namespace texelrt
