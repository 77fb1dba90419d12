// Writes a model as shader files, packed weights and a manifest. Model::load opens the result.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "texelrt/session.h"

namespace texelrt {
#pragma GCC visibility push(default)

struct ExportOptions {
  Backend backend = Backend::Gl;
  /// Native is the limits of the GPUs that `session.like` describes. Without a profile, the export suits any GPU.
  Limits limits = Limits::Native;
  SessionOptions session{};
  /// Inputs that the export must serve, beside the sizes that are sampled from `session.shapes`. Only their shapes and
  /// the ranges of their integers matter.
  std::vector<Inputs> examples{};
  /// If set, the shaders are exactly those of a session on this device, and `backend` and `limits` are ignored.
  std::optional<Device> device{};
};

struct ExportSummary {
  int64_t planCount = 0;
  int64_t shaderCount = 0;
  int64_t weightBytes = 0;
  /// Sampling stopped at the maximum number of plans, so some sizes within the ranges have none.
  bool reachedPlanLimit = false;
  std::vector<std::string> keptPaths{};  ///< Edited files of an earlier export, which this one does not use.
};

/// Replaces the unedited files of an earlier export in `directory`. Throws, naming the node, if only the host can
/// compute a part of `model`.
ExportSummary exportModel(const Model& model, const std::string& directory, const ExportOptions& options = {});

/// The options that an export was made with.
struct ExportInfo {
  Backend backend = Backend::Gl;
  SessionOptions options{};
};

/// Null unless `model` was loaded from an export. It lives as long as `model`.
const ExportInfo* getExportInfo(const Model& model);

#pragma GCC visibility pop
}  // namespace texelrt
