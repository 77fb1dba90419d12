// The plug-in's entry points.
#include <algorithm>

#include "provider/provider.h"

namespace texelrt::ort {
namespace {

/// ONNX Runtime lists a provider once for each hardware device, but the option "adapter" selects the device here. So
/// there is one entry: for a GPU, which selection policies look for, or else for the CPU. ONNX Runtime finds no GPU in
/// a container without /sys/class/drm, where a driver may still open.
const OrtHardwareDevice* chooseHardwareDevice(std::span<const OrtHardwareDevice* const> devices) {
  for (const OrtHardwareDeviceType type : {OrtHardwareDeviceType_GPU, OrtHardwareDeviceType_CPU}) {
    const auto found = std::ranges::find(devices, type, Ort::GetApi().HardwareDevice_Type);
    if (found != devices.end()) return *found;
  }
  return nullptr;
}

struct Factory : OrtEpFactory {
  const char* runtimeVersion;
};

Factory makeFactory(const char* runtimeVersion) {
  Factory factory{{}, runtimeVersion};
  factory.ort_version_supported = kApiVersion;
  factory.GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
  factory.GetVendor = [](const OrtEpFactory*) noexcept { return "texelrt"; };
  factory.GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
  factory.GetVersion = [](const OrtEpFactory*) noexcept { return TEXELRT_VERSION; };
  factory.GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const* devices, size_t deviceCount,
                                   OrtEpDevice** entries, size_t maxEntryCount, size_t* entryCount) noexcept {
    const OrtHardwareDevice* device = chooseHardwareDevice({devices, deviceCount});
    *entryCount = device != nullptr && maxEntryCount > 0 ? 1 : 0;
    return *entryCount == 0 ? nullptr : Ort::GetEpApi().CreateEpDevice(self, device, nullptr, nullptr, entries);
  };
  factory.CreateEp = [](OrtEpFactory* self, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*, size_t,
                        const OrtSessionOptions* options, const OrtLogger* logger, OrtEp** provider) noexcept {
    return convertExceptions([&] {
      *provider = new Provider(readProviderOptions(*options), *logger, static_cast<Factory*>(self)->runtimeVersion);
    });
  };
  factory.ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept { delete static_cast<Provider*>(provider); };
  // Inputs and outputs are in host memory, so there is no allocator, transfer or stream.
  factory.CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                               OrtAllocator** allocator) noexcept -> OrtStatus* {
    *allocator = nullptr;
    return nullptr;
  };
  factory.ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
  factory.CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept -> OrtStatus* {
    *transfer = nullptr;
    return nullptr;
  };
  factory.IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  return factory;
}

}  // namespace
}  // namespace texelrt::ort

// NOLINTBEGIN(readability-identifier-naming): ONNX Runtime looks these names up.
extern "C" OrtStatus* CreateEpFactories(const char* /*registrationName*/, const OrtApiBase* apiBase,
                                        const OrtLogger* /*logger*/, OrtEpFactory** factories, size_t maxFactoryCount,
                                        size_t* factoryCount) noexcept {
  using namespace texelrt::ort;
  const OrtApi* api = apiBase->GetApi(kApiVersion);
  if (api == nullptr) return apiBase->GetApi(1)->CreateStatus(ORT_FAIL, "texelrt needs ONNX Runtime 1.23 or later");
  Ort::InitApi(api);
  *factoryCount = 0;
  return convertExceptions([&] {
    if (maxFactoryCount > 0) factories[(*factoryCount)++] = new Factory(makeFactory(apiBase->GetVersionString()));
  });
}

extern "C" OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) noexcept {
  delete static_cast<texelrt::ort::Factory*>(factory);
  return nullptr;
}
// NOLINTEND(readability-identifier-naming)
