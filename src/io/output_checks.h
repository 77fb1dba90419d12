// Checks that keep an output from destroying a file. None of them changes the file system.
#pragma once

#include <string>
#include <vector>

#include "io/file_format.h"

namespace texelrt::io {

using Paths = std::vector<std::string>;

/// Whether both paths name one file or directory, through any links or spelling. It need not exist yet.
bool isSameFile(const std::string& first, const std::string& second);

void requireNotInput(const std::string& path, const Paths& inputPaths);

/// Throws if `path` is one of `inputPaths`, cannot be written, or holds data that is not in `format`.
void checkOutputFile(const std::string& path, FileFormat format, const Paths& inputPaths = {});

}  // namespace texelrt::io
