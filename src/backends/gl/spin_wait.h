// Spin-then-block waiting, for waits that are shorter than a thread's wake-up latency.
#pragma once

#include <atomic>
#include <chrono>

namespace texelrt::gl {

using EventCounter = std::atomic<uint32_t>;

void incrementAndNotify(EventCounter& counter);

/// Waits until `counter` reaches `targetValue`: spins for up to `spinTimeout`, then blocks. Does not spin on a core
/// where another waiter last ran, because on Linux a thread that yields may keep its core.
void waitUntilReached(const EventCounter& counter, uint32_t targetValue, std::chrono::milliseconds spinTimeout);

}  // namespace texelrt::gl
