// One EGL library: the system's, or ANGLE's.
#pragma once

#include <glad/egl.h>

#include <memory>
#include <string>
#include <vector>

#include "backends/gl/context.h"
#include "backends/gl/library.h"

namespace texelrt::gl {

struct Egl : Library {
  using Library::Library;

  /// Returns null if the function is unavailable.
  template <class Function>
  Function findExtensionFunction(const char* name) const {
    return reinterpret_cast<Function>(getProcAddress(name));
  }
  bool hasExtension(EGLDisplay display, std::string_view extension) const;

  /// May return EGL_NO_DISPLAY.
  EGLDisplay getPlatformDisplay(EGLenum platform, void* native,
                                const std::vector<EGLint>& attributes = {EGL_NONE}) const;
  std::unique_ptr<Context> openContext(EGLDisplay display, Version version) const;

  const PFNEGLGETPROCADDRESSPROC getProcAddress = findSymbol<PFNEGLGETPROCADDRESSPROC>("eglGetProcAddress");
  const PFNEGLGETERRORPROC getError = findSymbol<PFNEGLGETERRORPROC>("eglGetError");
  const PFNEGLQUERYSTRINGPROC queryString = findSymbol<PFNEGLQUERYSTRINGPROC>("eglQueryString");
  const PFNEGLGETDISPLAYPROC getDisplay = findSymbol<PFNEGLGETDISPLAYPROC>("eglGetDisplay");
  const PFNEGLINITIALIZEPROC initialize = findSymbol<PFNEGLINITIALIZEPROC>("eglInitialize");
  const PFNEGLBINDAPIPROC bindApi = findSymbol<PFNEGLBINDAPIPROC>("eglBindAPI");
  const PFNEGLCHOOSECONFIGPROC chooseConfig = findSymbol<PFNEGLCHOOSECONFIGPROC>("eglChooseConfig");
  const PFNEGLCREATECONTEXTPROC createContext = findSymbol<PFNEGLCREATECONTEXTPROC>("eglCreateContext");
  const PFNEGLDESTROYCONTEXTPROC destroyContext = findSymbol<PFNEGLDESTROYCONTEXTPROC>("eglDestroyContext");
  const PFNEGLCREATEPBUFFERSURFACEPROC createPbuffer =
      findSymbol<PFNEGLCREATEPBUFFERSURFACEPROC>("eglCreatePbufferSurface");
  const PFNEGLDESTROYSURFACEPROC destroySurface = findSymbol<PFNEGLDESTROYSURFACEPROC>("eglDestroySurface");
  const PFNEGLMAKECURRENTPROC makeCurrent = findSymbol<PFNEGLMAKECURRENTPROC>("eglMakeCurrent");
  const PFNEGLGETCURRENTCONTEXTPROC getCurrentContext = findSymbol<PFNEGLGETCURRENTCONTEXTPROC>("eglGetCurrentContext");
  const PFNEGLRELEASETHREADPROC releaseThread = findSymbol<PFNEGLRELEASETHREADPROC>("eglReleaseThread");
};

/// Whether the space-separated `list`, which may be null, contains `token`.
bool containsToken(const char* list, std::string_view token);

}  // namespace texelrt::gl
