#include "backends/process_exit.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "backends/fork_guard.h"

namespace texelrt::device {
namespace {

std::atomic<bool> isExiting = false;

}  // namespace

void watchForProcessExit([[maybe_unused]] Backend backend) {
  std::atexit([] { isExiting = true; });
#ifdef __GLIBC__
  // A driver's exit handler joins its threads. In a forked child glibc may have unmapped their stacks, which crashes.
  // No single handler can be removed, so the child skips all that were registered before this one.
  const auto exitIfForkedChild = [](int status, void* /*unused*/) {
    if (!isDisabledByFork(Backend::Gl)) return;
    std::fflush(nullptr);
    std::_Exit(status);
  };
  if (backend != Backend::Cpu) on_exit(exitIfForkedChild, nullptr);
#endif
}

bool mustAbandonObjects(Backend backend) { return isExiting || isDisabledByFork(backend); }

}  // namespace texelrt::device
