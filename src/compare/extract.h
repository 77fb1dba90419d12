#pragma once

#include "io/output_directory.h"

namespace texelrt::parity {

/// Runs every check of extractCase() that does not depend on the finding, so that a caller can fail before comparing.
io::OutputDirectory openExtractDirectory(const std::string& directory, const io::Paths& inputPaths);

}  // namespace texelrt::parity
