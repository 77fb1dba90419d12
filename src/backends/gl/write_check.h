// Detects a draw or dispatch that the driver dropped without reporting an error. Everything here needs the context to
// be current, and waits for the GPU.
#pragma once

#include <functional>

#include "backends/gl/storage.h"

namespace texelrt::gl {

/// Throws unless `draw` writes texel (x, y) of the first attachment of `framebuffer`, which is the bound draw
/// framebuffer. Clears that attachment first. May call `draw` again.
void checkDrawWrites(const Api& gl, GLuint framebuffer, texture::TexelFormat format, int x, int y,
                     const std::function<void()>& draw);

/// Throws unless `dispatch` writes to `buffer`, whose previous contents are lost. May call `dispatch` again.
void checkDispatchWrites(const Api& gl, GlStorage& buffer, const std::function<void()>& dispatch);

/// Whether a no-op DRM shim replaces the kernel's GPU device, as under tools/drivers/run.sh. The driver
/// then compiles shaders, but nothing is executed.
bool isNoOpShimPreloaded();

}  // namespace texelrt::gl
