#pragma once

#include "manifest/export.h"

namespace texelrt::exporting {

inline constexpr size_t kMaxPlanCount = 64;

/// Compiles the plans that `options` call for. The sources have header comments, and `weights` is set.
manifest::Export planExport(const Model& model, const ExportOptions& options);

}  // namespace texelrt::exporting
