// Queries the limits and features of the current context.
#pragma once

#include <string_view>

#include "backends/gl/api.h"
#include "target/capabilities.h"
#include "target/gpu_profile.h"

namespace texelrt::gl {

target::DeviceCapabilities queryCapabilities(const Api& gl, const target::GpuProfile& profile,
                                             const DeviceOptions& options);
DeviceInfo queryDeviceInfo(const Api& gl, const target::DeviceCapabilities& capabilities);

}  // namespace texelrt::gl
