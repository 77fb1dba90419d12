// Identifies an OpenGL context without knowing which window-system API created it.
#pragma once

#include <array>

#include "backends/gl/api.h"

namespace texelrt::gl {

/// A vertex array whose attribute divisors hold a random ID. Vertex arrays are not shared between contexts, so the ID
/// distinguishes the members of a share group. The name alone would not: every context numbers its objects from 1.
class ContextMarker {
 public:
  /// Marks the current context.
  explicit ContextMarker(const Api& gl);
  ContextMarker(const ContextMarker&) = delete;
  ContextMarker& operator=(const ContextMarker&) = delete;
  ~ContextMarker();

  /// Whether the marked context is current on this thread. Modifies no state of any context.
  bool isCurrent() const;

 private:
  using Id = std::array<GLint, 4>;

  const Api& gl_;
  GLuint vertexArray_ = 0;
  Id id_{};
};

}  // namespace texelrt::gl
