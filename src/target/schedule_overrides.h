// The settings of `--tuning`, which override the schedule rules for experiments.
#pragma once

#include <optional>
#include <string_view>

namespace texelrt::target {

/// The largest tile that an override can request.
inline constexpr int kMaxTileTexels = 16;

/// docs/architecture.md describes each. A pass that is too small for a value takes the nearest one that fits.
struct ScheduleOverrides {
  std::optional<int> targets;
  std::optional<int> columns;
  std::optional<int> tileHeight;
  std::optional<int> tileWidth;
  std::optional<int> unroll;
  std::optional<int> slices;
  std::optional<int> uniformWeights;
  std::optional<int> sampleTextures;
  std::optional<int> textureWidth;
  std::optional<int> threads;
  std::optional<int> tiledTranspose;
  std::optional<int> winograd;
  std::optional<int> quadPositions;
  std::optional<int> quadSlices;
  std::optional<int> atlas;
  std::optional<int> namedShaders;
};

/// From text such as "targets=4,unroll=2". Throws for an unknown name, or a value that no device could honour.
ScheduleOverrides parseOverrides(std::string_view text);

}  // namespace texelrt::target
