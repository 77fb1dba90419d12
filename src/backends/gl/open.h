// The backends `gl` and `gl-compute`.
#pragma once

#include <memory>

#include "backends/device.h"

namespace texelrt::gl {

/// Creates a device that owns its context, which is current only on a dedicated thread.
std::shared_ptr<device::Device> openDevice(const DeviceOptions& options);

/// Creates a device in the context that is current on this thread.
std::shared_ptr<device::Device> adoptDevice(Device::ProcLoader loader, const DeviceOptions& options);

}  // namespace texelrt::gl
