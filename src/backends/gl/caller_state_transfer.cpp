// The part of CallerState that affects glTexSubImage3D and glReadPixels.
#include <array>

#include "backends/gl/caller_state.h"

namespace texelrt::gl {

void CallerState::resetPixelStore() {
  const auto reset = [this](GLenum name, GLint defaultValue) {
    resetInteger(name, defaultValue, [this, name](GLint value) { gl_.PixelStorei(name, value); });
  };
  reset(GL_PACK_ALIGNMENT, 4);
  reset(GL_UNPACK_ALIGNMENT, 4);
  for (const GLenum name :
       {GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS, GL_PACK_SKIP_PIXELS, GL_UNPACK_ROW_LENGTH, GL_UNPACK_IMAGE_HEIGHT,
        GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES}) {
    reset(name, 0);
  }
  if (!gl_.isEs) {
    reset(GL_PACK_SWAP_BYTES, GL_FALSE);
    reset(GL_UNPACK_SWAP_BYTES, GL_FALSE);
  }
  if (gl_.ANGLE_pack_reverse_row_order != 0) reset(GL_PACK_REVERSE_ROW_ORDER_ANGLE, GL_FALSE);
  if (gl_.MESA_pack_invert != 0) reset(GL_PACK_INVERT_MESA, GL_FALSE);

  saveBufferBinding(GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING);
  saveBufferBinding(GL_PIXEL_UNPACK_BUFFER, GL_PIXEL_UNPACK_BUFFER_BINDING);
  gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
  gl_.BindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
}

void CallerState::resetColorClamping() {
  const auto reset = [this](GLenum name) {
    resetInteger(name, GL_FIXED_ONLY, [this, name](GLint value) { gl_.ClampColor(name, value); });
  };
  if (!gl_.isEs) reset(GL_CLAMP_READ_COLOR);
  if (gl_.isCompatibilityProfile) reset(GL_CLAMP_FRAGMENT_COLOR);
}

void CallerState::resetPixelTransfer() {
  if (!gl_.isCompatibilityProfile) return;
  resetInteger(GL_MAP_COLOR, GL_FALSE, [this](GLint value) { gl_.PixelTransferi(GL_MAP_COLOR, value); });
  resetScalesAndBiases({GL_RED_SCALE, GL_GREEN_SCALE, GL_BLUE_SCALE, GL_ALPHA_SCALE},
                       {GL_RED_BIAS, GL_GREEN_BIAS, GL_BLUE_BIAS, GL_ALPHA_BIAS});
  if (gl_.ARB_imaging != 0) resetImaging();
}

void CallerState::resetImaging() {
  for (const GLenum capability : {GL_COLOR_TABLE, GL_POST_CONVOLUTION_COLOR_TABLE, GL_POST_COLOR_MATRIX_COLOR_TABLE,
                                  GL_CONVOLUTION_2D, GL_SEPARABLE_2D, GL_HISTOGRAM, GL_MINMAX}) {
    disable(capability);
  }
  resetScalesAndBiases(
      {GL_POST_CONVOLUTION_RED_SCALE, GL_POST_CONVOLUTION_GREEN_SCALE, GL_POST_CONVOLUTION_BLUE_SCALE,
       GL_POST_CONVOLUTION_ALPHA_SCALE, GL_POST_COLOR_MATRIX_RED_SCALE, GL_POST_COLOR_MATRIX_GREEN_SCALE,
       GL_POST_COLOR_MATRIX_BLUE_SCALE, GL_POST_COLOR_MATRIX_ALPHA_SCALE},
      {GL_POST_CONVOLUTION_RED_BIAS, GL_POST_CONVOLUTION_GREEN_BIAS, GL_POST_CONVOLUTION_BLUE_BIAS,
       GL_POST_CONVOLUTION_ALPHA_BIAS, GL_POST_COLOR_MATRIX_RED_BIAS, GL_POST_COLOR_MATRIX_GREEN_BIAS,
       GL_POST_COLOR_MATRIX_BLUE_BIAS, GL_POST_COLOR_MATRIX_ALPHA_BIAS});

  using Matrix = std::array<GLfloat, 16>;
  constexpr Matrix kIdentity = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
  Matrix savedMatrix = kIdentity;
  gl_.GetFloatv(GL_COLOR_MATRIX, savedMatrix.data());
  if (savedMatrix == kIdentity) return;
  const auto loadColorMatrix = [this, savedMode = gl_.queryInteger(GL_MATRIX_MODE)](const Matrix& matrix) {
    gl_.MatrixMode(GL_COLOR);
    gl_.LoadMatrixf(matrix.data());
    gl_.MatrixMode(savedMode);
  };
  loadColorMatrix(kIdentity);
  restoreActions_.emplace_back([loadColorMatrix, savedMatrix] { loadColorMatrix(savedMatrix); });
}

void CallerState::resetScalesAndBiases(std::initializer_list<GLenum> scaleNames,
                                       std::initializer_list<GLenum> biasNames) {
  const auto reset = [this](GLenum name, GLfloat defaultValue) {
    GLfloat savedValue = defaultValue;
    gl_.GetFloatv(name, &savedValue);
    if (savedValue == defaultValue) return;
    gl_.PixelTransferf(name, defaultValue);
    restoreActions_.emplace_back([this, name, savedValue] { gl_.PixelTransferf(name, savedValue); });
  };
  for (const GLenum name : scaleNames) reset(name, 1);
  for (const GLenum name : biasNames) reset(name, 0);
}

}  // namespace texelrt::gl
