#include "backends/gl/conditional_render.h"

#include <array>
#include <utility>

#include "backends/gl/storage.h"
#include "base/fail.h"

namespace texelrt::gl {
namespace {

bool isNoErrorContext(const Api& gl) {
  return gl.KHR_no_error != 0 && (!gl.isEs || gl.version >= 32) &&
         (gl.queryInteger(GL_CONTEXT_FLAGS) & GL_CONTEXT_FLAG_NO_ERROR_BIT_KHR) != 0;
}

}  // namespace

// Detection relies on an error, which is undefined behavior in a context without error checking.
ConditionalRenderBypass::ConditionalRenderBypass(const Api& gl)
    : gl_(gl), isDetectable_(gl.BeginConditionalRender != nullptr && !isNoErrorContext(gl)) {}

void ConditionalRenderBypass::suspendCondition() {
  gl_.clearErrors();
  if (!isDetectable_) return;
  if (emptyQuery_ == 0) createEmptyQuery();
  if (!isConditionActive() || !isRenderingDiscarded()) return;
  if (emptyQuery_ == 0) {
    failDevice(
        "conditional rendering is discarding the adopted context's draws while an occlusion query is active; call "
        "glEndConditionalRender or glEndQuery first");
  }
  gl_.EndConditionalRender();
  isSuspended_ = true;
}

void ConditionalRenderBypass::resumeCondition() {
  if (!std::exchange(isSuspended_, false)) return;
  gl_.BeginConditionalRender(emptyQuery_, GL_QUERY_WAIT);
  mayQueryBeInUse_ = true;
}

// A driver may keep a raw pointer to the active condition's query, so such a query is left for the context to free.
void ConditionalRenderBypass::deleteQuery() {
  if (emptyQuery_ != 0 && !mayQueryBeInUse_) gl_.DeleteQueries(1, &emptyQuery_);
}

// Leaves `emptyQuery_` at 0 while the caller has an occlusion query active, since those cannot nest.
void ConditionalRenderBypass::createEmptyQuery() {
  GLuint query = 0;
  gl_.GenQueries(1, &query);
  gl_.BeginQuery(GL_ANY_SAMPLES_PASSED, query);
  if (gl_.GetError() != GL_NO_ERROR) {
    gl_.DeleteQueries(1, &query);
    return;
  }
  gl_.EndQuery(GL_ANY_SAMPLES_PASSED);
  emptyQuery_ = query;
}

// Nesting raises GL_INVALID_OPERATION. Query 0 alone raises GL_INVALID_VALUE.
bool ConditionalRenderBypass::isConditionActive() const {
  gl_.BeginConditionalRender(emptyQuery_, GL_QUERY_NO_WAIT);
  const GLenum error = gl_.GetError();
  if (error == GL_NO_ERROR) gl_.EndConditionalRender();
  return error == GL_INVALID_OPERATION;
}

// Clears are subject to the condition, and uploads and readbacks are not.
bool ConditionalRenderBypass::isRenderingDiscarded() const {
  gl_.Finish();  // A GL_QUERY_NO_WAIT condition starts to discard only once its result is available.
  using Texel = std::array<GLuint, 4>;
  constexpr Texel kClearValue = {1, 1, 1, 1};
  Texel texel{};
  TextureArray texture(gl_, {.format = texture::TexelFormat::Bits32}, nullptr);
  texture.upload({}, std::as_bytes(std::span(texel)));
  gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, texture.getFramebuffer(0, 1));
  gl_.ClearBufferuiv(GL_COLOR, 0, kClearValue.data());
  texture.download({}, std::as_writable_bytes(std::span(texel)));
  return texel != kClearValue;
}

}  // namespace texelrt::gl
