#include "session/tuning/paired_timing.h"

#include <cmath>
#include <ranges>

namespace texelrt::session {
namespace {

constexpr size_t kMinPairCount = 5;  // The fewest that can pass the sign test.

bool isClearlySlower(const PairedTimes& times) {
  constexpr double kMinRatio = 1.25;
  return times.challenger.size() >= 2 &&
         std::ranges::min(times.challenger) > kMinRatio * std::ranges::max(times.incumbent);
}

bool isDecided(const PairedTimes& times, double margin, double elapsedSeconds) {
  constexpr double kMinSeconds = 0.6;
  constexpr size_t kMaxPairCount = 41;
  constexpr size_t kMaxPairCountOfLongRuns = 15;
  const size_t pairCount = times.challenger.size();
  if (pairCount == kMaxPairCount || isClearlySlower(times)) return true;
  if (pairCount < kMinPairCount || elapsedSeconds < kMinSeconds) return false;
  return pairCount >= kMaxPairCountOfLongRuns || times.isChallengerFaster(margin) ||
         times.computeMedianRatio() >= 1 - margin;
}

}  // namespace

double computeMedian(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double PairedTimes::computeMedianRatio() const {
  std::vector<double> ratios;
  for (const auto& [first, second] : std::views::zip(challenger, incumbent))
    ratios.push_back(second > 0 ? first / second : 1);
  return computeMedian(std::move(ratios));
}

// A one-sided sign test: equal trials exceed 2.2 standard deviations in about one comparison of 50.
bool PairedTimes::isChallengerFaster(double margin) const {
  constexpr double kStandardDeviations = 2.2;
  double winCount = 0;
  for (const auto& [first, second] : std::views::zip(challenger, incumbent)) winCount += first < second ? 1 : 0;
  const auto pairCount = static_cast<double>(challenger.size());
  return winCount >= (pairCount + kStandardDeviations * std::sqrt(pairCount)) / 2 && computeMedianRatio() < 1 - margin;
}

bool PairedTimes::isChallengerRefuted() const {
  return isClearlySlower(*this) || (challenger.size() >= kMinPairCount && computeMedianRatio() >= 1);
}

PairedTimes timeRuns(Trial& challenger, Trial& incumbent, double margin, const TimeBudget& budget) {
  PairedTimes times;
  const double start = budget.getElapsedSeconds();
  try {
    while (!isDecided(times, margin, budget.getElapsedSeconds() - start)) {
      const double challengerMilliseconds = challenger.measureMilliseconds();
      times.incumbent.push_back(incumbent.measureMilliseconds());
      times.challenger.push_back(challengerMilliseconds);
    }
  } catch (const BudgetExhausted&) {
    if (times.challenger.empty()) throw;
  }
  return times;
}

void timePasses(Trial& challenger, Trial& incumbent, const TimeBudget& budget) {
  constexpr int kMinRunCount = 2;
  constexpr int kMaxRunCount = 9;
  constexpr double kMaxSeconds = 0.25;
  challenger.getProfile().clearTimes();
  incumbent.getProfile().clearTimes();
  const double end = budget.getElapsedSeconds() + kMaxSeconds;
  for (int count = 0; count < kMinRunCount || (count < kMaxRunCount && budget.getElapsedSeconds() < end); ++count) {
    challenger.measurePasses();
    incumbent.measurePasses();
  }
}

}  // namespace texelrt::session
