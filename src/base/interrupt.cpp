#include "base/interrupt.h"

#include <utility>

namespace texelrt {
namespace {

thread_local const std::function<bool()>* currentShouldInterrupt = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> shouldInterrupt)
    : shouldInterrupt_(std::move(shouldInterrupt)),
      previous_(std::exchange(currentShouldInterrupt, &shouldInterrupt_)) {}

InterruptScope::~InterruptScope() { currentShouldInterrupt = previous_; }

bool isInterruptible() { return currentShouldInterrupt != nullptr && *currentShouldInterrupt; }

void pollInterrupt() {
  if (isInterruptible() && (*currentShouldInterrupt)()) throw Interrupted();
}

}  // namespace texelrt
