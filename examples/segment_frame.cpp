// Segments a frame and blends the mask over it, with no readback in between:
//   segment_frame examples/red_mask.onnx demo/picture_original.png blended.png
// The model takes an RGB image of any fixed size, and returns a one-channel mask.
#include <texelrt/texelrt.h>

#include <cstdio>

#include "gl_program.h"

namespace {

// Keeps the frame's colors inside the mask, and darkens the rest. The first row of both textures is the top one.
constexpr const char* kBlendShader = R"(#version 300 es
precision highp float;
uniform sampler2D frame;
uniform sampler2D mask;
out vec4 pixel;

void main() {
  ivec2 texel = ivec2(gl_FragCoord.x, float(textureSize(frame, 0).y) - gl_FragCoord.y);
  vec3 color = texelFetch(frame, texel, 0).rgb;
  pixel = vec4(mix(0.25 * color, color, texelFetch(mask, texel, 0).r), 1.0);
})";

/// Leaves the texture bound to `unit`. The model sees the whole frame, letterboxed to its own size.
texelrt::Texture createTexture(int unit, GLenum format, int width, int height) {
  texelrt::Texture texture{.width = width, .height = height, .fit = texelrt::ImageFit::Letterbox};
  glGenTextures(1, &texture.name);
  glActiveTexture(GL_TEXTURE0 + unit);
  glBindTexture(GL_TEXTURE_2D, texture.name);
  glTexStorage2D(GL_TEXTURE_2D, 1, format, width, height);
  return texture;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::fputs("usage: segment_frame MODEL INPUT_IMAGE OUTPUT_IMAGE\n", stderr);
    return 2;
  }
  // An image file and an offscreen context stand in for a camera and a window.
  const texelrt::Tensor image = texelrt::readPicture(argv[2]);
  const auto height = static_cast<int>(image.shape()[0]), width = static_cast<int>(image.shape()[1]);
  const texelrt::Tensor pixels =
      texelrt::pictureToTensor(image, {.type = texelrt::DataType::UInt8, .shape = {{{height}, {width}, {4}}}});
  texelrt::test::OffscreenContext context(width, height,
                                          {.context = texelrt::ContextKind::Egl, .api = texelrt::GlApi::Es});

  const texelrt::Model model = texelrt::Model::load(argv[1]);
  texelrt::Session session(model, texelrt::Device::adoptCurrentContext(context.getProcLoader()));
  const texelrt::Texture mask = createTexture(1, GL_R8, width, height);
  const texelrt::Texture frame = createTexture(0, GL_RGBA8, width, height);
  const GLuint program = createFullScreenProgram(kBlendShader);
  glUseProgram(program);
  glUniform1i(glGetUniformLocation(program, "mask"), 1);

  // The work of each frame. The run changes none of the state that was set above.
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, pixels.bytes().data());
  session.run({{model.inputs().at(0).name, frame}}, {.toTextures = {{model.outputs().at(0).name, mask}}});
  glDrawArrays(GL_TRIANGLES, 0, 3);

  std::printf("%lld bytes read back by the model\n",
              static_cast<long long>(session.device().counters().downloadedBytes));
  texelrt::writePicture(argv[3], context.readPixels());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
