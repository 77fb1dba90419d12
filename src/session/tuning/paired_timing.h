// Timing two trials in alternation, so that a change of clock speed or load affects both alike.
#pragma once

#include "session/tuning/trial.h"

namespace texelrt::session {

/// Pairs of run times, in milliseconds.
struct PairedTimes {
  std::vector<double> challenger;
  std::vector<double> incumbent;

  double computeMedianRatio() const;  ///< Below 1 if the challenger is faster.
  /// Whether the challenger saves more than the fraction `margin`, and wins too many pairs for that to be chance.
  bool isChallengerFaster(double margin) const;
  /// Whether there is evidence that it saves nothing, rather than a lack of evidence that it does.
  bool isChallengerRefuted() const;
};

double computeMedian(std::vector<double> values);

/// Measures until isChallengerFaster(margin) is decided, or the budget ends after at least one pair.
PairedTimes timeRuns(Trial& challenger, Trial& incumbent, double margin, const TimeBudget& budget);

/// Replaces the times in the profiles of both trials.
void timePasses(Trial& challenger, Trial& incumbent, const TimeBudget& budget);

}  // namespace texelrt::session
