// From an export's stored plans to one that the runtime executes.
#pragma once

#include "manifest/export.h"

namespace texelrt::manifest {

/// The first plan whose guards hold, or null. See plan/variables.h.
const StoredPlan* findPlan(const Export& contents, std::span<const int64_t> variables);

/// Throws unless a device of this backend and these capabilities can run the export as `options` ask.
void checkCanRun(const Export& contents, Backend backend, const target::DeviceCapabilities& capabilities,
                 const SessionOptions& options);

/// The plan for `variables`, with its programs and weights, and with the outputs `outputNames` on the host. Throws,
/// naming the shapes, if no plan serves the run.
plan::CompiledPlan loadPlan(const Export& contents, std::span<const int64_t> variables,
                            std::span<const std::string> outputNames, target::ShaderLanguage language);

}  // namespace texelrt::manifest
