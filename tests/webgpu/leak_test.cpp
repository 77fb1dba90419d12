#include <gmock/gmock.h>

#include "support/heap.h"
#include "support/model_builder.h"
#include "texelrt/session.h"

namespace texelrt {
namespace {

TEST(WebGpuLeaks, ClosedSessionsAndDevicesFreeTheirMemory) {
  constexpr int kSessionCount = 40;
  test::ModelBuilder builder;
  builder.output(builder.node("Relu", {builder.input("x", {64})}));
  const Model model = builder.build();
  const auto runSessions = [&](int count) {
    for (int i = 0; i < count; ++i) Session(model, Device(Backend::WebGpu)).run({{"x", test::randomTensor({64})}});
  };
  runSessions(10);
  const int64_t initialBytes = test::getHeapBytes();
  runSessions(kSessionCount);
  EXPECT_LT((test::getHeapBytes() - initialBytes) / kSessionCount, 4096);
}

}  // namespace
}  // namespace texelrt
