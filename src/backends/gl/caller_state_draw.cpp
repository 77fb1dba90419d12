// The part of CallerState that affects draws, in pipeline order.
#include <array>

#include "backends/gl/caller_state.h"

namespace texelrt::gl {

int CallerState::getViewportCount() const {
  return gl_.ViewportArrayv != nullptr ? gl_.queryInteger(GL_MAX_VIEWPORTS) : 1;
}

void CallerState::saveViewports() {
  const int count = getViewportCount();
  if (count == 1) {
    std::array<GLint, 4> box{};
    gl_.GetIntegerv(GL_VIEWPORT, box.data());
    restoreActions_.emplace_back([this, box] { gl_.Viewport(box[0], box[1], box[2], box[3]); });
    return;
  }
  std::vector<std::array<GLfloat, 4>> boxes(count);  // glViewport sets every viewport.
  for (int i = 0; i < count; ++i) gl_.GetFloati_v(GL_VIEWPORT, i, boxes[i].data());
  restoreActions_.emplace_back([this, count, boxes] { gl_.ViewportArrayv(0, count, boxes.front().data()); });
}

void CallerState::resetVertexPostProcessing() {
  // Before OpenGL 4.5, the restart index also applies to glDrawArrays.
  if (!gl_.isEs) disable(GL_PRIMITIVE_RESTART);
  if (gl_.supportsClipDistances) {
    for (int i = gl_.queryInteger(GL_MAX_CLIP_DISTANCES) - 1; i >= 0; --i) disable(GL_CLIP_DISTANCE0 + i);
  }
  if (gl_.ClipControl != nullptr) {
    resetInteger(GL_CLIP_ORIGIN, GL_LOWER_LEFT,
                 [this](GLint origin) { gl_.ClipControl(origin, gl_.queryInteger(GL_CLIP_DEPTH_MODE)); });
    resetInteger(GL_CLIP_DEPTH_MODE, GL_NEGATIVE_ONE_TO_ONE,
                 [this](GLint depthMode) { gl_.ClipControl(gl_.queryInteger(GL_CLIP_ORIGIN), depthMode); });
  }
  if (gl_.NV_clip_space_w_scaling != 0) disable(GL_VIEWPORT_POSITION_W_SCALE_NV);
  if (gl_.NV_viewport_swizzle != 0) resetViewportSwizzle();
}

void CallerState::resetViewportSwizzle() {
  using Swizzle = std::array<GLint, 4>;
  constexpr Swizzle kIdentity = {GL_VIEWPORT_SWIZZLE_POSITIVE_X_NV, GL_VIEWPORT_SWIZZLE_POSITIVE_Y_NV,
                                 GL_VIEWPORT_SWIZZLE_POSITIVE_Z_NV, GL_VIEWPORT_SWIZZLE_POSITIVE_W_NV};
  Swizzle savedSwizzle = kIdentity;
  for (GLenum i = 0; i < savedSwizzle.size(); ++i) gl_.GetIntegeri_v(GL_VIEWPORT_SWIZZLE_X_NV + i, 0, &savedSwizzle[i]);
  if (savedSwizzle == kIdentity) return;
  const auto setSwizzle = [this](const Swizzle& swizzle) {
    gl_.ViewportSwizzleNV(0, swizzle[0], swizzle[1], swizzle[2], swizzle[3]);
  };
  setSwizzle(kIdentity);
  restoreActions_.emplace_back([setSwizzle, savedSwizzle] { setSwizzle(savedSwizzle); });
}

void CallerState::resetRasterizer() {
  disable(GL_RASTERIZER_DISCARD);
  disable(GL_CULL_FACE);
  if (!gl_.isEs) disable(GL_POLYGON_SMOOTH);
  if (gl_.isCompatibilityProfile) disable(GL_POLYGON_STIPPLE);
  if (gl_.INTEL_blackhole_render != 0) disable(GL_BLACKHOLE_RENDER_INTEL);
  if (gl_.INTEL_conservative_rasterization != 0) disable(GL_CONSERVATIVE_RASTERIZATION_INTEL);
  if (gl_.NV_conservative_raster != 0) disable(GL_CONSERVATIVE_RASTERIZATION_NV);
  // It applies the multisample operations to single-sampled framebuffers.
  if (gl_.EXT_raster_multisample != 0) disable(GL_RASTER_MULTISAMPLE_EXT);
  if (gl_.PolygonMode != nullptr) resetPolygonMode();
  restoreActions_.emplace_back([this, hint = gl_.queryInteger(GL_FRAGMENT_SHADER_DERIVATIVE_HINT)] {
    gl_.Hint(GL_FRAGMENT_SHADER_DERIVATIVE_HINT, hint);
  });
}

void CallerState::resetPolygonMode() {
  std::array<GLint, 2> modes = {GL_FILL, GL_FILL};  // Front and back, which differ only in the compatibility profile.
  gl_.GetIntegerv(GL_POLYGON_MODE, modes.data());
  if (modes[0] == GL_FILL && modes[1] == GL_FILL) return;
  gl_.PolygonMode(GL_FRONT_AND_BACK, GL_FILL);
  restoreActions_.emplace_back([this, modes] {
    gl_.PolygonMode(GL_FRONT_AND_BACK, modes[0]);
    if (gl_.isCompatibilityProfile) gl_.PolygonMode(GL_BACK, modes[1]);
  });
}

// A coarse rate would compute one fragment for several texels.
void CallerState::resetShadingRate() {
  if (gl_.NV_shading_rate_image != 0) disable(GL_SHADING_RATE_IMAGE_NV);
  if (gl_.QCOM_shading_rate != 0)
    resetInteger(GL_SHADING_RATE_QCOM, GL_SHADING_RATE_1X1_PIXELS_QCOM, gl_.ShadingRateQCOM);
  if (gl_.EXT_fragment_shading_rate != 0)
    resetInteger(GL_SHADING_RATE_EXT, GL_SHADING_RATE_1X1_PIXELS_EXT, gl_.ShadingRateEXT);
}

void CallerState::resetFragmentTests() {
  disableIndexed(GL_SCISSOR_TEST, getViewportCount());
  if (gl_.NV_scissor_exclusive != 0) disableIndexed(GL_SCISSOR_TEST_EXCLUSIVE_NV, getViewportCount());
  if (gl_.EXT_window_rectangles != 0) resetWindowRectangles();
  if (gl_.NV_representative_fragment_test != 0) disable(GL_REPRESENTATIVE_FRAGMENT_TEST_NV);
  if (gl_.isCompatibilityProfile || gl_.QCOM_alpha_test != 0) disable(GL_ALPHA_TEST);
}

void CallerState::resetWindowRectangles() {
  const GLint mode = gl_.queryInteger(GL_WINDOW_RECTANGLE_MODE_EXT, GL_EXCLUSIVE_EXT);
  const GLint count = gl_.queryInteger(GL_NUM_WINDOW_RECTANGLES_EXT);
  if (mode == GL_EXCLUSIVE_EXT && count == 0) return;
  std::vector<GLint> boxes(size_t{4} * count);
  for (int i = 0; i < count; ++i) gl_.GetIntegeri_v(GL_WINDOW_RECTANGLE_EXT, i, &boxes[size_t{4} * i]);
  gl_.WindowRectanglesEXT(GL_EXCLUSIVE_EXT, 0, nullptr);
  restoreActions_.emplace_back([this, mode, count, boxes] { gl_.WindowRectanglesEXT(mode, count, boxes.data()); });
}

void CallerState::resetColorWrites() {
  const int drawBufferCount = gl_.ColorMaski != nullptr ? gl_.queryInteger(GL_MAX_DRAW_BUFFERS) : 1;
  disableIndexed(GL_BLEND, drawBufferCount);
  disable(GL_DITHER);
  // Shaders write linear values to sRGB textures, since OpenGL ES 3.0 cannot turn the encoding off.
  if (!gl_.isEs || gl_.EXT_sRGB_write_control != 0) enable(GL_FRAMEBUFFER_SRGB);
  if (gl_.supportsLogicOp) disable(GL_COLOR_LOGIC_OP);
  if (gl_.NV_fragment_coverage_to_color != 0) disable(GL_FRAGMENT_COVERAGE_TO_COLOR_NV);
  for (int i = 0; i < drawBufferCount; ++i) {
    std::array<GLint, 4> mask{};
    if (drawBufferCount == 1) {
      gl_.GetIntegerv(GL_COLOR_WRITEMASK, mask.data());
    } else {
      gl_.GetIntegeri_v(GL_COLOR_WRITEMASK, i, mask.data());
    }
    if (mask[0] != 0 && mask[1] != 0 && mask[2] != 0 && mask[3] != 0) continue;
    const auto setMask = [this, drawBufferCount, i](const std::array<GLint, 4>& enabled) {
      if (drawBufferCount == 1) {
        gl_.ColorMask(enabled[0] != 0, enabled[1] != 0, enabled[2] != 0, enabled[3] != 0);
      } else {
        gl_.ColorMaski(i, enabled[0] != 0, enabled[1] != 0, enabled[2] != 0, enabled[3] != 0);
      }
    };
    setMask({1, 1, 1, 1});
    restoreActions_.emplace_back([setMask, mask] { setMask(mask); });
  }
}

}  // namespace texelrt::gl
