// Shelf packing of tensors into one texture atlas, so that consecutive passes need not switch framebuffers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/lifetime.h"

namespace texelrt::runtime {

using plan::Lifetime;

struct AtlasRequest {
  int64_t rows = 0;
  bool isNarrow = false;  ///< Half of the width is enough.
  Lifetime lifetime;
};

struct AtlasLayout {
  struct Offset {
    int64_t firstRow = 0;  ///< A multiple of any number that divides the rows of all requests.
    bool isRight = false;
  };
  std::vector<Offset> offsets;  ///< One for each request.
  int64_t height = 0;
};

/// Requests whose lifetimes intersect get disjoint regions. Returns nothing if that needs more than `maxRows`.
std::optional<AtlasLayout> packAtlas(std::span<const AtlasRequest> requests, int64_t maxRows);

}  // namespace texelrt::runtime
