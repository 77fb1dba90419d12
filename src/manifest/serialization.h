// The manifest as JSON.
#pragma once

#include "manifest/export.h"

namespace texelrt::manifest {

/// The result ends with a checksum of the text before it.
std::string formatManifest(const Export& contents);
/// Whether `text` is a result of formatManifest that nobody has changed.
bool isUneditedManifest(std::string_view text);

/// Checks the version and the type of every field. validateExport checks their values.
Export parseManifest(std::string_view text);

}  // namespace texelrt::manifest
