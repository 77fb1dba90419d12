#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace texelrt {
namespace device {
class Device;
}
#pragma GCC visibility push(default)

enum class Backend {
  Gl,         ///< OpenGL ES 3.0 fragment shaders.
  WebGpu,     ///< WGSL compute shaders.
  GlCompute,  ///< OpenGL ES 3.1 compute shaders.
  Cpu,        ///< The host reference.
  /// The fastest backend that opens, hardware before software; Gl in an adopted context. DeviceInfo names the choice.
  Auto,
};
/// Every backend but Auto.
inline constexpr Backend kBackends[] = {Backend::Gl, Backend::WebGpu, Backend::GlCompute, Backend::Cpu};

std::string_view toString(Backend backend);   ///< "gl", "webgpu", "gl-compute", "cpu" or "auto".
Backend parseBackend(std::string_view name);  ///< The reverse; throws for any other name.

enum class ContextKind { Auto, Egl, Angle, Glfw };
enum class GlApi { Auto, Es, Desktop };
enum class Limits { Native, Es3Minimum };

struct DeviceOptions {
  Backend backend = Backend::Gl;
  ContextKind context = ContextKind::Auto;
  GlApi api = GlApi::Auto;
  Limits limits = Limits::Native;
  /// One of several devices, by its position or a part of its name. Empty prefers a GPU to a software renderer.
  std::string adapter{};
  /// Where compiled programs are kept. Absent is a directory under XDG_CACHE_HOME; empty keeps none.
  std::optional<std::string> cacheDir{};
};

struct DeviceInfo {
  Backend backend = Backend::Cpu;
  std::string renderer;
  std::string version;
  std::string context;  ///< How it was opened, such as "EGL, surfaceless".
  bool software = true;
  std::vector<std::pair<std::string, int64_t>> limits;
  std::string profile{};   ///< The name of the GPU profile that schedules follow by default.
  std::string cacheDir{};  ///< DeviceOptions::cacheDir, with its default resolved. Empty if there is none.
};

/// Running totals since the device was opened.
struct DeviceCounters {
  int64_t plansCompiled = 0;  ///< One for each segment of a run that no earlier plan serves.
  int64_t programsCompiled = 0;
  int64_t allocations = 0;
  int64_t liveBytes = 0;
  int64_t peakBytes = 0;
  int64_t uploadedBytes = 0;
  int64_t downloadedBytes = 0;
  int64_t passesRun = 0;
};

/// An open device. Copies share it. Any thread may use it; calls on one device take turns.
class Device {
 public:
  explicit Device(const DeviceOptions& options = {});
  explicit Device(Backend backend) : Device(DeviceOptions{.backend = backend}) {}

  /// Runs in the GL context that is current on this thread, whose functions `getProcAddress` finds. That context
  /// must be current in every later call, destructors included. Its state is left as it was found.
  using ProcLoader = void (*(*)(const char* name))();
  static Device adoptCurrentContext(ProcLoader getProcAddress, const DeviceOptions& options = {});

  const DeviceInfo& info() const;
  DeviceCounters counters() const;

  explicit Device(std::shared_ptr<device::Device> driver) : driver_(std::move(driver)) {}
  const std::shared_ptr<device::Device>& driver() const { return driver_; }  ///< For the library's own use.

 private:
  std::shared_ptr<device::Device> driver_;
};

#pragma GCC visibility pop
}  // namespace texelrt
