#pragma once

#include "compiler/dry_run.h"
#include "texelrt/session.h"

namespace texelrt::session {

/// `variables` are those of the first segment; see plan/variables.h.
PlanSummary summarizeDryRun(const compiler::DryRun& dryRun, std::vector<int64_t> variables,
                            const target::DeviceCapabilities& capabilities);

}  // namespace texelrt::session
