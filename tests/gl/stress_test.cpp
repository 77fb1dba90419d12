// Many runs, many sessions and several threads.
#include <sys/wait.h>

#include <thread>

#include "backends/gl/connection.h"
#include "gl/support.h"
#include "support/heap.h"
#include "support/model_builder.h"
#include "texelrt/testing.h"

namespace texelrt::gl {
namespace {

size_t countDirectoryEntries(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

class Stress : public ::testing::Test {
 protected:
  bool isRunBitExact(Session& session) const {
    return std::ranges::equal(session.run(inputs_)[0].bytes(), expected_.bytes());
  }

  Model model_ = buildDenseModel();
  Inputs inputs_ = {{"x", test::randomTensor({2, 64})}};
  Device device_;
  Tensor expected_ = Session(model_, device_).run(inputs_)[0];
};

TEST_F(Stress, TenThousandRunsAreBitExactAndDoNotAllocate) {
  Session session(model_, device_);
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(isRunBitExact(session));
  const DeviceCounters warmCounters = device_.counters();
  const int64_t initialHeapBytes = test::getHeapBytes();
  for (int i = 0; i < 10'000; ++i) ASSERT_TRUE(isRunBitExact(session));
  EXPECT_EQ(device_.counters().allocations, warmCounters.allocations);
  EXPECT_EQ(device_.counters().programsCompiled, warmCounters.programsCompiled);
  EXPECT_LT(test::getHeapBytes() - initialHeapBytes, 16 * 10'000) << "malloc's smallest block is 32 bytes";
}

TEST_F(Stress, TwoHundredSessionsLeakNothing) {
  const auto openAndClose = [&](int count) {
    for (int i = 0; i < count; ++i) {
      Session session(model_, i % 10 == 0 ? Device() : device_);
      ASSERT_TRUE(isRunBitExact(session));
    }
  };
  openAndClose(20);
  const int64_t initialHeapBytes = test::getHeapBytes();
  const size_t fileCount = countDirectoryEntries("/proc/self/fd");
  const size_t threadCount = countDirectoryEntries("/proc/self/task");
  openAndClose(200);
  EXPECT_EQ(device_.counters().liveBytes, 0);
  EXPECT_LT(test::getHeapBytes() - initialHeapBytes, 200 * 8192) << "the weights alone are 16 KiB";
  EXPECT_LE(countDirectoryEntries("/proc/self/fd"), fileCount);
  EXPECT_LE(countDirectoryEntries("/proc/self/task"), threadCount);
}

TEST_F(Stress, SessionsRunOnSeveralThreadsWithOrWithoutSharingADevice) {
  std::vector<std::jthread> threads;
  for (const bool sharesDevice : {true, true, false, false}) {
    threads.emplace_back([this, sharesDevice] {
      Session session(model_, sharesDevice ? device_ : Device());
      for (int i = 0; i < 100; ++i) ASSERT_TRUE(isRunBitExact(session));
    });
  }
}

TEST_F(Stress, AForkedChildGetsAnErrorInsteadOfHanging) {
  std::optional<Session> session(std::in_place, model_, device_);
  ASSERT_TRUE(isRunBitExact(*session));
  const pid_t child = fork();
  if (child == 0) {
    const auto isRefused = ::testing::Matches(throwsError(ErrorKind::Device, "fork"));
    const bool areBothRefused = isRefused([&] { session->run(inputs_); }) && isRefused([] { const Device another; });
    session.reset();
    _exit(areBothRefused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(isRunBitExact(*session));
}

TEST(OwnedContext, LeaveWaitsForPostedTasks) {
  std::atomic<bool> finished = false;
  const std::unique_ptr<Connection> connection = Connection::open({});
  connection->enter();
  connection->post([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    finished = true;
  });
  connection->leave();
  EXPECT_TRUE(finished);
}

TEST_F(Stress, AnOutputThatStaysOnTheDeviceFeedsTheNextRun) {
  Session session(model_, device_);
  const OutputRequest deviceRequest{.onDevice = {model_.outputs()[0].name}};
  const int64_t downloaded = device_.counters().downloadedBytes;
  const DeviceTensor firstOutput = session.run(inputs_, deviceRequest).onDevice[0];
  const DeviceTensor secondOutput = session.run({{"x", firstOutput}}, deviceRequest).onDevice[0];
  EXPECT_EQ(device_.counters().downloadedBytes, downloaded);
  EXPECT_THAT(firstOutput.download(), test::tensorNear(expected_));
  EXPECT_THAT(secondOutput.download(), test::tensorNear(session.run({{"x", expected_}})[0]));
}

}  // namespace
}  // namespace texelrt::gl
