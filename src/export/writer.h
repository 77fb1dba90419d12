// Writing an export as a part of a larger set of files.
#pragma once

#include "io/output_directory.h"
#include "texelrt/export.h"

namespace texelrt::exporting {

/// Matches the names of an export's files.
inline constexpr const char* kFilePattern =
    R"((manifest\.json|weights\.bin|originals\.bin|\d{3,}_\w*\.(frag|comp|wgsl)))";

/// For io::OutputFileSet: a manifest, or a file that ends with a checksum line.
bool isGeneratedFile(const std::string& path);

/// Stages the files with `prefix` before their names. If the model cannot be exported, it throws and stages none.
ExportSummary stageExport(io::OutputDirectory& directory, const std::string& prefix, const Model& model,
                          const ExportOptions& options);

}  // namespace texelrt::exporting
