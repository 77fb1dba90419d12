// wgpu-native 27 calls abort() when it detects device loss inside a submit, a poll or a release, and has no
// non-aborting alternatives. It has released its locks by then, so a longjmp out of the SIGABRT handler is safe.
#pragma once

#include <functional>

namespace texelrt::webgpu {

/// Returns false if `call` aborted. `call` must not own objects with destructors. Any other abort, on any thread, is
/// forwarded to the previous SIGABRT handler.
bool callWithAbortGuard(const std::function<void()>& call);

/// Rust treats such a thread as permanently panicking, and wgpu-native frees no object on it.
bool hasThreadRecoveredFromAbort();

}  // namespace texelrt::webgpu
