// Reading an export's files.
#pragma once

#include "model/graph.h"

namespace texelrt::manifest {

inline constexpr const char* kManifestFile = "manifest.json";

bool isExportDirectory(const std::string& path);

/// A file of the export in `directory`. Throws if `name`, or a symbolic link, leads out of that directory.
std::string resolveExportFile(const std::string& directory, const std::string& name);

/// A model with the interface of `contents`, which takes the place of its nodes.
Model makeExportedModel(std::shared_ptr<const Export> contents, std::vector<std::string> sourcePaths);

}  // namespace texelrt::manifest
