#pragma once

#include "provider/api.h"
#include "texelrt/session.h"

namespace texelrt::ort {

struct ProviderOptions {
  DeviceOptions device{.backend = Backend::Auto};
  SessionOptions session{};
};

/// Throws for an unknown name or value.
ProviderOptions readProviderOptions(const OrtSessionOptions& sessionOptions);

}  // namespace texelrt::ort
