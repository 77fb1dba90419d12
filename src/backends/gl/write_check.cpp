// A shader may write the value that its target was filled with. An unchanged target is therefore tried again with
// another value, which the same shader on the same inputs cannot match too.
#include "backends/gl/write_check.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "base/fail.h"

namespace texelrt::gl {
namespace {

using TexelBytes = std::array<std::byte, 16>;

[[noreturn]] void failDropped(const Api& gl, std::string_view command) {
  gl.checkErrors("running passes");
  gl.checkNotLost();
  failDevice(
      "the driver dropped a {} without reporting an error, as it does when a shader needs too many registers; "
      "--tuning targets=1,unroll=1 generates smaller shaders",
      command);
}

/// The encoding is the driver's choice, since a caller's texture may have any color-renderable format.
TexelBytes readTexel(const Api& gl, texture::TexelFormat format, int x, int y) {
  GLenum layout = isIntegerFormat(format) ? GL_RGBA_INTEGER : GL_RGBA;
  GLenum type = isIntegerFormat(format) ? GL_UNSIGNED_INT : GL_FLOAT;
  if (gl.isEs) {
    layout = gl.queryInteger(GL_IMPLEMENTATION_COLOR_READ_FORMAT);
    type = gl.queryInteger(GL_IMPLEMENTATION_COLOR_READ_TYPE);
  }
  alignas(GLuint) TexelBytes texel{};
  gl.ReadPixels(x, y, 1, 1, layout, type, texel.data());
  return texel;
}

bool changesFilledBuffer(const Api& gl, GlStorage& buffer, size_t byteCount, std::byte fillValue,
                         const std::function<void()>& dispatch) {
  std::vector<std::byte> bytes(byteCount, fillValue);
  gl.MemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
  buffer.upload({}, bytes);
  dispatch();
  gl.MemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT);
  buffer.download({}, bytes);
  return std::ranges::any_of(bytes, [&](std::byte value) { return value != fillValue; });
}

}  // namespace

void checkDrawWrites(const Api& gl, GLuint framebuffer, texture::TexelFormat format, int x, int y,
                     const std::function<void()>& draw) {
  gl.BindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
  for (const int clearValue : {1, 0}) {
    clearAttachment(gl, 0, format, clearValue);
    const TexelBytes clearedTexel = readTexel(gl, format, x, y);
    draw();
    if (readTexel(gl, format, x, y) != clearedTexel) return;
  }
  failDropped(gl, "draw");
}

void checkDispatchWrites(const Api& gl, GlStorage& buffer, const std::function<void()>& dispatch) {
  // Nearly every pass writes the start of its buffer, which spares transferring the rest.
  const auto byteCount = static_cast<size_t>(buffer.getSpec().getByteCount());
  if (changesFilledBuffer(gl, buffer, std::min(byteCount, sizeof(TexelBytes)), std::byte{0xFF}, dispatch)) return;
  for (const std::byte fillValue : {std::byte{0xFF}, std::byte{0}}) {
    if (changesFilledBuffer(gl, buffer, byteCount, fillValue, dispatch)) return;
  }
  failDropped(gl, "dispatch");
}

bool isNoOpShimPreloaded() {
  const char* libraries = std::getenv("LD_PRELOAD");
  return libraries != nullptr && std::string_view(libraries).contains("_noop_drm_shim");
}

}  // namespace texelrt::gl
