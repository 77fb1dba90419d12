// Lists the EGL platforms that need no window system.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "backends/gl/egl.h"

namespace texelrt::gl {
namespace {

using Role = Platform::Role;

Platform makePlatform(const Egl& egl, std::string description, Role role, std::function<EGLDisplay()> display) {
  return {std::move(description), role,
          [&egl, display = std::move(display)](Version version) { return egl.openContext(display(), version); }};
}

std::vector<Platform> listDevicePlatforms(const Egl& egl) {
  if (!egl.hasExtension(EGL_NO_DISPLAY, "EGL_EXT_platform_device")) return {};
  const auto queryDevices = egl.findExtensionFunction<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT");
  const auto queryString = egl.findExtensionFunction<PFNEGLQUERYDEVICESTRINGEXTPROC>("eglQueryDeviceStringEXT");
  std::array<EGLDeviceEXT, 64> devices{};
  EGLint count = 0;
  if (queryDevices == nullptr || queryString == nullptr || !queryDevices(devices.size(), devices.data(), &count))
    return {};

  std::vector<Platform> platforms;
  for (int i = 0; i < count; ++i) {
    EGLDeviceEXT device = devices[i];
    const bool isSoftware = containsToken(queryString(device, EGL_EXTENSIONS), "EGL_MESA_device_software");
    platforms.push_back(
        makePlatform(egl, fmt::format("EGL, device {}", i), isSoftware ? Role::Software : Role::Gpu,
                     [&egl, device] { return egl.getPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device); }));
  }
  return platforms;
}

/// Cached for the lifetime of the process, like the EGL display that references it.
void* getGbmDevice(const std::string& node) {
  static auto& devices = *new std::map<std::string, void*>;
  void*& device = devices[node];
  if (device != nullptr) return device;
  const auto create = Library("libgbm.so.1").findSymbol<void* (*)(int)>("gbm_create_device");
  const int file = open(node.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) failDevice("cannot open {}; check that the user is in the group \"render\"", node);
  device = create(file);
  if (device == nullptr) {
    close(file);
    failDevice("gbm_create_device failed for {}", node);
  }
  return device;
}

void addGbmPlatforms(const Egl& egl, std::vector<Platform>& platforms) {
  if (!egl.hasExtension(EGL_NO_DISPLAY, "EGL_KHR_platform_gbm") &&
      !egl.hasExtension(EGL_NO_DISPLAY, "EGL_MESA_platform_gbm"))
    return;
  constexpr int kFirstRenderNode = 128;
  constexpr int kRenderNodes = 16;
  for (int i = 0; i < kRenderNodes; ++i) {
    const std::string node = fmt::format("/dev/dri/renderD{}", kFirstRenderNode + i);
    if (access(node.c_str(), F_OK) != 0) continue;
    platforms.push_back(makePlatform(egl, "EGL, GBM on " + node, Role::Any, [&egl, node] {
      return egl.getPlatformDisplay(EGL_PLATFORM_GBM_KHR, getGbmDevice(node));
    }));
  }
}

std::vector<std::string> listAngleDirectories() {
  std::vector<std::string> directories;
  if (const char* configuredDirectory = std::getenv("TEXELRT_ANGLE_DIR");
      configuredDirectory != nullptr && *configuredDirectory != '\0') {
    directories.emplace_back(configuredDirectory);
  }
  // The output of scripts/fetch_angle.sh, relative to an executable in the build directory.
  std::array<char, 4096> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) > 0) {
    const std::string program = path.data();
    directories.push_back(program.substr(0, program.rfind('/')) + "/../.deps/angle");
  }
  directories.emplace_back("/usr/lib/chromium");
  return directories;
}

Egl loadAngle() {
  std::string errors;
  for (const std::string& directory : listAngleDirectories()) {
    try {
      Egl egl(directory + "/libEGL.so");
      if (!egl.hasExtension(EGL_NO_DISPLAY, "EGL_ANGLE_platform_angle"))
        failDevice("{}/libEGL.so is not ANGLE's", directory);
      return egl;
    } catch (const Error& error) {
      errors += fmt::format("\n    {}", error.what());
    }
  }
  failDevice("ANGLE's libEGL.so was not found{}", errors);
}

}  // namespace

std::vector<Platform> listEglPlatforms() {
  static const Egl& egl = *new Egl("libEGL.so.1");
  std::vector<Platform> platforms = listDevicePlatforms(egl);
  if (egl.hasExtension(EGL_NO_DISPLAY, "EGL_MESA_platform_surfaceless")) {
    platforms.push_back(makePlatform(egl, "EGL, surfaceless", Role::Any,
                                     [] { return egl.getPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, nullptr); }));
  }
  addGbmPlatforms(egl, platforms);
  std::ranges::stable_partition(platforms, [](const Platform& platform) { return platform.role != Role::Software; });
  platforms.push_back(
      makePlatform(egl, "EGL, default display", Role::Fallback, [] { return egl.getDisplay(EGL_DEFAULT_DISPLAY); }));
  return platforms;
}

std::vector<Platform> listAnglePlatforms() {
  // From EGL_ANGLE_platform_angle and its companions, which the Khronos registry lacks.
  constexpr EGLenum kAnglePlatform = 0x3202;
  constexpr EGLint kRenderer = 0x3203;
  constexpr EGLint kVulkan = 0x3450;
  constexpr EGLint kDeviceType = 0x3209;
  constexpr EGLint kHardware = 0x320A;
  constexpr EGLint kSoftware = 0x3487;  // EGL_PLATFORM_ANGLE_DEVICE_TYPE_SWIFTSHADER_ANGLE
  constexpr EGLint kNativePlatform = 0x348F;

  static const Egl& egl = *new Egl(loadAngle());
  const auto makeVulkanDisplayGetter = [](EGLint device) {
    return [device] {
      return egl.getPlatformDisplay(
          kAnglePlatform, nullptr,
          {kRenderer, kVulkan, kDeviceType, device, kNativePlatform, EGL_PLATFORM_SURFACELESS_MESA, EGL_NONE});
    };
  };
  return {
      makePlatform(egl, "ANGLE, Vulkan", Role::Gpu, makeVulkanDisplayGetter(kHardware)),
      makePlatform(egl, "ANGLE, software", Role::Fallback, makeVulkanDisplayGetter(kSoftware)),
      makePlatform(egl, "ANGLE, default display", Role::Fallback, [] { return egl.getDisplay(EGL_DEFAULT_DISPLAY); })};
}

}  // namespace texelrt::gl
