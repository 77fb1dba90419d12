#include "backends/webgpu/context.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/fail.h"

namespace texelrt::webgpu {
namespace {

/// wgpu-native reports an error on the thread whose call caused it, before that call returns.
thread_local std::optional<std::string> pendingError;

void onUncapturedError(const WGPUDevice* /*device*/, WGPUErrorType type, WGPUStringView message, void* /*unused*/,
                       void* /*unused*/) {
  if (!pendingError) pendingError = type == WGPUErrorType_OutOfMemory ? "out of device memory" : fromWgpu(message);
}

void onDeviceLost(const WGPUDevice* /*device*/, WGPUDeviceLostReason /*reason*/, WGPUStringView /*message*/,
                  void* isLost, void* /*unused*/) {
  *static_cast<std::atomic<bool>*>(isLost) = true;
}

/// VK_LAYER_MESA_device_select connects to Wayland, and prints errors when there is no desktop session.
void disableDeviceSelectLayer() {
  if (std::getenv("XDG_RUNTIME_DIR") == nullptr && std::getenv("MESA_VK_DEVICE_SELECT") == nullptr) {
    setenv("NODEVICE_SELECT", "1", 0);
  }
}

WGPUInstance createInstance() {
  disableDeviceSelectLayer();
  // Excludes wgpu's GL backend, which is slow and changes the calling thread's current context. Setting any flag
  // replaces the defaults: debugging, validation layers and validation of indirect calls.
  const WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                                  .backends = WGPUInstanceBackend_Primary,
                                  .flags = WGPUInstanceFlag_DiscardHalLabels};
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  WGPUInstance instance = getApi().CreateInstance(&descriptor);
  if (instance == nullptr) failDevice("wgpuCreateInstance failed");
  return instance;
}

/// One instance serves the process and is never released. Releasing it unloads the Vulkan drivers, which then leak
/// their global data at every reload.
WGPUInstance getInstance() {
  static WGPUInstance instance = createInstance();
  return instance;
}

struct Adapter {
  AdapterHandle handle;
  WGPUAdapterType type;
  DeviceInfo info;
};

std::string_view getBackendName(WGPUBackendType backend) {
  switch (backend) {
    case WGPUBackendType_Vulkan: return "Vulkan";
    case WGPUBackendType_Metal: return "Metal";
    case WGPUBackendType_D3D12: return "Direct3D 12";
    default: return "another API";
  }
}

std::vector<Adapter> listAdapters(WGPUInstance instance) {
  std::vector<WGPUAdapter> handles(getApi().InstanceEnumerateAdapters(instance, nullptr, nullptr));
  getApi().InstanceEnumerateAdapters(instance, nullptr, handles.data());
  std::vector<Adapter> adapters;
  for (WGPUAdapter handle : handles) {
    WGPUAdapterInfo info{};
    getApi().AdapterGetInfo(handle, &info);
    adapters.push_back({AdapterHandle(handle),
                        info.adapterType,
                        {.backend = Backend::WebGpu,
                         .renderer = std::string(fromWgpu(info.device)),
                         .version = fmt::format("{} {}", fromWgpu(info.vendor), fromWgpu(info.description)),
                         .context = fmt::format("wgpu-native on {}", getBackendName(info.backendType)),
                         .software = info.adapterType == WGPUAdapterType_CPU}});
    getApi().AdapterInfoFreeMembers(info);
  }
  return adapters;
}

Adapter chooseAdapter(std::vector<Adapter> adapters, const std::string& selector) {
  if (adapters.empty()) {
    failDevice(
        "no WebGPU adapter was found: install the GPU's Vulkan driver, or mesa-vulkan-drivers to run without a GPU");
  }
  std::ranges::stable_sort(adapters, {}, [](const Adapter& adapter) {
    return std::pair(adapter.info.software, adapter.type);  // Discrete GPUs have the lowest enum value.
  });
  const bool isIndex = !selector.empty() && selector.size() <= 2 &&
                       std::ranges::all_of(selector, [](unsigned char c) { return std::isdigit(c) != 0; });
  const auto equalsIgnoringCase = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  std::string adapterList;
  for (size_t i = 0; i < adapters.size(); ++i) {
    const std::string& name = adapters[i].info.renderer;
    if (selector.empty() ||
        (isIndex ? std::stoul(selector) == i : !std::ranges::search(name, selector, equalsIgnoringCase).empty())) {
      return std::move(adapters[i]);
    }
    adapterList += fmt::format("{}{}: {}", i > 0 ? "; " : "", i, name);
  }
  failDevice("no WebGPU adapter matches '{}'. Available adapters: {}", selector, adapterList);
}

WGPULimits chooseLimits(WGPUAdapter adapter, Limits limitSet) {
  WGPULimits limits{};
  getApi().AdapterGetLimits(adapter, &limits);
  if (limitSet == Limits::Native) return limits;
  // The default limits of the WebGPU specification.
  const auto capLimit = []<class T>(T& limit, std::type_identity_t<T> maximum) { limit = std::min(limit, maximum); };
  capLimit(limits.maxStorageBuffersPerShaderStage, 8);
  capLimit(limits.maxStorageBufferBindingSize, 1 << 27);
  capLimit(limits.maxComputeInvocationsPerWorkgroup, 256);
  capLimit(limits.maxComputeWorkgroupStorageSize, 16384);
  capLimit(limits.maxComputeWorkgroupsPerDimension, 65535);
  return limits;
}

target::DeviceCapabilities convertLimits(const WGPULimits& limits, bool software) {
  constexpr uint32_t kMaxBindings = 64;  // Drivers report up to a million, but compile a few hundred very slowly.
  const auto toInt = [](uint32_t limit) { return static_cast<int>(std::min<uint32_t>(limit, INT32_MAX)); };
  target::DeviceCapabilities capabilities;
  capabilities.stage = target::ShaderStage::Compute;
  capabilities.language = target::ShaderLanguage::Wgsl;
  capabilities.usesHostMemory = software;
  capabilities.maxInputs = toInt(std::min(limits.maxStorageBuffersPerShaderStage, kMaxBindings)) - 1;
  capabilities.uniformOffsetAlignment = limits.minUniformBufferOffsetAlignment;
  capabilities.maxThreads = toInt(std::min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX));
  capabilities.maxGroups = toInt(limits.maxComputeWorkgroupsPerDimension);
  capabilities.maxSharedBytes = limits.maxComputeWorkgroupStorageSize;
  capabilities.maxBufferBytes =
      static_cast<int64_t>(std::min(limits.maxStorageBufferBindingSize, limits.maxBufferSize) / 16 * 16);
  return capabilities;
}

}  // namespace

