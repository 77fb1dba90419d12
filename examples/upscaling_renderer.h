// Renders a scene at half resolution and upscales it with a network, without any readback.
#pragma once

#include <GLES3/gl3.h>
#include <texelrt/texelrt.h>

/// Needs an OpenGL ES 3.0 context to be current, in the destructor too.
class UpscalingRenderer {
 public:
  /// `upscaler` is the demo network, on a device that has adopted the context. `width` and `height` are even.
  UpscalingRenderer(texelrt::Session upscaler, int width, int height);
  UpscalingRenderer(const UpscalingRenderer&) = delete;
  UpscalingRenderer& operator=(const UpscalingRenderer&) = delete;
  ~UpscalingRenderer();

  void draw(float seconds, GLuint framebuffer);
  /// Renders at full resolution, for comparison.
  void drawWithoutUpscaling(float seconds, GLuint framebuffer) const;

 private:
  /// A texture with a framebuffer that renders to it.
  struct RenderTarget {
    RenderTarget(int width, int height);
    RenderTarget(const RenderTarget&) = delete;
    RenderTarget& operator=(const RenderTarget&) = delete;
    ~RenderTarget();

    texelrt::Texture texture;
    GLuint framebuffer = 0;
  };

  void drawScene(float seconds, GLuint framebuffer, const texelrt::Texture& size) const;

  texelrt::Session upscaler_;
  RenderTarget lowResolution_;
  RenderTarget fullResolution_;
  GLuint sceneProgram_;
};
