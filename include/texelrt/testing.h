// GoogleTest helpers for models and for rendering with no display. Link texelrt::testing.
#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>
#include <vector>

#include "texelrt/difference.h"
#include "texelrt/texelrt.h"

namespace texelrt {

void PrintTo(const Tensor& tensor, std::ostream* out);  ///< Prints the type, shape and first values.

namespace test {

/// Gives each test an OffscreenContext. Without a driver the test fails.
class OffscreenTest : public ::testing::Test {
 protected:
  explicit OffscreenTest(int width = 256, int height = 256, const DeviceOptions& options = {})
      : offscreenContext_(width, height, options) {}

  /// Loads the context's functions, for a loader such as glad.
  Device::ProcLoader procLoader() const { return offscreenContext_.getProcLoader(); }
  /// Use it in place of a window's framebuffer 0.
  uint32_t framebuffer() const { return offscreenContext_.getFramebuffer(); }
  const Device& device() { return offscreenContext_.getDevice(); }
  Tensor readPixels() const { return offscreenContext_.readPixels(); }

 private:
  OffscreenContext offscreenContext_;
};

/// EXPECT_THAT(actual, tensorNear(expected)). A failure gives the mismatch count and the worst element.
::testing::Matcher<const Tensor&> tensorNear(Tensor expected, const Tolerance& tolerance = {});

/// EXPECT_TRUE(backendsAgree(model, inputs)). A failure names the first node that differs.
::testing::AssertionResult backendsAgree(const Model& model, const Inputs& inputs,
                                         const std::vector<Backend>& backends = {Backend::Gl, Backend::Cpu},
                                         const Tolerance& tolerance = {});

/// The same for sides with options of their own, or with exports. If `extractDirectory` is given, a failure writes the
/// mismatching nodes there; see extractCase.
::testing::AssertionResult sidesAgree(const Model& model, const Inputs& inputs, std::vector<Side> sides,
                                      const Tolerance& tolerance = {}, const std::string& extractDirectory = "");

/// EXPECT_TRUE(matchesGolden(image, "scene.png")). See compareWithGolden.
::testing::AssertionResult matchesGolden(const Tensor& image, const std::string& path,
                                         const GoldenTolerance& tolerance = {});

}  // namespace test
}  // namespace texelrt
