#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "io/clipping.h"
#include "io/output_checks.h"
#include "texelrt/error.h"
#include "texelrt/picture.h"
#include "texelrt/test_support.h"

namespace texelrt::test {
namespace {

/// One RGBA channel quantized to 8 bits. Grey is replicated, and a missing alpha is 255.
int getChannelLevel(const Tensor& image, int64_t pixel, int64_t channel) {
  const int64_t channels = image.shape()[2];
  const bool alpha = channel == 3;
  if (alpha && channels % 2 == 1) return 255;
  const float value = image.data<float>()[pixel * channels + (alpha ? channels - 1 : channels < 3 ? 0 : channel)];
  return value > 0 ? static_cast<int>(std::lround(std::min(value, 1.0F) * 255)) : 0;
}

struct ImageDifference {
  Tensor image;  ///< The golden image, dimmed, with mismatching pixels in red.
  int64_t mismatchCount = 0;
  int worstLevels = 0;
  int64_t worstPixel = 0;
};

ImageDifference compareImages(const Tensor& actual, const Tensor& golden, int allowedLevels) {
  ImageDifference difference{Tensor(DataType::Float32, {golden.shape()[0], golden.shape()[1], 3})};
  const std::span out = difference.image.mutableData<float>();
  for (int64_t pixel = 0; pixel < difference.image.size() / 3; ++pixel) {
    int levels = 0;
    for (int channel = 0; channel < 4; ++channel) {
      levels =
          std::max(levels, std::abs(getChannelLevel(actual, pixel, channel) - getChannelLevel(golden, pixel, channel)));
    }
    if (levels > difference.worstLevels) {
      difference.worstLevels = levels;
      difference.worstPixel = pixel;
    }
    if (levels > allowedLevels) {
      ++difference.mismatchCount;
      out[pixel * 3] = 1;
    } else {
      std::ranges::fill(out.subspan(pixel * 3, 3), static_cast<float>(getChannelLevel(golden, pixel, 1)) / 255 / 3);
    }
  }
  return difference;
}

bool shouldUpdateGoldens() {
  const char* setting = std::getenv("TEXELRT_UPDATE_GOLDENS");
  return setting != nullptr && std::string_view(setting) == "1";
}

/// Empty if `actual` matches the golden image. Sets `differenceImage` for a mismatch between images of one size.
std::string describeGoldenMismatch(const Tensor& actual, const std::string& path, const GoldenTolerance& tolerance,
                                   Tensor& differenceImage) {
  Tensor golden;
  try {
    golden = readPicture(path);
  } catch (const Error& error) {
    return error.what();
  }
  const int64_t height = golden.shape()[0];
  const int64_t width = golden.shape()[1];
  if (actual.shape()[0] != height || actual.shape()[1] != width) {
    return fmt::format("the image is {}×{} and {} is {}×{}", actual.shape()[1], actual.shape()[0], path, width, height);
  }
  const ImageDifference difference = compareImages(actual, golden, tolerance.levels);
  if (static_cast<double>(difference.mismatchCount) <=
      tolerance.maxMismatchFraction * static_cast<double>(width * height))
    return "";
  differenceImage = difference.image;
  return fmt::format("{} of {} pixels differ from {}, the worst by {} levels at x = {}, y = {}",
                     difference.mismatchCount, width * height, path, difference.worstLevels,
                     difference.worstPixel % width, difference.worstPixel / width);
}

}  // namespace

GoldenResult compareWithGolden(const Tensor& image, const std::string& path, const GoldenTolerance& tolerance) {
  const Shape& shape = image.shape();
  if (image.type() != DataType::Float32 || shape.size() != 3 || shape[2] < 1 || shape[2] > 4) {
    return {false,
            fmt::format("an image is float32 [height, width, 1 to 4 channels], not {} {}; tensorToPicture makes one",
                        toString(image.type()), toString(shape))};
  }
  // Every pixel is marked if the golden is missing or has another size, so an earlier difference image never remains.
  Tensor differenceImage(DataType::Float32, {shape[0], shape[1], 3});
  for (int64_t index = 0; index < differenceImage.size(); index += 3) differenceImage.mutableData<float>()[index] = 1;
  const std::string mismatch = describeGoldenMismatch(image, path, tolerance, differenceImage);
  if (mismatch.empty()) return {true, ""};
  if (shouldUpdateGoldens()) {
    try {
      writePicture(path, image);
    } catch (const Error& error) {
      return {false, error.what()};
    }
    return {true, "updated " + path};
  }
  const std::string stem = path.ends_with(".png") ? path.substr(0, path.size() - 4) : path;
  std::string message = mismatch;
  for (const auto& [suffix, diagnostic] :
       {std::pair(".actual.png", image), std::pair(".difference.png", differenceImage)}) {
    try {
      io::requireNotInput(stem + suffix, {path});
      writePicture(stem + suffix, io::clampImage(diagnostic));
      message += fmt::format("\nSee {}{}", stem, suffix);
    } catch (const Error& error) {
      message += fmt::format("\n{}", error.what());
    }
  }
  return {false, message + "\nIf the image is correct, run again with TEXELRT_UPDATE_GOLDENS=1."};
}

}  // namespace texelrt::test
