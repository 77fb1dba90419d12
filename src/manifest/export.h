// An export in memory. docs/export.md describes its files.
#pragma once

#include <optional>

#include "plan/compiled_plan.h"
#include "target/capabilities.h"
#include "texelrt/export.h"

namespace texelrt::manifest {

inline constexpr std::string_view kFormatName = "texelrt-export";
inline constexpr int kFormatVersion = 1;
inline constexpr const char* kWeightsFile = "weights.bin";
inline constexpr const char* kOriginalsFile = "originals.bin";
inline constexpr int64_t kWeightAlignment = 16;

/// A range of kWeightsFile or kOriginalsFile.
struct ByteRange {
  int64_t offset = 0;
  int64_t byteCount = 0;
};

struct Shader {
  std::string file;
  shader::Interface interface;
  ByteRange original{};  ///< In kOriginalsFile: the source as it was exported.
  std::string source{};
};

/// A CompiledPlan that has no programs and no constant data, since all plans of an export share those. Its kernels
/// refer to Export::shaders, and its guards alone decide which runs it serves.
struct StoredPlan {
  plan::CompiledPlan plan;
  /// By host tensor: a constant's elements.
  std::vector<std::optional<ByteRange>> constants{};
  /// By device tensor: a weight's texels, as each part of its storage holds them.
  std::vector<std::optional<ByteRange>> weights{};
  std::vector<Shape> sampleShapes{};  ///< Of the inputs that it was compiled for.
};

struct Export {
  ExportInfo info;
  target::ShaderLanguage language = target::ShaderLanguage::GlslEs;
  bool needsExactDerivatives = false;
  std::vector<ValueInfo> inputs{};
  std::vector<ValueInfo> outputs{};
  std::vector<Shader> shaders{};
  std::vector<StoredPlan> plans{};
  int64_t weightBytes = 0;
  std::string weightsChecksum{};  ///< The last line of kWeightsFile.

  std::shared_ptr<const char> weights{};  ///< `weightBytes` of them.
  std::string directory{};
};

}  // namespace texelrt::manifest
