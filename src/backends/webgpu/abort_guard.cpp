#include "backends/webgpu/abort_guard.h"

#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <mutex>

namespace texelrt::webgpu {
namespace {

thread_local sigjmp_buf* resumePoint = nullptr;
thread_local bool hasRecoveredFromAbort = false;
struct sigaction previousAction;

void onAbort(int signal, siginfo_t* info, void* /*context*/) {
  if (resumePoint != nullptr && info->si_pid == getpid()) siglongjmp(*resumePoint, 1);
  sigaction(signal, &previousAction, nullptr);
  raise(signal);
}

void installHandler() {
  struct sigaction action{};
  action.sa_sigaction = onAbort;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;  // The signal mask is unchanged, so siglongjmp need not restore it.
  sigaction(SIGABRT, &action, &previousAction);
}

}  // namespace

bool callWithAbortGuard(const std::function<void()>& call) {
  static std::once_flag installed;
  std::call_once(installed, installHandler);

  sigjmp_buf jumpBuffer;
  if (sigsetjmp(jumpBuffer, 0) != 0) {
    resumePoint = nullptr;
    hasRecoveredFromAbort = true;
    return false;
  }
  resumePoint = &jumpBuffer;
  call();
  resumePoint = nullptr;
  return true;
}

bool hasThreadRecoveredFromAbort() { return hasRecoveredFromAbort; }

}  // namespace texelrt::webgpu
