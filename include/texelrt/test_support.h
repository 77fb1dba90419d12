// Rendering tests with any test framework. texelrt/testing.h wraps these for GoogleTest.
#pragma once

#include <memory>
#include <string>

#include "texelrt/device.h"
#include "texelrt/tensor.h"

namespace texelrt::test {
#pragma GCC visibility push(default)

/// A new OpenGL context, current on the constructing thread, with an RGBA8 framebuffer bound that has depth and
/// stencil, and the viewport set to it. It needs no display and no GPU.
class OffscreenContext {
 public:
  OffscreenContext(int width, int height, const DeviceOptions& options = {});
  ~OffscreenContext();

  Device::ProcLoader getProcLoader() const;
  uint32_t getFramebuffer() const;
  const Device& getDevice();  ///< Runs models in this context.

  /// The framebuffer as an image: float32 [height, width, 4] in [0, 1], the top row first.
  Tensor readPixels() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Allows for differences between drivers in rounding and edge rasterization.
struct GoldenTolerance {
  int levels = 2;                  ///< A pixel differs if a channel is off by more than this, out of 255.
  double maxMismatchFraction = 0;  ///< The fraction of pixels that may differ.
};

struct GoldenResult {
  bool match = false;
  std::string message;
};

/// A mismatch with "scene.png" writes scene.actual.png and scene.difference.png beside it. With
/// TEXELRT_UPDATE_GOLDENS=1, a missing or mismatching golden image is replaced instead.
GoldenResult compareWithGolden(const Tensor& image, const std::string& path, const GoldenTolerance& tolerance = {});

#pragma GCC visibility pop
}  // namespace texelrt::test
