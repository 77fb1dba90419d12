// The public Device. This is the only file that refers to every backend.
#include <array>

#include "backends/fork_guard.h"
#include "backends/gl/open.h"
#include "backends/process_exit.h"
#include "backends/webgpu/open.h"
#include "base/cache_directory.h"
#include "base/fail.h"
#include "base/suggest.h"

namespace texelrt {
namespace {

constexpr std::array<std::string_view, 5> kBackendNames = {"gl", "webgpu", "gl-compute", "cpu", "auto"};

/// The `cpu` backend. Its plans have only host steps, so none of these functions is called.
class HostDevice final : public device::Device {
 public:
  HostDevice() { info_ = {.backend = Backend::Cpu, .renderer = "host interpreter", .context = "none"}; }

  std::shared_ptr<device::Program> compile(const plan::Program&) override { failNoShaders(); }
  std::shared_ptr<device::Storage> allocate(const texture::StorageSpec&) override { failNoShaders(); }
  void upload(device::Storage&, device::Region, std::span<const std::byte>) override { failNoShaders(); }
  void download(device::Storage&, device::Region, std::span<std::byte>) override { failNoShaders(); }
  std::unique_ptr<device::PreparedPass> prepare(const device::Pass&) override { failNoShaders(); }
  void run(std::span<device::PreparedPass* const>, std::span<double>) override { failNoShaders(); }

 private:
  [[noreturn]] static void failNoShaders() { failDevice("the cpu backend runs no shaders"); }
};

void guardAgainstFork(Backend backend) {
  device::checkNotDisabledByFork(backend);
  device::watchForFork();
}

std::shared_ptr<device::Device> openBackend(const DeviceOptions& options) {
  if (options.backend == Backend::Cpu) return std::make_shared<HostDevice>();
  guardAgainstFork(options.backend);
  return options.backend == Backend::WebGpu ? webgpu::openDevice(options) : gl::openDevice(options);
}

std::shared_ptr<device::Device> openFastestBackend(DeviceOptions options) {
  const bool requiresGl = options.context != ContextKind::Auto || options.api != GlApi::Auto;
  std::shared_ptr<device::Device> softwareDevice;
  std::string failures;
  // In order of speed on a GPU. On a software renderer, fragment shaders are the fastest.
  for (const Backend backend : {Backend::WebGpu, Backend::GlCompute, Backend::Gl}) {
    if (backend == Backend::WebGpu && requiresGl) continue;
    options.backend = backend;
    try {
      std::shared_ptr<device::Device> opened = openBackend(options);
      if (!opened->info().software) return opened;
      if (!softwareDevice || backend == Backend::Gl) softwareDevice = std::move(opened);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Invalid) throw;
      failures += fmt::format("\n{}: {}", toString(backend), error.what());
    }
  }
  if (softwareDevice) return softwareDevice;
  // The cpu backend would ignore these options.
  if (requiresGl || !options.adapter.empty())
    failDevice("no backend opens with the given adapter, context and api:{}", failures);
  return std::make_shared<HostDevice>();
}

std::shared_ptr<device::Device> guardAgainstExit(std::shared_ptr<device::Device> driver) {
  device::watchForProcessExit(driver->info().backend);
  device::Device* opened = driver.get();
  return {opened, [driver = std::move(driver)](device::Device*) mutable {
            if (device::mustAbandonObjects(driver->info().backend)) device::abandon(driver);
            driver.reset();
          }};
}

}  // namespace

std::string_view toString(Backend backend) { return kBackendNames.at(static_cast<size_t>(backend)); }

Backend parseBackend(std::string_view name) {
  if (const auto* found = std::ranges::find(kBackendNames, name); found != kBackendNames.end())
    return static_cast<Backend>(found - kBackendNames.begin());
  failInvalid("there is no backend '{}'; {}", name,
              suggestName(name, std::vector<std::string>(kBackendNames.begin(), kBackendNames.end())));
}

Device::Device(const DeviceOptions& options)
    : driver_(guardAgainstExit(options.backend == Backend::Auto ? openFastestBackend(options) : openBackend(options))) {
  driver_->setCacheDirectory(resolveCacheDirectory(options.cacheDir));
}

Device Device::adoptCurrentContext(ProcLoader getProcAddress, const DeviceOptions& options) {
  DeviceOptions resolved = options;
  if (options.backend == Backend::Auto) resolved.backend = Backend::Gl;  // Only it can bind textures.
  guardAgainstFork(resolved.backend);
  Device device(guardAgainstExit(gl::adoptDevice(getProcAddress, resolved)));
  device.driver_->setCacheDirectory(resolveCacheDirectory(options.cacheDir));
  return device;
}

const DeviceInfo& Device::info() const { return driver_->info(); }

DeviceCounters Device::counters() const {
  const device::DeviceLock lock(*driver_);
  return driver_->counters();
}

}  // namespace texelrt
