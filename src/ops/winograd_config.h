// The one choice of algorithm that lowering leaves to the target.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace texelrt::ops {

/// A dense 3×3 convolution, by its size hints.
struct ConvSize {
  int64_t inputs;  ///< Channels.
  int64_t outputs;
  int64_t positions;
  int64_t tiles;  ///< Of 4×4 positions.
};

struct WinogradConfig {
  int tileRows = 4;  ///< Or 2. A tile has four columns.
  int strips = 1;    ///< Ranges of rows, computed one after another to save memory.
  /// The tiles are divided into this many ranges. An invocation takes one tile from each, and its neighbour the next.
  int tilesPerInvocation = 1;
};

/// Returns nothing for a direct convolution.
using WinogradSelector = std::function<std::optional<WinogradConfig>(const ConvSize&)>;

}  // namespace texelrt::ops
