// Keeps the caller's conditional rendering from discarding the device's draws and dispatches.
#pragma once

#include "backends/gl/api.h"

namespace texelrt::gl {

/// OpenGL has no query for the active condition, so it cannot be saved. A condition that discards is instead ended, and
/// later replaced by an equivalent one: an occlusion query with no samples. Every method needs the context to be
/// current.
class ConditionalRenderBypass {
 public:
  explicit ConditionalRenderBypass(const Api& gl);

  /// Needs a CallerState, and clears pending errors. Throws if a discarding condition could not be restored later.
  void suspendCondition();
  void resumeCondition();
  void deleteQuery();

 private:
  void createEmptyQuery();
  bool isConditionActive() const;
  bool isRenderingDiscarded() const;

  const Api& gl_;
  bool isDetectable_;
  GLuint emptyQuery_ = 0;
  bool isSuspended_ = false;
  bool mayQueryBeInUse_ = false;
};

}  // namespace texelrt::gl
