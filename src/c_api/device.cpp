#include "c_api/handles.h"
#include "texelrt/choices.h"

using namespace texelrt;
using namespace texelrt::c_api;

namespace {

DeviceOptions convertDeviceOptions(const texelrt_device_options* options) {
  DeviceOptions result;
  if (options == nullptr) return result;
  if (options->backend != nullptr) result.backend = parseBackend(options->backend);
  if (options->adapter != nullptr) result.adapter = options->adapter;
  if (options->context != nullptr) result.context = parseChoice<ContextKind>(options->context);
  if (options->api != nullptr) result.api = parseChoice<GlApi>(options->api);
  if (options->limits != nullptr) result.limits = parseChoice<Limits>(options->limits);
  if (options->cache_dir != nullptr) result.cacheDir = options->cache_dir;
  return result;
}

}  // namespace

texelrt_status texelrt_device_open(const texelrt_device_options* options, texelrt_device** device) {
  return createHandle(device, [&] { return Device(convertDeviceOptions(options)); });
}

texelrt_status texelrt_device_adopt_current_context(texelrt_proc_loader loader, const texelrt_device_options* options,
                                                    texelrt_device** device) {
  return createHandle(device, [&] {
    return Device::adoptCurrentContext(dereference(loader, "loader"), convertDeviceOptions(options));
  });
}

texelrt_status texelrt_device_get_info(const texelrt_device* device, texelrt_device_info* info) {
  return convertExceptions([&] {
    const DeviceInfo& source = dereference(device, "device").device.info();
    dereference(info, "info") = {toString(source.backend).data(), source.renderer.c_str(), source.version.c_str(),
                                 source.profile.c_str(), source.software};
  });
}

void texelrt_device_release(texelrt_device* device) { delete device; }
