#include "backends/gl/egl.h"

namespace texelrt::gl {
namespace {

/// The display is never terminated: it is shared by the whole process and not reference-counted.
class EglContext final : public Context {
 public:
  EglContext(const Egl& egl, EGLDisplay display, Version version) : egl_(egl), display_(display), version_(version) {}
  EglContext(const EglContext&) = delete;
  EglContext& operator=(const EglContext&) = delete;

  ~EglContext() override {
    if (context_ == EGL_NO_CONTEXT) return;
    const bool isCurrent = egl_.getCurrentContext() == context_;
    if (isCurrent) egl_.makeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    if (surface_ != EGL_NO_SURFACE) egl_.destroySurface(display_, surface_);
    egl_.destroyContext(display_, context_);
    if (isCurrent) egl_.releaseThread();
  }

  void create() {
    if (display_ == EGL_NO_DISPLAY) failDevice("the platform returned EGL_NO_DISPLAY");
    EGLint major = 0;
    EGLint minor = 0;
    if (!egl_.initialize(display_, &major, &minor)) failDevice("eglInitialize failed ({:#x})", egl_.getError());
    checkCall(egl_.bindApi(getClientApi()), "eglBindAPI");

    const bool isSurfaceless = egl_.hasExtension(display_, "EGL_KHR_surfaceless_context");
    const EGLint configAttributes[] = {EGL_RENDERABLE_TYPE, version_.isEs ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT,
                                       EGL_SURFACE_TYPE, isSurfaceless ? 0 : EGL_PBUFFER_BIT, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    checkCall(egl_.chooseConfig(display_, configAttributes, &config, 1, &count) && count > 0, "eglChooseConfig");

    for (const bool requestsResetNotification : {true, false}) {
      context_ =
          egl_.createContext(display_, config, EGL_NO_CONTEXT, buildAttributes(requestsResetNotification).data());
      if (context_ != EGL_NO_CONTEXT) break;
    }
    checkCall(context_ != EGL_NO_CONTEXT, "eglCreateContext");
    if (!isSurfaceless) {
      const EGLint size[] = {EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
      surface_ = egl_.createPbuffer(display_, config, size);
      checkCall(surface_ != EGL_NO_SURFACE, "eglCreatePbufferSurface");
    }
    makeCurrent();
  }

  void makeCurrent() override {
    checkCall(egl_.bindApi(getClientApi()) && egl_.makeCurrent(display_, surface_, surface_, context_),
              "eglMakeCurrent");
  }

  Device::ProcLoader getLoader() const override { return egl_.getProcAddress; }

 private:
  EGLenum getClientApi() const { return version_.isEs ? EGL_OPENGL_ES_API : EGL_OPENGL_API; }

  void checkCall(bool succeeded, std::string_view call) const {
    if (succeeded) return;
    failDevice("{} failed for OpenGL {}{}.{} ({:#x})", call, version_.isEs ? "ES " : "", version_.major, version_.minor,
               egl_.getError());
  }

  /// Without reset notification, a driver may terminate the process after a GPU reset, or continue with wrong results.
  std::vector<EGLint> buildAttributes(bool requestsResetNotification) const {
    std::vector<EGLint> list = {EGL_CONTEXT_MAJOR_VERSION, version_.major};
    const auto add = [&](EGLint name, EGLint value) { list.insert(list.end(), {name, value}); };
    if (version_.minor > 0) add(EGL_CONTEXT_MINOR_VERSION, version_.minor);
    if (!version_.isEs) add(EGL_CONTEXT_OPENGL_PROFILE_MASK, EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT);
    if (requestsResetNotification) {
      add(version_.isEs ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT
                        : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_KHR,
          EGL_LOSE_CONTEXT_ON_RESET);
    }
    list.push_back(EGL_NONE);
    return list;
  }

  const Egl& egl_;
  EGLDisplay display_;
  Version version_;
  EGLContext context_ = EGL_NO_CONTEXT;
  EGLSurface surface_ = EGL_NO_SURFACE;
};

}  // namespace

bool containsToken(const char* list, std::string_view token) {
  return list != nullptr && fmt::format(" {} ", list).contains(fmt::format(" {} ", token));
}

bool Egl::hasExtension(EGLDisplay display, std::string_view extension) const {
  return containsToken(queryString(display, EGL_EXTENSIONS), extension);
}

EGLDisplay Egl::getPlatformDisplay(EGLenum platform, void* native, const std::vector<EGLint>& attributes) const {
  const auto get = findExtensionFunction<PFNEGLGETPLATFORMDISPLAYEXTPROC>("eglGetPlatformDisplayEXT");
  return get != nullptr ? get(platform, native, attributes.data()) : EGL_NO_DISPLAY;
}

std::unique_ptr<Context> Egl::openContext(EGLDisplay display, Version version) const {
  auto context = std::make_unique<EglContext>(*this, display, version);
  context->create();
  return context;
}

}  // namespace texelrt::gl
