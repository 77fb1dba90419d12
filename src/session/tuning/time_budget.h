#pragma once

#include <chrono>
#include <exception>
#include <functional>

namespace texelrt::session {

/// Returns seconds since any fixed time.
using Clock = std::function<double()>;

inline double readSteadyClock() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Unwinds the search when its budget ends. It is not an Error, so it is never taken for a candidate's failure.
class BudgetExhausted : public std::exception {};

class TimeBudget {
 public:
  TimeBudget(Clock clock, double seconds) : clock_(std::move(clock)), start_(clock_()), seconds_(seconds) {}

  double getElapsedSeconds() const { return clock_() - start_; }
  double getRemainingSeconds() const { return seconds_ - reservedSeconds_ - getElapsedSeconds(); }

  /// Withholds the end of the budget, in place of any earlier reservation.
  void reserveSeconds(double seconds) { reservedSeconds_ = seconds; }

  /// Throws BudgetExhausted unless more than `seconds` remain.
  void requireSeconds(double seconds) const {
    if (getRemainingSeconds() <= seconds) throw BudgetExhausted();
  }

 private:
  Clock clock_;
  double start_;
  double seconds_;
  double reservedSeconds_ = 0;
};

}  // namespace texelrt::session
