#include "backends/gl/storage.h"
#include "base/fail.h"

namespace texelrt::gl {

CallerTexture::CallerTexture(const Api& gl, const Texture& texture)
    : GlStorage(gl, {.kind = texture::StorageKind::CallerTexture, .width = texture.width, .height = texture.height}) {
  name_ = texture.name;
  if (gl.IsTexture(name_) == GL_FALSE) failInvalid("{} is not the name of a texture in this context", name_);
  gl.BindTexture(GL_TEXTURE_2D, name_);
  if (gl.GetError() != GL_NO_ERROR) failInvalid("texture {} is not a GL_TEXTURE_2D", name_);
  checkSize();
  format_ = queryFormat();
}

void CallerTexture::checkSize() const {
  if (getSpec().width < 1 || getSpec().height < 1)
    failInvalid("texture {} has width {} and height {}; both must be positive", name_, getSpec().width,
                getSpec().height);
  if (gl_.GetTexLevelParameteriv == nullptr) return;  // OpenGL ES 3.0 has no such query.
  GLint width = 0;
  GLint height = 0;
  gl_.GetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_WIDTH, &width);
  gl_.GetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_HEIGHT, &height);
  if (width != getSpec().width || height != getSpec().height) {
    failInvalid("texture {} is {}×{}, not {}×{}", name_, width, height, getSpec().width, getSpec().height);
  }
}

texture::CallerFormat CallerTexture::queryFormat() const {
  constexpr GLenum kFurtherSizes[] = {GL_FRAMEBUFFER_ATTACHMENT_GREEN_SIZE, GL_FRAMEBUFFER_ATTACHMENT_BLUE_SIZE,
                                      GL_FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE};
  // OpenGL ES 3.0 can query a texture's format only through a framebuffer attachment.
  GLuint framebuffer = 0;
  gl_.GenFramebuffers(1, &framebuffer);
  gl_.BindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffer);
  gl_.FramebufferTexture2D(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, name_, 0);
  const auto queryAttachment = [&](GLenum name) {
    GLint value = GL_NONE;
    gl_.GetFramebufferAttachmentParameteriv(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, &value);
    return value;
  };
  const GLint type = queryAttachment(GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
  const GLint encoding = queryAttachment(GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING);
  const auto hasComponent = [&](GLenum sizeName) { return queryAttachment(sizeName) > 0; };
  // A luminance or alpha format has no red bits, and is sampled as RGBA.
  const auto componentCount =
      !hasComponent(GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE) ? 4 : 1 + std::ranges::count_if(kFurtherSizes, hasComponent);
  gl_.DeleteFramebuffers(1, &framebuffer);
  gl_.clearErrors();
  if (type == GL_NONE) failInvalid("texture {} has no image at level 0", name_);
  if (type == GL_INT || type == GL_UNSIGNED_INT)
    failInvalid("texture {} has an integer format; use a normalized, sRGB or float one, such as RGBA8", name_);
  return {static_cast<uint8_t>(componentCount), encoding == GL_SRGB, type == GL_FLOAT};
}

CallerTexture::DefaultParameterScope::DefaultParameterScope(const CallerTexture& texture) : texture_(texture) {
  static constexpr std::pair<GLenum, GLint> kDefaultParameters[] = {
      {GL_TEXTURE_BASE_LEVEL, 0},      {GL_TEXTURE_MIN_FILTER, GL_NEAREST}, {GL_TEXTURE_MAG_FILTER, GL_NEAREST},
      {GL_TEXTURE_SWIZZLE_R, GL_RED},  {GL_TEXTURE_SWIZZLE_G, GL_GREEN},    {GL_TEXTURE_SWIZZLE_B, GL_BLUE},
      {GL_TEXTURE_SWIZZLE_A, GL_ALPHA}};
  const Api& gl = texture.gl_;
  if (gl.IsTexture(texture.name_) == GL_FALSE) failInvalid("texture {} has been deleted", texture.name_);
  gl.BindTexture(GL_TEXTURE_2D, texture.name_);
  for (const auto& [name, defaultValue] : kDefaultParameters) {
    GLint savedValue = defaultValue;
    gl.GetTexParameteriv(GL_TEXTURE_2D, name, &savedValue);
    if (savedValue == defaultValue) continue;
    savedParameters_.emplace_back(name, savedValue);
    gl.TexParameteri(GL_TEXTURE_2D, name, defaultValue);
  }
}

CallerTexture::DefaultParameterScope::~DefaultParameterScope() {
  if (savedParameters_.empty()) return;
  texture_.gl_.BindTexture(GL_TEXTURE_2D, texture_.name_);
  for (const auto& [name, savedValue] : savedParameters_) texture_.gl_.TexParameteri(GL_TEXTURE_2D, name, savedValue);
}

}  // namespace texelrt::gl