Context::Context(const DeviceOptions& options) {
  const Adapter adapter = chooseAdapter(listAdapters(getInstance()), options.adapter);
  const WGPULimits limits = chooseLimits(adapter.handle.get(), options.limits);
  info_ = adapter.info;
  capabilities_ = convertLimits(limits, info_.software);
  info_.limits = {{"maxInputs", capabilities_.maxInputs},
                  {"maxThreads", capabilities_.maxThreads},
                  {"maxGroups", capabilities_.maxGroups},
                  {"maxSharedBytes", capabilities_.maxSharedBytes},
                  {"maxBufferBytes", capabilities_.maxBufferBytes}};
  requestDevice(adapter.handle.get(), limits);
  queue_.reset(getApi().DeviceGetQueue(getDevice()));
}

void Context::requestDevice(WGPUAdapter adapter, const WGPULimits& limits) {
  const WGPUFeatureName timestampFeature = WGPUFeatureName_TimestampQuery;
  supportsTimestamps_ = getApi().AdapterHasFeature(adapter, timestampFeature) != 0;
  const WGPUDeviceDescriptor descriptor{.requiredFeatureCount = supportsTimestamps_ ? 1U : 0U,
                                        .requiredFeatures = &timestampFeature,
                                        .requiredLimits = &limits,
                                        .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous,
                                                                   .callback = onDeviceLost,
                                                                   .userdata1 = &isLost_},
                                        .uncapturedErrorCallbackInfo = {.callback = onUncapturedError}};
  const auto onDevice = [](WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message, void* handle,
                           void* /*unused*/) {
    static_cast<DeviceHandle*>(handle)->reset(device);
    if (status != WGPURequestDeviceStatus_Success) pendingError = fromWgpu(message);
  };
  getApi().AdapterRequestDevice(
      adapter, &descriptor, {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = onDevice, .userdata1 = &device_});
  checkErrors(fmt::format("open {}", info_.renderer));
}

void Context::checkErrors(std::string_view action) const {
  const std::optional<std::string> error = std::exchange(pendingError, std::nullopt);
  if (isLost_) failDevice("WebGPU could not {}: the device is lost; open a new one", action);
  if (error) failDevice("WebGPU could not {}: {}", action, *error);
}

BufferHandle Context::createBuffer(WGPUBufferUsage usage, uint64_t bytes, bool isMappedAtCreation) const {
  const WGPUBufferDescriptor descriptor{
      .usage = usage, .size = bytes, .mappedAtCreation = isMappedAtCreation ? 1U : 0U};
  BufferHandle buffer(getApi().DeviceCreateBuffer(getDevice(), &descriptor));
  checkErrors(fmt::format("allocate {} bytes", bytes));
  return buffer;
}

const std::byte* Context::getReadableRange(WGPUBuffer buffer, size_t bytes) {
  const void* data = nullptr;
  callGuarded("map a buffer", [&] { data = getApi().BufferGetConstMappedRange(buffer, 0, bytes); });
  return static_cast<const std::byte*>(data);
}

std::byte* Context::getWritableRange(WGPUBuffer buffer, size_t bytes) {
  void* data = nullptr;
  callGuarded("map a buffer", [&] { data = getApi().BufferGetMappedRange(buffer, 0, bytes); });
  return static_cast<std::byte*>(data);
}

void Context::submit(WGPUCommandBuffer commands) {
  callGuarded("submit work", [&] { getApi().QueueSubmit(getQueue(), 1, &commands); });
}

void Context::poll(bool waitsForIdle) {
  callGuarded("wait for the device", [&] { getApi().DevicePoll(getDevice(), waitsForIdle ? 1U : 0U, nullptr); });
}

void Context::callGuarded(std::string_view action, const std::function<void()>& call) {
  checkErrors(action);
  if (!callWithAbortGuard(call)) isLost_ = true;
  checkErrors(action);
}

}  // namespace texelrt::webgpu
