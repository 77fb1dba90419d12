#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "texelrt/tensor.h"

namespace texelrt {
namespace runtime {
struct DeviceData;
}
#pragma GCC visibility push(default)

/// An output that stayed on the device. It can feed any session on the same device.
class DeviceTensor {
 public:
  DataType type() const;
  const Shape& shape() const;
  Tensor download() const;

  explicit DeviceTensor(std::shared_ptr<const runtime::DeviceData> data) : data_(std::move(data)) {}
  const runtime::DeviceData& data() const { return *data_; }  ///< For the library's own use.

 private:
  std::shared_ptr<const runtime::DeviceData> data_;
};

/// How an image is fitted to a tensor of another aspect ratio.
enum class ImageFit {
  Stretch,
  Crop,       ///< Scales it to cover the tensor, and keeps the centre.
  Letterbox,  ///< Scales it to fit inside the tensor, and pads both sides.
};

/// Auto is Cubic for an input, as for image files. For an output it is Nearest for a class map, and otherwise Linear.
enum class ResizeFilter { Auto, Nearest, Linear, Cubic };

enum class ColorMatrix { Bt601, Bt709, Bt2020 };

/// In texels, with `y` counted from the texture's first row.
struct Rectangle {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// The caller's GL_TEXTURE_2D, of a normalized, sRGB or float format, seen as an image tensor:
/// tensor[c] = (texel[order[c]] - mean[c]) * scale[c], times 255 for an integer tensor. An input is resized to the
/// model's input. An output undoes all that; one channel is written as grey, and alpha is 1 unless there are four.
struct Texture {
  uint32_t name = 0;
  int width = 0;
  int height = 0;
  int channels = 3;  ///< For an input whose channel count is dynamic. If it is 3 or 4, one channel is the luma.
  std::array<int, 4> order{0, 1, 2, 3};
  std::array<float, 4> mean{0, 0, 0, 0};
  std::array<float, 4> scale{1, 1, 1, 1};
  bool flipY = false;         ///< The tensor's first row is the texture's last.
  bool channelsLast = false;  ///< The tensor is [1, height, width, channels], where its shape does not tell.

  Rectangle region{};  ///< The part of the texture that the tensor shows. By default all of it.
  ImageFit fit = ImageFit::Stretch;
  int shorterSide = 0;  ///< If set, it replaces `fit`: the shorter side is scaled to this, and the centre is kept.
  /// For an input with dynamic extents, which are by default those of the region.
  int tensorWidth = 0;
  int tensorHeight = 0;
  /// The RGBA color of a letterbox's borders, and of the texels that an output does not cover.
  std::array<float, 4> padding{0, 0, 0, 1};
  ResizeFilter filter = ResizeFilter::Auto;
  bool antialias = true;  ///< Widens the filter when downscaling.

  /// If set, the input is an NV12 frame: `name` is its R8 luma plane, and this its RG8 chroma plane of half the size.
  uint32_t chromaName = 0;
  ColorMatrix colorMatrix = ColorMatrix::Bt709;
  bool fullRange = false;  ///< Luma spans 0 to 255, not 16 to 235.
};

using Input = std::variant<Tensor, DeviceTensor, Texture, Sequence>;
/// An input of ONNX's optional type has no value if it is omitted.
using Inputs = std::map<std::string, Input>;

/// Which outputs to compute and where each goes.
struct OutputRequest {
  std::vector<std::string> toHost{};
  std::vector<std::string> onDevice{};
  std::map<std::string, Texture> toTextures{};
  /// If set, it is called once for each of `toHost`, and returns the memory for that output, aligned for `type`. The
  /// tensors that the run returns are then views of that memory.
  std::function<void*(size_t index, DataType type, const Shape& shape)> allocateHostOutput{};
};

/// In the order of the request's lists.
struct Outputs {
  std::vector<Tensor> onHost;
  std::vector<DeviceTensor> onDevice;
};

#pragma GCC visibility pop
}  // namespace texelrt
