// Choosing among a contraction's candidates: by the overrides first, then by a recorded choice, then by estimated cost.
#pragma once

#include "compiler/schedule/contraction_info.h"

namespace texelrt::compiler {

struct CandidateSelection {
  TileCandidate selected;
  plan::ScheduleCandidates report{};
};

CandidateSelection selectCandidate(const ContractionInfo& contraction, std::span<const TileCandidate> candidates,
                                   const Target& target);

}  // namespace texelrt::compiler
