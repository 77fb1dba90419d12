#include "backends/gl/caller_state.h"

#include <ranges>

namespace texelrt::gl {

CallerState::CallerState(const Api& gl, target::ShaderStage execution, int unitCount) : gl_(gl) {
  pauseTransformFeedback();
  saveObjectBindings();
  saveTextureUnits(unitCount);
  saveBufferBinding(GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING);
  saveBufferBinding(GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING);
  // Binding a range also sets the generic binding, which is therefore restored after the ranges.
  saveBufferBinding(GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING);
  saveBufferRange(GL_UNIFORM_BUFFER, 0);
  if (execution == target::ShaderStage::Compute) {
    saveBufferBinding(GL_SHADER_STORAGE_BUFFER, GL_SHADER_STORAGE_BUFFER_BINDING);
    for (int index = 0; index < unitCount; ++index) saveBufferRange(GL_SHADER_STORAGE_BUFFER, index);
  }
  // A compute device needs the rest too: the test for conditional rendering clears a texture and reads it back.
  resetPixelStore();
  resetColorClamping();
  resetPixelTransfer();
  saveViewports();
  resetVertexPostProcessing();
  resetRasterizer();
  resetShadingRate();
  resetFragmentTests();
  resetColorWrites();
}

CallerState::~CallerState() {
  for (const std::function<void()>& restore : std::views::reverse(restoreActions_)) restore();
}

void CallerState::pauseTransformFeedback() {
  if (gl_.PauseTransformFeedback == nullptr) return;
  if (gl_.queryInteger(GL_TRANSFORM_FEEDBACK_ACTIVE) == 0 || gl_.queryInteger(GL_TRANSFORM_FEEDBACK_PAUSED) != 0)
    return;
  gl_.PauseTransformFeedback();
  restoreActions_.emplace_back([this] { gl_.ResumeTransformFeedback(); });
}

void CallerState::saveObjectBindings() {
  restoreActions_.emplace_back(
      [this, program = gl_.queryInteger(GL_CURRENT_PROGRAM), vertexArray = gl_.queryInteger(GL_VERTEX_ARRAY_BINDING),
       draw = gl_.queryInteger(GL_DRAW_FRAMEBUFFER_BINDING), read = gl_.queryInteger(GL_READ_FRAMEBUFFER_BINDING)] {
        // A program that was flagged for deletion is deleted as soon as another one is used.
        gl_.UseProgram(gl_.IsProgram(program) == GL_TRUE ? program : 0);
        gl_.BindVertexArray(vertexArray);
        gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, draw);
        gl_.BindFramebuffer(GL_READ_FRAMEBUFFER, read);
      });
}

void CallerState::saveTextureUnits(int unitCount) {
  restoreActions_.emplace_back([this, active = gl_.queryInteger(GL_ACTIVE_TEXTURE)] { gl_.ActiveTexture(active); });
  // In descending order, which leaves unit 0 active for the device's uploads.
  for (int unit = unitCount - 1; unit >= 0; --unit) {
    gl_.ActiveTexture(GL_TEXTURE0 + unit);
    restoreActions_.emplace_back([this, unit, texture2d = gl_.queryInteger(GL_TEXTURE_BINDING_2D),
                                  textureArray = gl_.queryInteger(GL_TEXTURE_BINDING_2D_ARRAY),
                                  sampler = gl_.queryInteger(GL_SAMPLER_BINDING)] {
      gl_.ActiveTexture(GL_TEXTURE0 + unit);
      gl_.BindTexture(GL_TEXTURE_2D, texture2d);
      gl_.BindTexture(GL_TEXTURE_2D_ARRAY, textureArray);
      gl_.BindSampler(unit, sampler);
    });
  }
}

void CallerState::saveBufferBinding(GLenum target, GLenum bindingQuery) {
  restoreActions_.emplace_back([this, target, name = gl_.queryInteger(bindingQuery)] { gl_.BindBuffer(target, name); });
}

void CallerState::saveBufferRange(GLenum target, GLuint index) {
  const bool isUniformBuffer = target == GL_UNIFORM_BUFFER;
  GLint name = 0;
  GLint64 start = 0;
  GLint64 size = 0;
  gl_.GetIntegeri_v(isUniformBuffer ? GL_UNIFORM_BUFFER_BINDING : GL_SHADER_STORAGE_BUFFER_BINDING, index, &name);
  gl_.GetInteger64i_v(isUniformBuffer ? GL_UNIFORM_BUFFER_START : GL_SHADER_STORAGE_BUFFER_START, index, &start);
  gl_.GetInteger64i_v(isUniformBuffer ? GL_UNIFORM_BUFFER_SIZE : GL_SHADER_STORAGE_BUFFER_SIZE, index, &size);
  restoreActions_.emplace_back([=, this] {
    if (name != 0 && size > 0) {
      gl_.BindBufferRange(target, index, name, start, size);
    } else {
      gl_.BindBufferBase(target, index, name);
    }
  });
}

void CallerState::enable(GLenum capability) {
  if (gl_.IsEnabled(capability) == GL_TRUE) return;
  gl_.Enable(capability);
  restoreActions_.emplace_back([this, capability] { gl_.Disable(capability); });
}

void CallerState::disable(GLenum capability) {
  if (gl_.IsEnabled(capability) == GL_FALSE) return;
  gl_.Disable(capability);
  restoreActions_.emplace_back([this, capability] { gl_.Enable(capability); });
}

void CallerState::disableIndexed(GLenum capability, int indexCount) {
  if (indexCount == 1) {
    disable(capability);
    return;
  }
  for (int i = 0; i < indexCount; ++i) {
    if (gl_.IsEnabledi(capability, i) == GL_FALSE) continue;
    gl_.Disablei(capability, i);
    restoreActions_.emplace_back([this, capability, i] { gl_.Enablei(capability, i); });
  }
}

void CallerState::resetInteger(GLenum name, GLint defaultValue, const std::function<void(GLint)>& set) {
  const GLint savedValue = gl_.queryInteger(name, defaultValue);
  if (savedValue == defaultValue) return;
  set(defaultValue);
  restoreActions_.emplace_back([set, savedValue] { set(savedValue); });
}

}  // namespace texelrt::gl
