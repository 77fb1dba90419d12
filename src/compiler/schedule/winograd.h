// Whether and how a 3×3 convolution is computed by Winograd's method.
#pragma once

#include "ops/winograd_config.h"
#include "target/target.h"

namespace texelrt::compiler {

std::optional<ops::WinogradConfig> chooseWinograd(const ops::ConvSize& size, const target::Target& target);

}  // namespace texelrt::compiler
