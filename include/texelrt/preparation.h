#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace texelrt {
namespace session {
class BackgroundWarmUp;
}
#pragma GCC visibility push(default)

/// Both functions are called on the thread that prepares. An exception from either ends the preparation.
struct PrepareOptions {
  std::function<void(double fraction)> onProgress{};  ///< Rises from 0 to 1.
  std::function<bool()> shouldCancel{};               ///< See RunOptions.
};

/// The work that Session::prepareAsync started. It continues if this handle is destroyed, and ends with the session.
class Preparation {
 public:
  /// Returns whether the preparation is complete, and throws if it failed or was cancelled. In an adopted context, call
  /// it once a frame with the context current: it makes the pending GL calls, and starts none after `budget`.
  bool advance(std::chrono::microseconds budget = std::chrono::milliseconds(2));
  void wait();                 ///< Advances until the preparation is complete.
  void cancel();               ///< Returns when the work has stopped. The session stays usable.
  double getProgress() const;  ///< From 0 to 1.

 private:
  friend class Session;
  explicit Preparation(std::shared_ptr<session::BackgroundWarmUp> warmUp) : warmUp_(std::move(warmUp)) {}

  std::shared_ptr<session::BackgroundWarmUp> warmUp_;
};

#pragma GCC visibility pop
}  // namespace texelrt
