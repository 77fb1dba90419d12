#include "session/tuning/pass_search.h"

#include <algorithm>

namespace texelrt::session {
namespace {

constexpr double kMinShareOfRun = 0.005;    // A cheaper contraction is not worth compiling again.
constexpr double kMinSavedFraction = 0.03;  // Of the contraction's own time. Less may be noise.

}  // namespace

target::ScheduleChoices PassSearch::selectChanges(const PassProfile& incumbent) {
  struct Change {
    double priority;
    std::string key;
    std::string candidate;
  };
  std::vector<Change> possible;
  for (const auto& [key, group] : incumbent.getGroups()) {
    std::set<std::string>& tried = triedByKey_[key];
    tried.insert(group.candidates.front());
    const auto next = std::ranges::find_if(group.candidates, [&](const auto& name) { return !tried.contains(name); });
    const double milliseconds = incumbent.sumMilliseconds({key});
    if (next != group.candidates.end() && std::ssize(tried) <= kMaxAttemptsPerKey &&
        milliseconds >= kMinShareOfRun * incumbent.sumMilliseconds())
      possible.push_back({milliseconds / static_cast<double>(tried.size()), key, *next});
  }
  std::ranges::stable_sort(possible, std::greater(), &Change::priority);

  // Compilation is most of the cost, so contractions of far lower priority wait for a later plan.
  constexpr double kMinRelativePriority = 0.25;
  target::ScheduleChoices changes;
  std::set<std::string> affected;
  for (const Change& change : possible) {
    if (change.priority < kMinRelativePriority * possible.front().priority) break;
    const std::set<std::string>& keys = incumbent.getGroups().at(change.key).affectedKeys;
    if (std::ranges::any_of(keys, [&](const std::string& key) { return affected.contains(key); })) continue;
    affected.insert(keys.begin(), keys.end());
    triedByKey_[change.key].insert(change.candidate);
    changes[change.key] = change.candidate;
  }
  return changes;
}

void PassSearch::collectWinners(const target::ScheduleChoices& changes, const PassProfile& incumbent,
                                const PassProfile& trial) {
  for (const auto& [key, candidate] : changes) {
    // Another change may have altered this contraction's layout, and so its candidates.
    const auto group = trial.getGroups().find(key);
    if (group == trial.getGroups().end() || group->second.candidates.front() != candidate) continue;
    const std::set<std::string>& keys = incumbent.getGroups().at(key).affectedKeys;
    const double saved = incumbent.sumMilliseconds(keys) - trial.sumMilliseconds(keys);
    if (saved <= kMinSavedFraction * incumbent.sumMilliseconds({key})) continue;
    const auto rival = std::ranges::find(winners_, key, &Winner::key);
    if (rival == winners_.end()) {
      winners_.push_back({key, candidate, saved});
    } else if (saved > rival->savedMilliseconds) {
      *rival = {key, candidate, saved};
    }
  }
}

double PassSearch::sumSavedMilliseconds() const {
  double sum = 0;
  for (const Winner& winner : winners_) sum += winner.savedMilliseconds;
  return sum;
}

std::vector<std::pair<std::string, std::string>> PassSearch::takeWinners() {
  std::ranges::stable_sort(winners_, std::greater(), &Winner::savedMilliseconds);
  std::vector<std::pair<std::string, std::string>> choices;
  for (const Winner& winner : winners_) choices.emplace_back(winner.key, winner.candidate);
  winners_.clear();
  return choices;
}

}  // namespace texelrt::session
