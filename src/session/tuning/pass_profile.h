// The device time of a run, attributed to contractions. Unlike passes, those are the same under every schedule.
#pragma once

#include <map>
#include <set>

#include "plan/compiled_plan.h"
#include "texelrt/session.h"

namespace texelrt::session {

/// The contractions with one key, and the other passes between them and the next contraction.
struct PassGroup {
  std::vector<std::string> candidates;  ///< See plan::ScheduleCandidates.
  std::set<std::string> affectedKeys;   ///< Its own key, and those of the groups that read its outputs.
};

class PassProfile {
 public:
  /// Call it for each segment of a run, in order.
  void addSegment(const plan::CompiledPlan& plan);

  void clearTimes() { milliseconds_.clear(); }
  /// Each pass keeps its minimum over the runs. `report` is of the run whose segments were added.
  void addTimes(const RunReport& report);

  const std::map<std::string, PassGroup>& getGroups() const { return groups_; }
  double sumMilliseconds(const std::set<std::string>& keys) const;
  double sumMilliseconds() const;

 private:
  std::map<std::string, PassGroup> groups_;
  std::vector<std::string> keys_;  ///< By pass. Empty for a pass before the first contraction.
  std::vector<double> milliseconds_;
};

}  // namespace texelrt::session
