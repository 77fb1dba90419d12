// A window that shows two textures, split by a movable vertical divider.
#pragma once

#include "backends/gl/api.h"
#include "backends/gl/glfw.h"
#include "texelrt/bindings.h"

namespace texelrt::cli {

/// The window's GL context is current for the object's lifetime, and owns the textures made here.
class SplitWindow {
 public:
  explicit SplitWindow(const DeviceOptions& options);

  Device::ProcLoader getLoader() const { return window_->getLoader(); }

  /// An RGBA8 texture whose first row is the image's top row.
  Texture makeTexture(int64_t width, int64_t height) const;
  bool canUpload(const Tensor& image) const;  ///< Whether it fits a texture.
  Texture upload(const Tensor& image) const;

  /// Blocks until the window is closed. Both textures are drawn at the aspect ratio of `right`.
  void show(const std::string& title, const Texture& left, const Texture& right);

 private:
  void fitToScreen(const Texture& image) const;
  void handleInput();
  void draw(const Texture& left, const Texture& right) const;
  bool isPressed(int key) const { return glfw_.getKey(window_->getHandle(), key) == GLFW_PRESS; }

  std::unique_ptr<gl::Window> window_;
  const gl::Glfw& glfw_;
  gl::Api gl_;
  GLuint framebuffer_ = 0;
  double split_ = 0.5;  ///< The divider's position as a fraction of the window's width.
};

}  // namespace texelrt::cli
