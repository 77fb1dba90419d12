// A rendering test that needs no display and no GPU. Run it from the repository's root.
#include "upscaling_renderer.h"

#include <texelrt/io.h>
#include <texelrt/testing.h>

namespace {

class UpscalingRendererTest : public texelrt::test::OffscreenTest {
 protected:
  static constexpr int kWidth = 192;
  static constexpr int kHeight = 144;

  // The renderer links the system's libGLESv2, which requires a context from the system's EGL.
  UpscalingRendererTest()
      : OffscreenTest(kWidth, kHeight, {.context = texelrt::ContextKind::Egl, .api = texelrt::GlApi::Es}) {}

  texelrt::Model model_ = texelrt::Model::load("demo/upscale2x.onnx");
  UpscalingRenderer renderer_{{model_, device()}, kWidth, kHeight};
};

TEST_F(UpscalingRendererTest, MatchesTheGoldenImage) {
  renderer_.draw(0.5, framebuffer());
  EXPECT_TRUE(texelrt::test::matchesGolden(readPixels(), "examples/golden/rings.png", {.levels = 4}));
}

TEST_F(UpscalingRendererTest, ApproximatesFullResolutionRendering) {
  renderer_.drawWithoutUpscaling(2, framebuffer());
  const texelrt::Tensor referenceImage = readPixels();
  renderer_.draw(2, framebuffer());
  EXPECT_GT(texelrt::psnr(readPixels(), referenceImage), 32);
}

TEST_F(UpscalingRendererTest, TheNetworkAgreesWithTheHostReference) {
  EXPECT_TRUE(texelrt::test::backendsAgree(model_, texelrt::randomInputs(model_, {{"picture", {1, 3, 9, 13}}})));
}

}  // namespace
