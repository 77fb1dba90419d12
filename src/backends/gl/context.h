// Creates offscreen OpenGL contexts.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "texelrt/device.h"

namespace texelrt::gl {

/// Current on the creating thread, and used and destroyed only on that thread.
class Context {
 public:
  virtual ~Context() = default;
  virtual void makeCurrent() = 0;
  virtual Device::ProcLoader getLoader() const = 0;

  std::string description;  ///< Such as "EGL, surfaceless".
};

/// The minimum API version to request.
struct Version {
  bool isEs = true;
  int major = 3;
  int minor = 0;
};
std::vector<Version> listAcceptableVersions(const DeviceOptions& options);

/// One source of contexts: an EGL display, or GLFW.
struct Platform {
  enum class Role : uint8_t {
    Gpu,       ///< An enumerated adapter.
    Software,  ///< An enumerated software renderer.
    Any,       ///< The driver selects the adapter.
    Fallback,  ///< Like Any, but tried only if no other platform opens.
  };
  std::string description;
  Role role = Role::Any;
  std::function<std::unique_ptr<Context>(Version)> open;  ///< Throws on failure.
};

// Each throws if its library is missing.
std::vector<Platform> listEglPlatforms();
std::vector<Platform> listAnglePlatforms();
std::vector<Platform> listGlfwPlatforms();

/// Opens a context that satisfies `options`, preferring a GPU. On failure, the error lists each attempt and what to
/// install.
std::unique_ptr<Context> openContext(const DeviceOptions& options);

}  // namespace texelrt::gl
