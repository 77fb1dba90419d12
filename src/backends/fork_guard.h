// The child of a fork has none of the driver's threads, so any call into a driver that the parent opened may deadlock.
#pragma once

#include "texelrt/device.h"

namespace texelrt::device {

/// Call before opening a driver.
void watchForFork();

/// Whether `backend` needs a driver, and this process was forked after a call of `watchForFork`.
bool isDisabledByFork(Backend backend);

/// Throws if `isDisabledByFork(backend)`.
void checkNotDisabledByFork(Backend backend);

}  // namespace texelrt::device
