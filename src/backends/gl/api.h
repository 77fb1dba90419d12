// The OpenGL function table of one context, with error checks.
#pragma once

#include <glad/gl.h>

#include <string>
#include <string_view>

#include "texelrt/device.h"

namespace texelrt::gl {

/// A core name also resolves to the extension function that provides it. Unavailable functions are null.
struct Api : GladGLContext {
  /// Loads the functions of the current context. Throws if there is none, or it is older than ES 3.0 or OpenGL 3.3.
  explicit Api(Device::ProcLoader loader);

  bool supportsCompute() const { return version >= (isEs ? 31 : 43); }
  /// Returns `fallback` if the driver rejects `name`.
  GLint queryInteger(GLenum name, GLint fallback = 0) const;
  std::string queryString(GLenum name) const;

  void clearErrors() const;
  /// Throws if an error is pending. `action` completes "while ...".
  void checkErrors(std::string_view action) const;
  void checkNotLost() const;

  bool isEs = true;
  int version = 0;  ///< 10 × major + minor.
  bool isCompatibilityProfile = false;
  bool supportsFineDerivatives = false;
  bool supportsLogicOp = false;
  bool supportsClipDistances = false;
};

}  // namespace texelrt::gl
