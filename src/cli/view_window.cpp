#include "cli/view_window.h"

#include <algorithm>
#include <cmath>

#include "texelrt/picture.h"

namespace texelrt::cli {
namespace {

std::unique_ptr<gl::Window> openWindow(const DeviceOptions& options) {
  std::string reason;
  for (const gl::Version version : gl::listAcceptableVersions(options)) {
    try {
      return std::make_unique<gl::Window>(version);
    } catch (const Error& error) {
      reason = error.what();
    }
  }
  failDevice(
      "no window could be opened: {}\nA window needs a display and libglfw3. Without them, use: texelrt run -o "
      "FILE.png",
      reason);
}

int scaleLength(int length, double factor) { return std::max(1, static_cast<int>(std::lround(length * factor))); }

double computeFitScale(const Texture& image, double width, double height) {
  return std::min(width / image.width, height / image.height);
}

}  // namespace

SplitWindow::SplitWindow(const DeviceOptions& options)
    : window_(openWindow(options)), glfw_(window_->getGlfw()), gl_(window_->getLoader()) {
  gl_.GenFramebuffers(1, &framebuffer_);
}

Texture SplitWindow::makeTexture(int64_t width, int64_t height) const {
  const GLint limit = gl_.queryInteger(GL_MAX_TEXTURE_SIZE);
  if (std::min(width, height) < 1 || std::max(width, height) > limit) {
    failUnsupported("an image of {}×{} cannot be shown: this driver's textures have sides of 1 to {}", width, height,
                    limit);
  }
  Texture texture{.width = static_cast<int>(width), .height = static_cast<int>(height)};
  gl_.GenTextures(1, &texture.name);
  gl_.BindTexture(GL_TEXTURE_2D, texture.name);
  gl_.TexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
  gl_.TexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, texture.width, texture.height, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
  gl_.checkErrors("making a texture");
  return texture;
}

bool SplitWindow::canUpload(const Tensor& image) const {
  return std::max(image.shape()[0], image.shape()[1]) <= gl_.queryInteger(GL_MAX_TEXTURE_SIZE);
}

Texture SplitWindow::upload(const Tensor& image) const {
  const int64_t height = image.shape()[0];
  const int64_t width = image.shape()[1];
  const Tensor pixels = pictureToTensor(image, {.type = DataType::UInt8, .shape = {{{height}, {width}, {4}}}});
  const Texture texture = makeTexture(width, height);
  gl_.TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, texture.width, texture.height, GL_RGBA, GL_UNSIGNED_BYTE,
                    pixels.bytes().data());
  return texture;
}

void SplitWindow::show(const std::string& title, const Texture& left, const Texture& right) {
  GLFWwindow* handle = window_->getHandle();
  glfw_.setWindowTitle(handle, title.c_str());
  glfw_.setInputMode(handle, GLFW_STICKY_KEYS, GLFW_TRUE);
  glfw_.setInputMode(handle, GLFW_STICKY_MOUSE_BUTTONS, GLFW_TRUE);
  fitToScreen(right);
  glfw_.showWindow(handle);
  while (glfw_.windowShouldClose(handle) == GLFW_FALSE && !isPressed(GLFW_KEY_ESCAPE) && !isPressed(GLFW_KEY_Q)) {
    handleInput();
    draw(left, right);
    glfw_.swapBuffers(handle);
    glfw_.waitEvents();
  }
}

void SplitWindow::fitToScreen(const Texture& image) const {
  constexpr int kMinWindowSide = 256;
  constexpr double kMaxScreenFraction = 0.9;
  double factor = std::max(1, kMinWindowSide / std::max(image.width, image.height));
  GLFWmonitor* monitor = glfw_.getPrimaryMonitor();
  if (const GLFWvidmode* screen = monitor != nullptr ? glfw_.getVideoMode(monitor) : nullptr) {
    factor = std::min(factor, kMaxScreenFraction * computeFitScale(image, screen->width, screen->height));
  }
  glfw_.setWindowSize(window_->getHandle(), scaleLength(image.width, factor), scaleLength(image.height, factor));
}

void SplitWindow::handleInput() {
  constexpr double kStep = 1.0 / 32;
  if (isPressed(GLFW_KEY_LEFT)) split_ -= kStep;
  if (isPressed(GLFW_KEY_RIGHT)) split_ += kStep;
  if (glfw_.getMouseButton(window_->getHandle(), GLFW_MOUSE_BUTTON_LEFT) == GLFW_PRESS) {
    double x = 0;
    int width = 0;
    glfw_.getCursorPos(window_->getHandle(), &x, nullptr);
    glfw_.getWindowSize(window_->getHandle(), &width, nullptr);
    split_ = x / std::max(width, 1);
  }
  split_ = std::clamp(split_, 0.0, 1.0);
}

void SplitWindow::draw(const Texture& left, const Texture& right) const {
  int width = 0;
  int height = 0;
  glfw_.getFramebufferSize(window_->getHandle(), &width, &height);
  const double factor = computeFitScale(right, width, height);
  const int x = (width - scaleLength(right.width, factor)) / 2;
  const int y = (height - scaleLength(right.height, factor)) / 2;
  const auto fill = [&](int from, int to, float grey) {
    gl_.Scissor(from, 0, to - from, height);
    gl_.ClearColor(grey, grey, grey, 1);
    gl_.Clear(GL_COLOR_BUFFER_BIT);
  };
  const auto paint = [&](int from, int to, const Texture& texture) {
    fill(from, to, 0);
    gl_.FramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.name, 0);
    gl_.BlitFramebuffer(0, 0, texture.width, texture.height, x, height - y, width - x, y, GL_COLOR_BUFFER_BIT,
                        GL_LINEAR);
  };

  const auto line = static_cast<int>(std::lround(split_ * width));
  gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer_);
  gl_.Enable(GL_SCISSOR_TEST);
  paint(0, line, left);
  paint(line, width, right);
  fill(line - 1, line + 1, 1);
  gl_.Disable(GL_SCISSOR_TEST);
  gl_.checkErrors("drawing the window");
}

}  // namespace texelrt::cli
