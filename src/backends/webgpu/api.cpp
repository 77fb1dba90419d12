#include "backends/webgpu/api.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "base/fail.h"

namespace texelrt::webgpu {
namespace {

/// Loads from TEXELRT_WGPU_DIR if it is set, and otherwise from this library's run path or the system's search path.
void* openLibrary() {
  const char* directory = std::getenv("TEXELRT_WGPU_DIR");
  const bool isConfigured = directory != nullptr && *directory != '\0';
  const std::string path =
      isConfigured ? fmt::format("{}/lib/{}", directory, TEXELRT_WGPU_LIBRARY) : TEXELRT_WGPU_LIBRARY;
  if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  failDevice(
      "wgpu-native is missing ({}): run scripts/fetch_webgpu.sh, or set TEXELRT_WGPU_DIR to a directory that has "
      "version 27 in its lib/",
      dlerror());
}

void* findFunction(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr)
    failDevice("the loaded wgpu-native has no symbol {}: scripts/fetch_webgpu.sh fetches version 27", name);
  return function;
}

Api loadApi() {
  void* library = openLibrary();
  // Struct layouts change between major versions. Distribution builds report version 0 and cannot be checked.
  const uint32_t majorVersion =
      reinterpret_cast<decltype(&wgpuGetVersion)>(findFunction(library, "wgpuGetVersion"))() >> 24;
  if (majorVersion != 0 && majorVersion != 27)
    failDevice("wgpu-native is version {}: scripts/fetch_webgpu.sh fetches 27", majorVersion);

  Api api;
#define TEXELRT_FIND(name) api.name = reinterpret_cast<decltype(api.name)>(findFunction(library, "wgpu" #name));
  TEXELRT_WGPU_FUNCTIONS(TEXELRT_FIND)
#undef TEXELRT_FIND
  return api;
}

}  // namespace

const Api& getApi() {
  static Api api = loadApi();  // Not const, so that a test may replace a function.
  return api;
}

}  // namespace texelrt::webgpu
