#include "compiler/schedule/candidate_selection.h"

#include <fmt/format.h>

#include "compiler/schedule/contraction_cost.h"

namespace texelrt::compiler {
namespace {

struct RankedCandidate {
  TileCandidate tile;
  double cost;
};

/// 1 for a candidate that meets every override, and larger the further it is from them.
double computeOverridePenalty(const TileCandidate& candidate, const target::ScheduleOverrides& overrides) {
  constexpr double kOutweighsAnyCost = 1e3;
  const auto penalize = [](std::optional<int> expected, int actual) {
    return expected ? 1 + kOutweighsAnyCost * std::abs(*expected - actual) : 1.0;
  };
  return penalize(overrides.columns, candidate.columns) * penalize(overrides.tileHeight, candidate.height) *
         penalize(overrides.tileWidth, candidate.width) * penalize(overrides.slices, candidate.slices) *
         penalize(overrides.uniformWeights, candidate.uniformWeights ? 1 : 0) *
         penalize(overrides.quadSlices, candidate.quadSlices);
}

/// Cheapest first, without those that are further from the overrides than the first.
std::vector<RankedCandidate> rankCandidates(const ContractionInfo& contraction,
                                            std::span<const TileCandidate> candidates, const Target& target) {
  std::vector<RankedCandidate> ranked;
  for (const TileCandidate& tile : candidates)
    ranked.push_back({tile, estimateCost(contraction, tile, target) * computeOverridePenalty(tile, target.overrides)});
  std::ranges::stable_sort(ranked, {}, &RankedCandidate::cost);
  const double allowedPenalty = computeOverridePenalty(ranked.front().tile, target.overrides);
  std::erase_if(ranked, [&](const RankedCandidate& candidate) {
    return computeOverridePenalty(candidate.tile, target.overrides) > allowedPenalty;
  });
  return ranked;
}

std::string formatKey(const ContractionInfo& contraction) {
  const PositionAxis& x = contraction.x;
  const PositionAxis& y = contraction.y;
  return fmt::format("{} {} over {} stride {}x{} dilation {}x{} group {}{}",
                     contraction.sum.contraction == ir::Contraction::Conv ? "conv" : "matmul",
                     fmt::join(toShape(contraction.shape), "x"), fmt::join(toShape(contraction.sum.extents), "x"),
                     y.stride, x.stride, y.dilation, x.dilation, contraction.columnsSharingLeft,
                     contraction.rightIsConstant ? " constant" : "");
}

std::string formatCandidate(const TileCandidate& tile) {
  return fmt::format("tile {}x{}x{} slices {} quad {}{}{}", tile.columns, tile.height, tile.width, tile.slices,
                     tile.quadSlices, tile.replicatesInQuad ? " replicated" : "",
                     tile.uniformWeights ? " uniform" : "");
}

// The cheapest candidates tend to differ only in their number of slices, so few of each tile shape are listed.
std::vector<std::string> listCandidateNames(const TileCandidate& selected, std::span<const RankedCandidate> ranked,
                                            int maxCount) {
  constexpr int kMaxPerShape = 2;
  const auto getShape = [](const TileCandidate& tile) {
    return std::tuple(tile.columns, tile.height, tile.width, tile.uniformWeights);
  };
  std::map<decltype(getShape(selected)), int> countsByShape{{getShape(selected), 1}};
  std::vector names{formatCandidate(selected)};
  for (const RankedCandidate& candidate : ranked) {
    if (std::ssize(names) == maxCount) break;
    std::string name = formatCandidate(candidate.tile);
    if (name != names.front() && ++countsByShape[getShape(candidate.tile)] <= kMaxPerShape)
      names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

CandidateSelection selectCandidate(const ContractionInfo& contraction, std::span<const TileCandidate> candidates,
                                   const Target& target) {
  const std::vector<RankedCandidate> ranked = rankCandidates(contraction, candidates, target);
  CandidateSelection selection{ranked.front().tile};
  if (target.choices.empty() && target.reportedCandidateCount == 0) return selection;

  std::string key = formatKey(contraction);
  if (const auto choice = target.choices.find(key); choice != target.choices.end()) {
    const auto chosen = std::ranges::find(
        ranked, choice->second, [](const RankedCandidate& candidate) { return formatCandidate(candidate.tile); });
    if (chosen != ranked.end()) selection.selected = chosen->tile;
  }
  if (target.reportedCandidateCount > 0)
    selection.report = {std::move(key), listCandidateNames(selection.selected, ranked, target.reportedCandidateCount)};
  return selection;
}

}  // namespace texelrt::compiler
