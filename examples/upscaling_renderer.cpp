#include "upscaling_renderer.h"

#include <utility>

#include "gl_program.h"

namespace {

// Colored rings that rotate in front of a gradient.
constexpr const char* kFragmentShader = R"(#version 300 es
precision highp float;
uniform vec2 size;
uniform float seconds;
out vec4 pixel;

void main() {
  vec2 point = (gl_FragCoord.xy - 0.5 * size) / size.y;
  vec3 color = mix(vec3(0.85, 0.75, 0.6), vec3(0.1, 0.2, 0.45), point.y + 0.5);
  for (int i = 0; i < 7; i++) {
    float angle = seconds + float(i) * 0.8976;
    vec2 center = vec2(0.4 * cos(angle), 0.28 * sin(angle));
    float outside = abs(distance(point, center) - 0.12) - 0.025;
    vec3 tint = 0.5 + 0.45 * cos(float(i) + vec3(0.0, 2.0, 4.0));
    color = mix(color, tint, clamp(0.5 - outside * size.y, 0.0, 1.0));
  }
  pixel = vec4(color, 1.0);
})";

}  // namespace

// flipY: OpenGL stores the bottom row first, and the network was trained on images with the top row first.
UpscalingRenderer::RenderTarget::RenderTarget(int width, int height)
    : texture{.width = width, .height = height, .flipY = true} {
  glGenTextures(1, &texture.name);
  glBindTexture(GL_TEXTURE_2D, texture.name);
  glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, width, height);
  glGenFramebuffers(1, &framebuffer);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture.name, 0);
}

UpscalingRenderer::RenderTarget::~RenderTarget() {
  glDeleteFramebuffers(1, &framebuffer);
  glDeleteTextures(1, &texture.name);
}

UpscalingRenderer::UpscalingRenderer(texelrt::Session upscaler, int width, int height)
    : upscaler_(std::move(upscaler)),
      lowResolution_(width / 2, height / 2),
      fullResolution_(width, height),
      sceneProgram_(createFullScreenProgram(kFragmentShader)) {}

UpscalingRenderer::~UpscalingRenderer() { glDeleteProgram(sceneProgram_); }

void UpscalingRenderer::draw(float seconds, GLuint framebuffer) {
  drawScene(seconds, lowResolution_.framebuffer, lowResolution_.texture);

  upscaler_.run({{"picture", lowResolution_.texture}}, {.toTextures = {{"upscaled", fullResolution_.texture}}});

  const int width = fullResolution_.texture.width;
  const int height = fullResolution_.texture.height;
  glBindFramebuffer(GL_READ_FRAMEBUFFER, fullResolution_.framebuffer);
  glBindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffer);
  glBlitFramebuffer(0, 0, width, height, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
}

void UpscalingRenderer::drawWithoutUpscaling(float seconds, GLuint framebuffer) const {
  drawScene(seconds, framebuffer, fullResolution_.texture);
}

void UpscalingRenderer::drawScene(float seconds, GLuint framebuffer, const texelrt::Texture& size) const {
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glViewport(0, 0, size.width, size.height);
  glUseProgram(sceneProgram_);
  glUniform2f(glGetUniformLocation(sceneProgram_, "size"), static_cast<float>(size.width),
              static_cast<float>(size.height));
  glUniform1f(glGetUniformLocation(sceneProgram_, "seconds"), seconds);
  glDrawArrays(GL_TRIANGLES, 0, 3);
}
