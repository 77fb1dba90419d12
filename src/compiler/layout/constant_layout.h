// Constants are packed once, in the order in which their consumer reads them.
#pragma once

#include "compiler/schedule/schedule.h"

namespace texelrt::compiler {

texture::Layout chooseConstantLayout(const Kernel& kernel, int slot, const Operand& constant, const Schedule& schedule,
                                     const Target& target);

}  // namespace texelrt::compiler
