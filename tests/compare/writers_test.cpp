// The library's file writers and the golden-image helper.
#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>

#include "base/file.h"
#include "texelrt/testing.h"

namespace texelrt::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Writers : public testing::Test {
 protected:
  ~Writers() override { std::filesystem::remove_all(directory_); }

  std::string getPath(const std::string& name) const { return directory_ + "/" + name; }
  static Tensor makeImage(float value, int64_t width = 2) { return {{1, width, 1}, std::vector<float>(width, value)}; }

 private:
  std::string directory_ = testing::TempDir() + "texelrt_writers_" + std::to_string(getpid());
};

TEST_F(Writers, AFileInAnotherFormatIsNotReplaced) {
  const std::string path = getPath("model.onnx");
  writeFile(path, {"user data"});
  EXPECT_THAT([&] { writeNpy(path, makeImage(0)); }, ThrowsMessage<Error>(HasSubstr("is not a .npy file")));
  EXPECT_THAT([&] { writePicture(path, makeImage(0)); }, ThrowsMessage<Error>(HasSubstr("is not a PNG")));
  EXPECT_EQ(readFile(path), "user data");
}

TEST_F(Writers, AnotherImageFormatsExtensionIsRefused) {
  EXPECT_THAT([&] { writePicture(getPath("x.WebP"), makeImage(0)); }, ThrowsMessage<Error>(HasSubstr("'.webp'")));
}

TEST_F(Writers, AMostlyClippedOrNanImageIsRefused) {
  const std::string path = getPath("x.png");
  writePicture(path, makeImage(1.05F));
  EXPECT_THAT([&] { writePicture(path, makeImage(255)); }, ThrowsMessage<Error>(HasSubstr("clipped")));
  EXPECT_THAT([&] { writePicture(path, makeImage(NAN)); }, ThrowsMessage<Error>(HasSubstr("NaN")));
  EXPECT_EQ(readPicture(path).data<float>()[0], 1);
}

TEST_F(Writers, AGoldenUpdateDoesNotReplaceAFileInAnotherFormat) {
  const std::string path = getPath("scene.png");
  writeFile(path, {"user data"});
  setenv("TEXELRT_UPDATE_GOLDENS", "1", 1);
  EXPECT_FALSE(matchesGolden(makeImage(0), path));
  unsetenv("TEXELRT_UPDATE_GOLDENS");
  EXPECT_EQ(readFile(path), "user data");
}

TEST_F(Writers, AGoldenFailureReplacesBothDiagnosticImages) {
  writePicture(getPath("scene.png"), makeImage(1));
  EXPECT_FALSE(matchesGolden(makeImage(0), getPath("scene.png")));
  EXPECT_FALSE(matchesGolden(makeImage(NAN, 5), getPath("scene.png")));
  for (const char* name : {"scene.actual.png", "scene.difference.png"}) {
    EXPECT_EQ(readPicture(getPath(name)).shape()[1], 5) << name;
  }
}

}  // namespace
}  // namespace texelrt::test
