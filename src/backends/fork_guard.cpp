#include "backends/fork_guard.h"

#include <pthread.h>

#include "base/fail.h"

namespace texelrt::device {
namespace {

bool isForkedChild = false;  // Written only while the child has a single thread.

}  // namespace

void watchForFork() {
  [[maybe_unused]] static const int kRegistration = pthread_atfork(nullptr, nullptr, [] { isForkedChild = true; });
}

bool isDisabledByFork(Backend backend) { return isForkedChild && backend != Backend::Cpu; }

void checkNotDisabledByFork(Backend backend) {
  if (!isDisabledByFork(backend)) return;
  failDevice(
      "backend {} cannot be used in a child that was forked after a device was opened: open the first device after the "
      "fork, or start a new process (in Python, multiprocessing's \"spawn\" start method)",
      toString(backend));
}

}  // namespace texelrt::device
