#include "session/tuning/pass_profile.h"

#include <algorithm>
#include <ranges>

namespace texelrt::session {

void PassProfile::addSegment(const plan::CompiledPlan& plan) {
  std::map<int, size_t> producersByTensor;  // Only the passes that belong to a group.
  for (const plan::Step& step : plan.steps) {
    const auto* pass = std::get_if<plan::PassStep>(&step);
    if (pass == nullptr) continue;
    std::set<size_t> producers;
    for (const int input : pass->inputs) {
      if (const auto found = producersByTensor.find(input); found != producersByTensor.end())
        producers.insert(found->second);
    }
    const plan::ScheduleCandidates& candidates = plan.kernels[pass->kernel].candidates;
    std::string key = candidates.key;
    if (!key.empty()) {
      groups_.try_emplace(key, PassGroup{candidates.names, {key}});
    } else if (!producers.empty()) {
      key = keys_[*producers.rbegin()];
    }
    for (const size_t producer : producers) groups_.at(keys_[producer]).affectedKeys.insert(key);
    if (!key.empty()) producersByTensor[pass->output] = keys_.size();
    keys_.push_back(std::move(key));
  }
}

void PassProfile::addTimes(const RunReport& report) {
  milliseconds_.resize(report.passes.size(), std::numeric_limits<double>::infinity());
  for (const auto& [minimum, pass] : std::views::zip(milliseconds_, report.passes))
    minimum = std::min(minimum, pass.milliseconds);
}

double PassProfile::sumMilliseconds(const std::set<std::string>& keys) const {
  double sum = 0;
  for (const auto& [key, milliseconds] : std::views::zip(keys_, milliseconds_))
    sum += keys.contains(key) ? milliseconds : 0;
  return sum;
}

double PassProfile::sumMilliseconds() const { return std::ranges::fold_left(milliseconds_, 0.0, std::plus()); }

}  // namespace texelrt::session
