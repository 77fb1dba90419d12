// Replaces the backend in a build without wgpu-native.
#ifndef TEXELRT_WGPU_LIBRARY

#include "backends/webgpu/open.h"
#include "base/fail.h"

namespace texelrt::webgpu {

std::shared_ptr<device::Device> openDevice(const DeviceOptions& /*options*/) {
  failDevice("this build has no webgpu backend: run scripts/fetch_webgpu.sh, then configure and build again");
}

}  // namespace texelrt::webgpu

#endif
