// The target of an export, which is compiled without the device that will run it.
#pragma once

#include "target/target.h"

namespace texelrt::target {

/// For the GPUs of the profile `options.like`, or for any GPU if there is none. The shaders also run in WebGL2 or in a
/// browser's WebGPU, so they use no texture atlas and no derivatives.
Target makePortableTarget(Backend backend, Limits limits, const SessionOptions& options);

}  // namespace texelrt::target
