// Images as model inputs and outputs. An image is a float32 tensor [height, width, channels] with values in [0, 1],
// whose channels are grey, grey and alpha, RGB or RGBA.
#pragma once

#include <string>
#include <vector>

#include "texelrt/bindings.h"
#include "texelrt/model.h"

namespace texelrt {
#pragma GCC visibility push(default)

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 27;

bool isImageFile(const std::string& path);  ///< Whether the file has a PNG or JPEG signature.
/// Reads PNG or JPEG, and applies the Exif orientation. The error for another format names that format.
Tensor readPicture(const std::string& path);
/// Writes 8-bit JPEG if `path` is so named, and otherwise PNG, through a temporary file. Throws if `path` has another
/// format's extension or contents, or if most values are NaN or far outside [0, 1].
void writePicture(const std::string& path, const Tensor& image);

bool hasImageExtension(const std::string& path);  ///< Whether `path` ends in .png, .jpg or .jpeg.

Tensor resizeImage(const Tensor& image, int64_t width, int64_t height);  ///< Bicubic, with antialiasing.

/// Peak signal-to-noise ratio in decibels over R, G and B, after quantization to 8 bits.
double psnr(const Tensor& image, const Tensor& reference);

/// tensor = (image * range - mean) / deviation. `mean` and `deviation` have one value, or one per channel.
struct Preprocessing {
  /// The size to resize to. By default the model input's static size, or else the image's own.
  int64_t width = 0;
  int64_t height = 0;
  /// If set, scale the shorter side to this and then crop the centre, which preserves the aspect ratio.
  int64_t shorterSide = 0;
  std::optional<float> range{};  ///< By default 1, or 255 for an integer tensor.
  std::vector<float> mean{0};
  std::vector<float> deviation{1};
  bool bgr = false;
  ImageFit fit = ImageFit::Stretch;  ///< Unless `shorterSide` is set. A letterbox has black borders.
};

/// Takes the rank, channel count, channel axis, size and type from `input`; by default float32 [1, 3, height, width].
Tensor pictureToTensor(const Tensor& image, const ValueInfo& input = {}, const Preprocessing& preprocessing = {});

/// The inverse, for a channels-first or channels-last tensor with a batch size of 1.
Tensor tensorToPicture(const Tensor& tensor, const Preprocessing& preprocessing = {});

#pragma GCC visibility pop
}  // namespace texelrt
