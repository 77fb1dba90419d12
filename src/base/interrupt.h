// Lets long work on a thread be cancelled, without a parameter in each function between the caller and that work.
#pragma once

#include <functional>

namespace texelrt {

/// Not an Error, so that no handler which retries after an Error catches it.
struct Interrupted {};

/// While it exists, `pollInterrupt` on this thread calls `shouldInterrupt`, which may be empty.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<bool()> shouldInterrupt);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  std::function<bool()> shouldInterrupt_;
  const std::function<bool()>* previous_;
};

bool isInterruptible();

/// Throws Interrupted if the innermost InterruptScope says so. Call it only where every object is consistent.
void pollInterrupt();

}  // namespace texelrt
