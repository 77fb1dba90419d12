#include <stb_image.h>
#include <stb_image_write.h>

#include <array>
#include <climits>

#include "base/error_context.h"
#include "base/file.h"
#include "io/clipping.h"
#include "io/exif.h"
#include "io/image_view.h"
#include "io/output_checks.h"

namespace texelrt {
namespace {

/// PNG data under one of these extensions would mislead the programs that read it.
constexpr auto kOtherFormatExtensions =
    std::to_array<std::string_view>({".avif", ".bmp", ".exr", ".gif", ".hdr", ".heic", ".heif", ".jp2", ".jxl", ".npy",
                                     ".pgm", ".ppm", ".tga", ".tif", ".tiff", ".webp"});

Tensor decodeImage(std::string_view contents) {
  const bool jpeg = contents.starts_with(io::kJpegMagic);
  const auto* bytes = reinterpret_cast<const stbi_uc*>(contents.data());
  const int size = static_cast<int>(std::min<size_t>(contents.size(), INT_MAX));
  int width = 0;
  int height = 0;
  int channels = 0;
  if (stbi_info_from_memory(bytes, size, &width, &height, &channels) != 0) io::requireImageSize(width, height);
  // For a PNG with a tRNS chunk, stb may add an alpha channel that it does not report, so always request one.
  const int decodedChannels = jpeg ? channels : channels + channels % 2;
  const std::unique_ptr<stbi_us, void (*)(void*)> samples(
      stbi_load_16_from_memory(bytes, size, &width, &height, &channels, decodedChannels), stbi_image_free);
  if (!samples) failInvalid("the image is truncated or damaged");

  const int orientation = io::readExifOrientation(contents);
  const bool transposed = orientation >= 5 && orientation <= 8;
  const bool mirrorX = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirrorY = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const Shape shape = {transposed ? width : height, transposed ? height : width, channels};
  return io::generateTensor(shape, [&](int64_t y, int64_t x, int64_t channel) {
    if (transposed) std::swap(x, y);
    const int64_t pixel = (mirrorY ? height - 1 - y : y) * width + (mirrorX ? width - 1 - x : x);
    return static_cast<float>(samples.get()[pixel * decodedChannels + channel]) / UINT16_MAX;
  });
}

}  // namespace

bool isImageFile(const std::string& path) { return io::hasFormat(path, io::FileFormat::Image); }

bool hasImageExtension(const std::string& path) {
  const std::string extension = io::getLowercaseExtension(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

Tensor readPicture(const std::string& path) {
  if (!isImageFile(path)) {
    const std::string format = io::describeFileFormat(path);
    failInvalid("'{}' is {}; images are read from PNG or JPEG", path, format.empty() ? "in an unknown format" : format);
  }
  const std::string contents = readFile(path);
  return withErrorContext("'" + path + "'", [&] { return decodeImage(contents); });
}

void writePicture(const std::string& path, const Tensor& image) {
  constexpr int kJpegQuality = 95;
  constexpr int kMaxJpegSide = UINT16_MAX;
  const io::ImageView pixels(image);
  io::requireImageSize(pixels.width, pixels.height);
  const std::string extension = io::getLowercaseExtension(path);
  if (std::ranges::contains(kOtherFormatExtensions, extension)) {
    failInvalid("cannot write '{}': images are written as .png or .jpg, not '{}'", path, extension);
  }
  io::checkOutputFile(path, io::FileFormat::Image);
  if (const io::ClippingStatistics clipping = io::measureClipping(image); clipping.getLostFraction() > 0.5) {
    failInvalid("cannot write '{}': {}; scale or clamp the image first", path, io::describeClipping(clipping));
  }
  std::vector<uint8_t> bytes(pixels.values.size());
  std::ranges::transform(pixels.values, bytes.begin(), io::quantizeToByte);

  std::string encoded;
  const auto append = [](void* text, void* data, int size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  };
  const auto width = static_cast<int>(pixels.width);
  const auto height = static_cast<int>(pixels.height);
  const auto channels = static_cast<int>(pixels.channels);
  const bool succeeded =
      hasImageExtension(path) && extension != ".png"
          ? std::max(width, height) <= kMaxJpegSide &&
                stbi_write_jpg_to_func(append, &encoded, width, height, channels, bytes.data(), kJpegQuality)
          : stbi_write_png_to_func(append, &encoded, width, height, channels, bytes.data(), 0);
  if (!succeeded) failInvalid("'{}' cannot hold an image of {} x {}", path, width, height);
  writeFile(path, {encoded});
}

}  // namespace texelrt
