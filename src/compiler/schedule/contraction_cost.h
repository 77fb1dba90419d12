#pragma once

#include "compiler/schedule/contraction_info.h"

namespace texelrt::compiler {

/// The estimated time of a candidate. Only the order among the candidates for one contraction matters.
double estimateCost(const ContractionInfo& contraction, const TileCandidate& candidate, const Target& target);

}  // namespace texelrt::compiler
