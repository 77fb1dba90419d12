#pragma once

#include <memory>

#include "backends/device.h"

namespace texelrt::webgpu {

/// Opens a device on wgpu-native. If the library is missing, the error says how to install it.
std::shared_ptr<device::Device> openDevice(const DeviceOptions& options);

}  // namespace texelrt::webgpu
