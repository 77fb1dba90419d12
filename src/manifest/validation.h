#pragma once

#include "manifest/export.h"

namespace texelrt::manifest {

/// Throws unless the runtime can execute every plan safely. A condition on a dynamic extent cannot be decided here, so
/// it is added to the plan's guards.
void validateExport(Export& contents);

}  // namespace texelrt::manifest
