#include "base/suggest.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace texelrt {
namespace {

/// Levenshtein's distance between the starts of two names, ignoring case.
size_t computeEditDistance(std::string_view a, std::string_view b) {
  constexpr size_t kMaxComparedLength = 256;
  a = a.substr(0, kMaxComparedLength);
  b = b.substr(0, kMaxComparedLength);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const bool differs = std::tolower(letter) != std::tolower(static_cast<unsigned char>(b[column - 1]));
      diagonal = std::exchange(row[column], std::min({row[column] + 1, row[column - 1] + 1, diagonal + differs}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggestName(std::string_view name, std::span<const std::string> candidates) {
  if (candidates.empty()) return "there are none";
  const std::string& nearest = *std::ranges::min_element(
      candidates, {}, [&](const std::string& other) { return computeEditDistance(name, other); });
  if (computeEditDistance(name, nearest) <= (name.size() + 1) / 2) return fmt::format("did you mean '{}'?", nearest);

  constexpr size_t kMaxListedCandidates = 8;
  std::string text = "expected";
  for (size_t index = 0; index < std::min(kMaxListedCandidates, candidates.size()); ++index) {
    text += fmt::format("{} '{}'", index == 0 ? "" : index + 1 == candidates.size() ? " or" : ",", candidates[index]);
  }
  return candidates.size() > kMaxListedCandidates
             ? fmt::format("{} or one of {} more", text, candidates.size() - kMaxListedCandidates)
             : text;
}

}  // namespace texelrt
