// Saves, neutralizes and restores the state of a context that is shared with the caller's renderer.
#pragma once

#include <functional>
#include <vector>

#include "backends/gl/api.h"
#include "target/capabilities.h"

namespace texelrt::gl {

/// Saves all state that the device changes, and resets all state that its results depend on to the default. The
/// destructor restores both. Depth, stencil and multisample state has no effect, because the device's framebuffers are
/// single-sampled and have only color attachments. Conditional rendering cannot be queried: see conditional_render.h.
class CallerState {
 public:
  /// The device uses `unitCount` texture units and, for ShaderStage::Compute, as many storage buffer bindings.
  CallerState(const Api& gl, target::ShaderStage execution, int unitCount);
  CallerState(const CallerState&) = delete;
  CallerState& operator=(const CallerState&) = delete;
  ~CallerState();

 private:
  // caller_state.cpp
  void pauseTransformFeedback();
  void saveObjectBindings();
  void saveTextureUnits(int unitCount);
  void saveBufferBinding(GLenum target, GLenum bindingQuery);
  void saveBufferRange(GLenum target, GLuint index);
  void enable(GLenum capability);
  void disable(GLenum capability);
  void disableIndexed(GLenum capability, int indexCount);
  /// Calls `set(defaultValue)` now and `set` with the current value of `name` on restore, unless the two are equal.
  void resetInteger(GLenum name, GLint defaultValue, const std::function<void(GLint)>& set);

  // caller_state_transfer.cpp: state that affects uploads and readbacks.
  void resetPixelStore();
  void resetColorClamping();
  void resetPixelTransfer();
  void resetImaging();
  void resetScalesAndBiases(std::initializer_list<GLenum> scaleNames, std::initializer_list<GLenum> biasNames);

  // caller_state_draw.cpp: state that affects draws.
  int getViewportCount() const;
  void saveViewports();
  void resetVertexPostProcessing();
  void resetViewportSwizzle();
  void resetRasterizer();
  void resetPolygonMode();
  void resetShadingRate();
  void resetFragmentTests();
  void resetWindowRectangles();
  void resetColorWrites();

  const Api& gl_;
  std::vector<std::function<void()>> restoreActions_;  ///< Run in reverse order.
};

}  // namespace texelrt::gl
