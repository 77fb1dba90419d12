// Decides which candidates of which contractions to time, and collects the winners. It runs nothing itself.
#pragma once

#include "session/tuning/pass_profile.h"
#include "target/target.h"

namespace texelrt::session {

class PassSearch {
 public:
  static constexpr int kMaxAttemptsPerKey = 6;

  /// One untried candidate for each of several costly contractions. No group is affected by two of them, so one plan
  /// measures them all. Empty when none is left.
  target::ScheduleChoices selectChanges(const PassProfile& incumbent);

  /// Keeps those of `changes` that made their affected groups faster in `trial`.
  void collectWinners(const target::ScheduleChoices& changes, const PassProfile& incumbent, const PassProfile& trial);

  double sumSavedMilliseconds() const;  ///< Of the winners.
  /// Removes the winners and returns them, as pairs of key and candidate, the largest saving first.
  std::vector<std::pair<std::string, std::string>> takeWinners();

 private:
  struct Winner {
    std::string key;
    std::string candidate;
    double savedMilliseconds;
  };

  std::map<std::string, std::set<std::string>> triedByKey_;
  std::vector<Winner> winners_;
};

}  // namespace texelrt::session
