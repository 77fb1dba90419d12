#include "backends/gl/glfw.h"

#include <mutex>

namespace texelrt::gl {
namespace {

std::mutex windowMutex;  // GLFW keeps its hints and its list of windows in globals.

/// glfwTerminate is never called, because the application may also be using GLFW.
const Glfw& loadGlfw() {
  static const Glfw& glfw = *new Glfw("libglfw.so.3");
  return glfw;
}

[[noreturn]] void failWithLastError(const Glfw& glfw) {
  const char* reason = nullptr;
  glfw.getError(&reason);
  failDevice("{}", reason != nullptr ? reason : "GLFW failed without an error description");
}

}  // namespace

Window::Window(Version version) : glfw_(loadGlfw()) {
  const std::lock_guard lock(windowMutex);
  if (!glfw_.init()) failWithLastError(glfw_);
  for (const int creator : {GLFW_NATIVE_CONTEXT_API, GLFW_EGL_CONTEXT_API}) {
    glfw_.defaultWindowHints();
    glfw_.windowHint(GLFW_VISIBLE, GLFW_FALSE);
    glfw_.windowHint(GLFW_CONTEXT_CREATION_API, creator);
    glfw_.windowHint(GLFW_CLIENT_API, version.isEs ? GLFW_OPENGL_ES_API : GLFW_OPENGL_API);
    glfw_.windowHint(GLFW_CONTEXT_VERSION_MAJOR, version.major);
    glfw_.windowHint(GLFW_CONTEXT_VERSION_MINOR, version.minor);
    if (!version.isEs) glfw_.windowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    handle_ = glfw_.createWindow(1, 1, "texelrt", nullptr, nullptr);
    if (handle_ != nullptr) break;
  }
  if (handle_ == nullptr) failWithLastError(glfw_);
  glfw_.defaultWindowHints();
  glfw_.makeContextCurrent(handle_);
}

Window::~Window() {
  const std::lock_guard lock(windowMutex);
  glfw_.destroyWindow(handle_);
}

std::vector<Platform> listGlfwPlatforms() {
  return {{"GLFW", Platform::Role::Any, [](Version version) { return std::make_unique<Window>(version); }}};
}

}  // namespace texelrt::gl
