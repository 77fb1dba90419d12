// Validates requests against the device's capabilities, so that a driver with higher limits does not hide a planner
// bug.
#pragma once

#include "backends/device.h"

namespace texelrt::gl {

// Each throws if its second argument exceeds a limit in `capabilities`.
void checkLimits(const target::DeviceCapabilities& capabilities, const texture::StorageSpec& spec);
void checkLimits(const target::DeviceCapabilities& capabilities, const shader::Interface& shader);
void checkLimits(const target::DeviceCapabilities& capabilities, const device::Pass& pass,
                 std::span<const shader::Binding> inputs);

}  // namespace texelrt::gl
