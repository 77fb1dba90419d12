#include <optional>

#include "backends/gl/caller_state.h"
#include "backends/gl/context.h"
#include "base/fail.h"
#include "texelrt/test_support.h"

namespace texelrt::test {

struct OffscreenContext::State {
  State(int width, int height, const DeviceOptions& options)
      : width(width), height(height), options(options), context(gl::openContext(options)), api(context->getLoader()) {}

  void attach(GLenum attachment, GLenum format) const {
    GLuint renderbuffer = 0;
    api.GenRenderbuffers(1, &renderbuffer);
    api.BindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    api.RenderbufferStorage(GL_RENDERBUFFER, format, width, height);
    api.FramebufferRenderbuffer(GL_FRAMEBUFFER, attachment, GL_RENDERBUFFER, renderbuffer);
  }

  int width;
  int height;
  DeviceOptions options;
  std::unique_ptr<gl::Context> context;
  gl::Api api;
  GLuint framebuffer = 0;
  std::optional<Device> device;
};

OffscreenContext::OffscreenContext(int width, int height, const DeviceOptions& options)
    : state_(std::make_unique<State>(width, height, options)) {
  const gl::Api& api = state_->api;
  api.GenFramebuffers(1, &state_->framebuffer);
  api.BindFramebuffer(GL_FRAMEBUFFER, state_->framebuffer);
  state_->attach(GL_COLOR_ATTACHMENT0, GL_RGBA8);
  state_->attach(GL_DEPTH_STENCIL_ATTACHMENT, GL_DEPTH24_STENCIL8);
  // A surfaceless context starts with an empty viewport and scissor box.
  api.Viewport(0, 0, width, height);
  api.Scissor(0, 0, width, height);
  api.Clear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT | GL_STENCIL_BUFFER_BIT);
  api.checkErrors(fmt::format("making a framebuffer of {}×{}", width, height));
}

OffscreenContext::~OffscreenContext() = default;

Device::ProcLoader OffscreenContext::getProcLoader() const { return state_->context->getLoader(); }

uint32_t OffscreenContext::getFramebuffer() const { return state_->framebuffer; }

const Device& OffscreenContext::getDevice() {
  if (!state_->device) state_->device = Device::adoptCurrentContext(getProcLoader(), state_->options);
  return *state_->device;
}

Tensor OffscreenContext::readPixels() const {
  const gl::Api& api = state_->api;
  const size_t rowSize = size_t{4} * state_->width;
  std::vector<uint8_t> bytes(rowSize * state_->height);
  {
    const gl::CallerState savedState(api, target::ShaderStage::Fragment, 0);
    api.BindFramebuffer(GL_READ_FRAMEBUFFER, state_->framebuffer);
    api.ReadPixels(0, 0, state_->width, state_->height, GL_RGBA, GL_UNSIGNED_BYTE, bytes.data());
  }
  Tensor image(DataType::Float32, {state_->height, state_->width, 4});
  auto out = image.mutableData<float>().begin();
  for (int row = state_->height - 1; row >= 0; --row) {
    for (const uint8_t byte : std::span(bytes).subspan(row * rowSize, rowSize)) *out++ = static_cast<float>(byte) / 255;
  }
  return image;
}

}  // namespace texelrt::test
