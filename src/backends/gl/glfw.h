// GLFW, opened at run time, and its windows.
#pragma once

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include "backends/gl/context.h"
#include "backends/gl/library.h"

namespace texelrt::gl {

#define TEXELRT_GLFW_FUNCTION(member, name) decltype(&(name)) const member = findSymbol<decltype(&(name))>(#name)

struct Glfw : Library {
  using Library::Library;

  TEXELRT_GLFW_FUNCTION(init, glfwInit);
  TEXELRT_GLFW_FUNCTION(getError, glfwGetError);
  TEXELRT_GLFW_FUNCTION(defaultWindowHints, glfwDefaultWindowHints);
  TEXELRT_GLFW_FUNCTION(windowHint, glfwWindowHint);
  TEXELRT_GLFW_FUNCTION(createWindow, glfwCreateWindow);
  TEXELRT_GLFW_FUNCTION(destroyWindow, glfwDestroyWindow);
  TEXELRT_GLFW_FUNCTION(makeContextCurrent, glfwMakeContextCurrent);
  TEXELRT_GLFW_FUNCTION(getProcAddress, glfwGetProcAddress);
  TEXELRT_GLFW_FUNCTION(showWindow, glfwShowWindow);
  TEXELRT_GLFW_FUNCTION(setWindowSize, glfwSetWindowSize);
  TEXELRT_GLFW_FUNCTION(setWindowTitle, glfwSetWindowTitle);
  TEXELRT_GLFW_FUNCTION(getWindowSize, glfwGetWindowSize);
  TEXELRT_GLFW_FUNCTION(getFramebufferSize, glfwGetFramebufferSize);
  TEXELRT_GLFW_FUNCTION(getPrimaryMonitor, glfwGetPrimaryMonitor);
  TEXELRT_GLFW_FUNCTION(getVideoMode, glfwGetVideoMode);
  TEXELRT_GLFW_FUNCTION(getCursorPos, glfwGetCursorPos);
  TEXELRT_GLFW_FUNCTION(getMouseButton, glfwGetMouseButton);
  TEXELRT_GLFW_FUNCTION(getKey, glfwGetKey);
  TEXELRT_GLFW_FUNCTION(setInputMode, glfwSetInputMode);
  TEXELRT_GLFW_FUNCTION(swapBuffers, glfwSwapBuffers);
  TEXELRT_GLFW_FUNCTION(waitEvents, glfwWaitEvents);
  TEXELRT_GLFW_FUNCTION(windowShouldClose, glfwWindowShouldClose);
};

#undef TEXELRT_GLFW_FUNCTION

/// A GLFW window, initially hidden, and its context.
class Window final : public Context {
 public:
  explicit Window(Version version);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() override;

  void makeCurrent() override { glfw_.makeContextCurrent(handle_); }
  Device::ProcLoader getLoader() const override { return glfw_.getProcAddress; }

  const Glfw& getGlfw() const { return glfw_; }
  GLFWwindow* getHandle() const { return handle_; }

 private:
  const Glfw& glfw_;
  GLFWwindow* handle_ = nullptr;
};

}  // namespace texelrt::gl
