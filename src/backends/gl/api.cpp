#include "backends/gl/api.h"

#include "base/fail.h"

namespace texelrt::gl {
namespace {

template <class Function, class... Alternatives>
void useFirstAvailable(Function& function, Alternatives... alternatives) {
  ((function = function ? function : alternatives), ...);
}

void aliasExtensionFunctions(Api& gl) {
  useFirstAvailable(gl.Enablei, gl.EnableiOES, gl.EnableiEXT);
  useFirstAvailable(gl.Disablei, gl.DisableiOES, gl.DisableiEXT);
  useFirstAvailable(gl.IsEnabledi, gl.IsEnablediOES, gl.IsEnablediEXT);
  useFirstAvailable(gl.ColorMaski, gl.ColorMaskiOES, gl.ColorMaskiEXT);
  useFirstAvailable(gl.ViewportArrayv, gl.ViewportArrayvOES);
  useFirstAvailable(gl.GetFloati_v, gl.GetFloati_vOES);
  useFirstAvailable(gl.PolygonMode, gl.PolygonModeNV);
  useFirstAvailable(gl.ClipControl, gl.ClipControlEXT);
  useFirstAvailable(gl.BeginConditionalRender, gl.BeginConditionalRenderNV);
  useFirstAvailable(gl.EndConditionalRender, gl.EndConditionalRenderNV);
  useFirstAvailable(gl.BufferStorage, gl.BufferStorageEXT);
  useFirstAvailable(gl.TextureBarrier, gl.TextureBarrierNV);
  useFirstAvailable(gl.GetGraphicsResetStatus, gl.GetGraphicsResetStatusEXT, gl.GetGraphicsResetStatusARB);
  useFirstAvailable(gl.MaxShaderCompilerThreadsKHR, gl.MaxShaderCompilerThreadsARB);
  if (gl.isEs && gl.EXT_disjoint_timer_query) {
    // The core query functions need not accept GL_TIME_ELAPSED_EXT.
    gl.GenQueries = gl.GenQueriesEXT;
    gl.DeleteQueries = gl.DeleteQueriesEXT;
    gl.BeginQuery = gl.BeginQueryEXT;
    gl.EndQuery = gl.EndQueryEXT;
    gl.GetQueryiv = gl.GetQueryivEXT;
    gl.GetQueryObjectui64v = gl.GetQueryObjectui64vEXT;
  }
}

bool hasExtension(const Api& gl, std::string_view name) {
  for (int i = gl.queryInteger(GL_NUM_EXTENSIONS); i-- > 0;) {
    if (reinterpret_cast<const char*>(gl.GetStringi(GL_EXTENSIONS, i)) == name) return true;
  }
  return false;
}

[[noreturn]] void failContextLost() {
  failDevice("the OpenGL context was lost, as happens when the GPU is reset; open a new device to continue");
}

}  // namespace

Api::Api(Device::ProcLoader loader) : GladGLContext{} {
  GetString = loader ? reinterpret_cast<PFNGLGETSTRINGPROC>(loader("glGetString")) : nullptr;
  const std::string name = GetString ? queryString(GL_VERSION) : "";
  if (name.empty()) failDevice("no OpenGL context is current on this thread");
  isEs = name.starts_with("OpenGL ES");
  const int loadedVersion = isEs ? gladLoadGLES2Context(this, loader) : gladLoadGLContext(this, loader);
  version = GLAD_VERSION_MAJOR(loadedVersion) * 10 + GLAD_VERSION_MINOR(loadedVersion);
  if (version < (isEs ? 30 : 33)) failDevice("OpenGL ES 3.0 or OpenGL 3.3 is required, but GL_VERSION is {}", name);
  // glad's registry lists the first extension only for desktop OpenGL, and lacks the second.
  if (isEs && hasExtension(*this, "GL_NV_texture_barrier"))
    TextureBarrierNV = reinterpret_cast<PFNGLTEXTUREBARRIERNVPROC>(loader("glTextureBarrierNV"));
  if (isEs && hasExtension(*this, "GL_ANGLE_polygon_mode"))
    PolygonMode = reinterpret_cast<PFNGLPOLYGONMODEPROC>(loader("glPolygonModeANGLE"));
  aliasExtensionFunctions(*this);
  // A context created without a profile attribute may report a mask of 0.
  isCompatibilityProfile = !isEs && (queryInteger(GL_CONTEXT_PROFILE_MASK) & GL_CONTEXT_CORE_PROFILE_BIT) == 0;
  supportsFineDerivatives = !isEs && hasExtension(*this, "GL_ARB_derivative_control");
  supportsLogicOp = !isEs || hasExtension(*this, "GL_ANGLE_logic_op");
  supportsClipDistances = !isEs || EXT_clip_cull_distance != 0 || APPLE_clip_distance != 0 ||
                          hasExtension(*this, "GL_ANGLE_clip_cull_distance");
}

GLint Api::queryInteger(GLenum name, GLint fallback) const {
  GLint value = fallback;
  GetIntegerv(name, &value);
  return value;
}

std::string Api::queryString(GLenum name) const {
  const GLubyte* value = GetString(name);
  return value ? reinterpret_cast<const char*>(value) : "";
}

void Api::clearErrors() const {
  // Bounded because a lost context may report an error indefinitely.
  constexpr int kMaxErrorFlags = 8;
  for (int i = 0; i < kMaxErrorFlags && GetError() != GL_NO_ERROR; ++i) {
  }
}

void Api::checkErrors(std::string_view action) const {
  const GLenum error = GetError();
  if (error == GL_NO_ERROR) return;
  clearErrors();
  if (error == GL_CONTEXT_LOST) failContextLost();
  checkNotLost();
  if (error == GL_OUT_OF_MEMORY) failDevice("the device ran out of memory while {}", action);
  failDevice("OpenGL reported error {:#06x} while {}", error, action);
}

void Api::checkNotLost() const {
  if (GetGraphicsResetStatus && GetGraphicsResetStatus() != GL_NO_ERROR) failContextLost();
}

}  // namespace texelrt::gl
