// Embedded drivers reset the GPU when one submission runs too long, so the profile bounds the work in each.
#include <gmock/gmock.h>

#include "backends/webgpu/api.h"
#include "support/model_builder.h"
#include "target/gpu_profile.h"
#include "texelrt/session.h"

namespace texelrt::webgpu {
namespace {

/// Counts the queue submissions that contain a dispatch.
class WebGpuSubmissions : public ::testing::Test {
 protected:
  WebGpuSubmissions() {
    realApi = api_;
    api_.ComputePassEncoderDispatchWorkgroups = [](WGPUComputePassEncoder pass, uint32_t x, uint32_t y, uint32_t z) {
      hasPendingDispatch = true;
      realApi.ComputePassEncoderDispatchWorkgroups(pass, x, y, z);
    };
    api_.QueueSubmit = [](WGPUQueue queue, size_t count, const WGPUCommandBuffer* commands) {
      if (std::exchange(hasPendingDispatch, false)) ++submissionCount;
      realApi.QueueSubmit(queue, count, commands);
    };
  }
  ~WebGpuSubmissions() override { api_ = realApi; }

  /// For a chain of `productCount` products of `side` × `side` matrices.
  static int64_t countSubmissions(const std::string& profile, int64_t side, int productCount) {
    test::ModelBuilder builder;
    const auto x = builder.input("x", {side, side});
    auto product = x;
    for (int index = 0; index < productCount; ++index) product = builder.node("MatMul", {product, x});
    builder.output(product);
    submissionCount = 0;
    Session(builder.build(), texelrt::Device(Backend::WebGpu), {.like = profile})
        .run({{"x", test::randomTensor({side, side})}});
    return submissionCount;
  }

  /// The side of a product with `fraction` of the operations that the generic profile allows in one submission.
  static int64_t computeSide(double fraction) {
    const auto limit = static_cast<double>(target::findProfile("generic").compute.maxOperationsPerFlush);
    return std::llround(std::cbrt(fraction * limit / 2));
  }

 private:
  Api& api_ = const_cast<Api&>(getApi());
  static inline Api realApi;
  static inline bool hasPendingDispatch = false;
  static inline int64_t submissionCount = 0;
};

TEST_F(WebGpuSubmissions, ALongPassIsSplit) {
  EXPECT_GE(countSubmissions("generic", computeSide(2.5), 1), 3);
  EXPECT_EQ(countSubmissions("desktop", computeSide(2.5), 1), 1);
}

TEST_F(WebGpuSubmissions, ConsecutivePassesStayWithinTheLimit) {
  EXPECT_EQ(countSubmissions("generic", computeSide(0.7), 3), 3);
}

}  // namespace
}  // namespace texelrt::webgpu
