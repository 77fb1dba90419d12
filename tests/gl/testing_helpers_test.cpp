// The helpers in texelrt::testing.
#include "gl/support.h"
#include "texelrt/picture.h"
#include "texelrt/testing.h"

namespace texelrt::gl {
namespace {

TEST(TestingHelpers, TensorNearReportsTheLargestError) {
  const Tensor expected({2, 2}, test::Floats{1, 2, 3, 4});
  ::testing::StringMatchResultListener listener;
  EXPECT_FALSE(test::tensorNear(expected).MatchAndExplain(Tensor({2, 2}, test::Floats{1, 2, 7.5, 4}), &listener));
  EXPECT_THAT(listener.str(), ::testing::AllOf(::testing::HasSubstr("[1, 0]"), ::testing::HasSubstr("7.5")));
}

TEST(TestingHelpers, BackendsAgreeNamesTheMismatchingNode) {
  const Inputs inputs = {{"x", test::randomTensor({2, 64})}};
  EXPECT_TRUE(test::backendsAgree(buildDenseModel(), inputs));
  const auto exact =
      test::backendsAgree(buildDenseModel(), inputs, {Backend::Gl, Backend::Cpu}, {.rtol = 0, .atol = 0});
  EXPECT_FALSE(exact);
  EXPECT_THAT(exact.message(), ::testing::ContainsRegex("MatMul_0|Tanh_1"));
}

TEST(TestingHelpers, SidesAgreeRunsAnExportAndExtractsAMismatch) {
  const TemporaryDirectory directory;
  const Model model = buildDenseModel();
  const Inputs inputs = {{"x", test::randomTensor({2, 64})}};
  exportModel(model, directory.getPath() + "/export", {.examples = {inputs}});
  const std::vector<Side> sides = {
      {Device(Backend::Cpu)},
      {.device = Device(Backend::Gl), .exported = Model::load(directory.getPath() + "/export")}};
  EXPECT_TRUE(test::sidesAgree(model, inputs, sides));
  EXPECT_FALSE(test::sidesAgree(model, inputs, sides, {.rtol = 0, .atol = 0}, directory.getPath() + "/case"));
  EXPECT_NE(getExportInfo(Model::load(directory.getPath() + "/case/shaders/1_gl")), nullptr);
}

TEST(TestingHelpers, GoldenIsUpdatedOnRequestAndAMismatchWritesImages) {
  const TemporaryDirectory directory;
  const std::string golden = directory.getPath() + "/scene.png";
  Tensor image = test::randomTensor({4, 5, 4}, 1, 0, 0.5);
  unsetenv("TEXELRT_UPDATE_GOLDENS");
  EXPECT_FALSE(test::matchesGolden(image, golden));
  EXPECT_FALSE(std::filesystem::exists(golden));
  setenv("TEXELRT_UPDATE_GOLDENS", "1", 1);
  EXPECT_TRUE(test::matchesGolden(image, golden));
  unsetenv("TEXELRT_UPDATE_GOLDENS");
  EXPECT_TRUE(test::matchesGolden(image, golden, {.levels = 0}));

  image.mutableData<float>()[(2 * 5 + 3) * 4] = 1;
  EXPECT_TRUE(test::matchesGolden(image, golden, {.maxMismatchFraction = 0.05}));
  const auto result = test::matchesGolden(image, golden);
  EXPECT_FALSE(result);
  EXPECT_THAT(result.message(), ::testing::ContainsRegex("1 of 20 pixels.*x = 3, y = 2"));
  EXPECT_TRUE(test::matchesGolden(image, directory.getPath() + "/scene.actual.png", {.levels = 0}));
  const Tensor differenceImage = readPicture(directory.getPath() + "/scene.difference.png");
  EXPECT_EQ(differenceImage.data<float>()[(2 * 5 + 3) * differenceImage.shape()[2]], 1);
  EXPECT_FALSE(test::matchesGolden(test::randomTensor({5, 4, 4}), golden));
}

}  // namespace
}  // namespace texelrt::gl
