#include "backends/gl/context.h"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <optional>

#include "backends/gl/api.h"
#include "backends/gl/capabilities.h"
#include "base/fail.h"

namespace texelrt::gl {
namespace {

struct Provider {
  ContextKind kind;
  std::string_view name;
  std::vector<Platform> (*listPlatforms)();
  std::string_view installHint;
};

constexpr Provider kProviders[] = {
    {ContextKind::Egl, "EGL", listEglPlatforms,
     "For EGL, install the GPU's driver, or a software renderer (Debian and Ubuntu: libegl1, libegl-mesa0 and "
     "libgl1-mesa-dri)."},
    {ContextKind::Angle, "ANGLE", listAnglePlatforms,
     "For ANGLE, run scripts/fetch_angle.sh, or set TEXELRT_ANGLE_DIR to a directory with its libEGL.so and "
     "libGLESv2.so."},
    {ContextKind::Glfw, "GLFW", listGlfwPlatforms,
     "For GLFW, install libglfw3 and run with a display, or under xvfb-run."},
};

std::string toLowerCase(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

/// Only one or two digits are an index. Longer numbers, such as "4090", match renderer names.
std::optional<int> parseAdapterIndex(const std::string& adapter) {
  const bool isNumeric = adapter.find_first_not_of("0123456789") == std::string::npos;
  return isNumeric && !adapter.empty() && adapter.size() <= 2 ? std::optional(std::stoi(adapter)) : std::nullopt;
}

class ContextSearch {
 public:
  explicit ContextSearch(const DeviceOptions& options) : options_(options) {}

  std::unique_ptr<Context> searchProvider(const Provider& provider) {
    std::vector<Platform> platforms;
    try {
      platforms = provider.listPlatforms();
    } catch (const Error& error) {
      logAttempt(provider.name, error.what());
    }
    return options_.adapter.empty() ? openPreferringGpu(platforms) : openSelectedAdapter(platforms);
  }

  const std::string& getAttemptLog() const { return attemptLog_; }
  bool hasFoundAdapters() const { return !adapterList_.empty(); }
  const std::string& getAdapterList() const { return adapterList_; }

 private:
  void logAttempt(std::string_view description, std::string_view outcome) {
    attemptLog_ += fmt::format("\n  {}: {}", description, outcome);
  }

  /// Sets `renderer_` on success, and returns null on failure.
  std::unique_ptr<Context> open(const Platform& platform) {
    std::string lastError;
    std::unique_ptr<Context> fallbackContext;
    for (const Version version : listAcceptableVersions(options_)) {
      try {
        std::unique_ptr<Context> context = platform.open(version);
        context->description = platform.description;
        renderer_ = Api(context->getLoader()).queryString(GL_RENDERER);
        if (!version.isEs || !prefersDesktopApi()) return context;
        fallbackContext = std::move(context);
      } catch (const Error& error) {
        if (lastError != error.what()) logAttempt(platform.description, error.what());
        lastError = error.what();
      }
    }
    if (fallbackContext) fallbackContext->makeCurrent();
    return fallbackContext;
  }

  /// Quad lanes exchange values through fine derivatives, which OpenGL ES cannot request.
  bool prefersDesktopApi() const {
    return options_.backend == Backend::Gl && target::matchProfile(renderer_).workarounds.hasCoarseDerivatives;
  }

  std::unique_ptr<Context> openPreferringGpu(const std::vector<Platform>& platforms) {
    std::unique_ptr<Context> softwareContext;
    for (const Platform& platform : platforms) {
      if (softwareContext && (platform.role == Platform::Role::Software || platform.role == Platform::Role::Fallback))
        continue;
      std::unique_ptr<Context> context = open(platform);
      if (context && !target::matchProfile(renderer_).isSoftware) return context;
      if (!softwareContext) softwareContext = std::move(context);
    }
    if (softwareContext) softwareContext->makeCurrent();
    return softwareContext;
  }

  std::unique_ptr<Context> openSelectedAdapter(std::vector<Platform> platforms) {
    // Platforms that are not enumerated would list the same adapters again.
    const auto isEnumerated = [](const Platform& platform) { return platform.role <= Platform::Role::Software; };
    std::ranges::stable_partition(platforms, isEnumerated);
    const std::optional<int> selectedIndex = parseAdapterIndex(options_.adapter);
    int adapterIndex = 0;
    for (const Platform& platform : platforms) {
      if (adapterIndex > 0 && !isEnumerated(platform)) break;
      std::unique_ptr<Context> context = open(platform);
      if (!context) continue;
      if (selectedIndex ? *selectedIndex == adapterIndex
                        : toLowerCase(renderer_).contains(toLowerCase(options_.adapter))) {
        return context;
      }
      adapterList_ += fmt::format("\n  {}: {}", adapterIndex++, renderer_);
    }
    return nullptr;
  }

  const DeviceOptions& options_;
  std::string renderer_;
  std::string attemptLog_;
  std::string adapterList_;
};

}  // namespace

std::vector<Version> listAcceptableVersions(const DeviceOptions& options) {
  const bool isCompute = options.backend == Backend::GlCompute;
  std::vector<Version> versions;
  if (options.api != GlApi::Desktop) versions.push_back({true, 3, isCompute ? 1 : 0});
  if (options.api != GlApi::Es) versions.push_back({false, isCompute ? 4 : 3, 3});
  return versions;
}

std::unique_ptr<Context> openContext(const DeviceOptions& options) {
  static std::mutex mutex;  // Driver initialization is not always thread-safe.
  const std::lock_guard lock(mutex);

  ContextSearch search(options);
  std::string installHints;
  for (const Provider& provider : kProviders) {
    if (options.context != ContextKind::Auto && options.context != provider.kind) continue;
    if (std::unique_ptr<Context> context = search.searchProvider(provider)) return context;
    if (search.hasFoundAdapters())
      failDevice("no adapter matches \"{}\". Available adapters:{}", options.adapter, search.getAdapterList());
    installHints += fmt::format("\n{}", provider.installHint);
  }
  failDevice("no OpenGL context could be opened. Tried:{}{}", search.getAttemptLog(), installHints);
}

}  // namespace texelrt::gl
