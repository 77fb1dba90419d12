// Background preparation in an adopted context.
#include <thread>

#include "backends/gl/api.h"
#include "gl/support.h"
#include "texelrt/testing.h"

namespace texelrt::gl {
namespace {

class SlicedPreparation : public test::OffscreenTest {
 protected:
  static constexpr std::chrono::milliseconds kFrameInterval{1};

  SlicedPreparation() : OffscreenTest(4, 4, {}) {}

  void expectCorrectRun(Session& session) const {
    EXPECT_THAT(session.run(inputs_)[0], test::tensorNear(Session(model_, Device(Backend::Cpu)).run(inputs_)[0]));
    EXPECT_EQ(Api(procLoader()).GetError(), GL_NO_ERROR);
  }

  Device adoptedDevice_ = Device::adoptCurrentContext(procLoader(), {.cacheDir = ""});
  Model model_ = buildUnaryModel("Softmax", {40, 300});
  Inputs inputs_ = {{"x", test::randomTensor({40, 300})}};
};

TEST_F(SlicedPreparation, EachSliceMakesFewCallsWhileOtherSessionsRun) {
  Session other(buildUnaryModel("Neg", {40, 300}), adoptedDevice_);
  other.run(inputs_);
  Session session(model_, adoptedDevice_);
  Preparation preparation = session.prepareAsync();
  int sliceCount = 0;
  for (bool isComplete = false; !isComplete; ++sliceCount) {
    const int64_t programCount = adoptedDevice_.counters().programsCompiled;
    isComplete = preparation.advance(std::chrono::microseconds(0));
    EXPECT_LE(adoptedDevice_.counters().programsCompiled, programCount + 1);
    other.run(inputs_);
    std::this_thread::sleep_for(kFrameInterval);
  }
  EXPECT_GT(sliceCount, 5);
  EXPECT_EQ(preparation.getProgress(), 1);
  const DeviceCounters before = adoptedDevice_.counters();
  expectCorrectRun(session);
  EXPECT_EQ(adoptedDevice_.counters().programsCompiled, before.programsCompiled);
  EXPECT_EQ(adoptedDevice_.counters().allocations, before.allocations);
}

TEST_F(SlicedPreparation, ARunCompletesIt) {
  Session session(model_, adoptedDevice_);
  Preparation preparation = session.prepareAsync();
  expectCorrectRun(session);
  EXPECT_TRUE(preparation.advance());
}

TEST_F(SlicedPreparation, ItCanBeCancelledAfterAnySlice) {
  for (int sliceCount = 0; sliceCount < 24; sliceCount += 3) {
    Session session(model_, adoptedDevice_);
    Preparation preparation = session.prepareAsync();
    for (int slice = 0; slice < sliceCount && !preparation.advance(std::chrono::microseconds(0)); ++slice)
      std::this_thread::sleep_for(kFrameInterval);
    preparation.cancel();
    expectCorrectRun(session);
  }
}

TEST_F(SlicedPreparation, DestroyingTheSessionCancelsIt) {
  Preparation preparation = Session(model_, adoptedDevice_).prepareAsync();
  EXPECT_THAT([&] { preparation.wait(); }, throwsError(ErrorKind::Cancelled, "cancelled"));
}

}  // namespace
}  // namespace texelrt::gl
