// The tiling of a Map's or a plain reduction's output. It follows the main input's layout, unless the consumer prefers
// another.
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

/// A tile's code is that of its texels written out, so only small kernels get more than one.
int getMaxTileTexels(const Kernel& kernel, const Target& target);

texture::Tiling chooseOutputTiling(const Kernel& kernel, std::span<const Operand> operands,
                                   const LayoutPreference& preference, const Target& target);

}  // namespace texelrt::compiler
