// Which sessions use a tuning record, and what an invalid one does.
#include <thread>

#include "base/file.h"
#include "texelrt/difference.h"
#include "tuning/fixture.h"

namespace texelrt::test {
namespace {

using session::TuningRecord;

void saveRecord(const Model& model, const Device& device, const TuningRecord& record,
                const Inputs& inputs = makeInputs()) {
  session::RecordStore(model, device, {})
      .saveRecord(session::checkFeeds(model.graph(), inputs, *device.driver()), record);
}

/// Of each contraction in the untuned plan.
std::vector<plan::ScheduleCandidates> listCandidates(const Model& model, const Device& device, const Inputs& inputs) {
  const device::DeviceLock lock(*device.driver());
  target::Target target = session::RecordStore(model, device, {}).makeTarget({});
  target.reportedCandidateCount = 4;
  session::Runner runner(model, device, target, runtime::Resources(*device.driver()));
  std::vector<plan::ScheduleCandidates> candidates;
  const auto collectCandidates = [&](const plan::CompiledPlan& plan) {
    for (const plan::Kernel& kernel : plan.kernels) {
      if (!kernel.candidates.key.empty()) candidates.push_back(kernel.candidates);
    }
  };
  runner.run(inputs, runner.getAllOutputs(), nullptr, {.onPlan = collectCandidates});
  return candidates;
}

class Records : public TuningFixture {
 protected:
  void SetUp() override {
    untuned_ = listSources(model_);
    saveRecord(model_, Device(device_), {.profile = "generic"});
    ASSERT_TRUE(isTuned(model_));
    path_ = directory_.listFiles().at(0).string();
  }

  Sources untuned_;
  std::string path_;
};

TEST_F(Records, ApplyOnlyToTheSameOptionsShapesAndStructure) {
  EXPECT_TRUE(isTuned(buildMatMulChain(96, 2)));
  EXPECT_TRUE(isTuned(model_, {.like = "desktop"}));
  EXPECT_FALSE(isTuned(buildMatMulChain(48)));
  EXPECT_FALSE(isTuned(model_, {}, makeInputs(512)));
  for (const SessionOptions& options : std::vector<SessionOptions>{{.packing = Packing::Block2x2},
                                                                   {.fp16 = true},
                                                                   {.fuse = false},
                                                                   {.tuning = "targets=2"},
                                                                   {.fastMath = true},
                                                                   {.like = "generic"}})
    EXPECT_FALSE(isTuned(model_, options));
}

TEST_F(Records, ApplyOnlyToTheSameDriverAndCacheDirectory) {
  device_ = std::make_shared<ScriptedDevice>(directory_.getPath(), "desktop", "2.0");
  EXPECT_FALSE(isTuned(model_));
  device_ = std::make_shared<ScriptedDevice>("", "desktop");
  EXPECT_FALSE(isTuned(model_));
  EXPECT_THROW(tune(model_), Error);
}

TEST_F(Records, GiveTheMeasuredShadersAfterOtherShapes) {
  const Sources expected = listSources(model_);
  Session session(model_, Device(device_));
  session.run(makeInputs(100));
  session.run(makeInputs(200));
  device_->executedSources.clear();
  session.run(makeInputs());
  EXPECT_EQ(device_->executedSources, expected);
}

TEST_F(Records, SurviveTheTuningOfAModelWithAnEqualPass) {
  const Sources expected = listSources(model_);
  ModelBuilder b;
  b.output(b.node("MatMul", {b.input("x", {-1, 32}), b.constant(randomTensor({32, 96}))}));
  const Sources slow = listSources(b.build());
  device_->getMilliseconds = [&](const std::string& source, bool) { return slow.contains(source) ? 10 : 1; };
  tune(b.build());
  ASSERT_TRUE(isTuned(b.build()));
  EXPECT_EQ(listSources(model_), expected);
}

TEST_F(Records, AreIgnoredIfTruncatedOrAltered) {
  const std::string text = readFile(path_);
  for (size_t index = 0; index < text.size(); index += 13) {
    writeFile(path_, {text.substr(0, index)});
    EXPECT_FALSE(isTuned(model_)) << "truncated at " << index;
    std::string altered = text;
    altered[text.size() - 1 - index] ^= 1;
    writeFile(path_, {altered});
    EXPECT_FALSE(isTuned(model_)) << altered;
  }
  std::filesystem::remove(path_);
  std::filesystem::create_directory(path_);
  EXPECT_FALSE(isTuned(model_));
}

TEST_F(Records, AreIgnoredUnderAnotherRecordsName) {
  const std::string foreign = readFile(path_);
  std::filesystem::remove(path_);
  saveRecord(model_, Device(device_), {.profile = "generic"}, makeInputs(512));
  writeFile(directory_.listFiles().at(0).string(), {foreign});
  EXPECT_FALSE(isTuned(model_, {}, makeInputs(512)));
}

TEST_F(Records, CannotSelectAnUnsupportedSchedule) {
  const std::string key = listCandidates(model_, Device(device_), makeInputs()).at(0).key;
  EXPECT_EQ(key, "matmul 1024x96 over 32 stride 1x1 dilation 1x1 group 64 constant");
  for (const TuningRecord& record : {TuningRecord{.profile = "no such GPU"}, TuningRecord{.profile = "llvmpipe"},
                                     TuningRecord{.choices = {{key, "tile 16x16x16 slices 1 quad 0"}}}}) {
    saveRecord(model_, Device(device_), record);
    EXPECT_EQ(listSources(model_), untuned_);
  }
}

TEST_F(Records, AreAbandonedIfTheirPlanFails) {
  ASSERT_NE(listSources(model_), untuned_);
  device_->getFault = [&](const std::string& source) {
    return untuned_.contains(source) ? Fault::None : Fault::DeviceError;
  };
  const RunReport report = Session(model_, Device(device_), fixShapes({})).profile(makeInputs());
  EXPECT_FALSE(report.tuned);
  EXPECT_EQ(report.passes.size(), untuned_.size());
}

TEST_F(Records, StayValidUnderConcurrentWriters) {
  std::vector<std::jthread> writers;
  for (const char* profile : {"generic", "intel"}) {
    writers.emplace_back([&, profile] {
      for (int count = 0; count < 20; ++count) saveRecord(model_, Device(device_), {.profile = profile});
    });
  }
  for (int count = 0; count < 20; ++count) EXPECT_TRUE(isTuned(model_));
  writers.clear();
  EXPECT_EQ(directory_.listFiles().size(), 1);
}

class RealDevice : public ::testing::TestWithParam<Backend> {};

TEST_P(RealDevice, RunsEachRecordedCandidateCorrectly) {
  const TemporaryDirectory directory;
  const Device device({.backend = GetParam(), .cacheDir = directory.getPath()});
  const Model model = buildMatMulChain();
  const Inputs inputs = makeInputs(37);
  const Tensor expected = Session(model, Device(Backend::Cpu)).run(inputs)[0];
  const plan::ScheduleCandidates candidates = listCandidates(model, device, inputs).at(0);
  std::set<std::string> schedules;
  for (const std::string& name : candidates.names) {
    saveRecord(model, device, {.choices = {{candidates.key, name}}}, inputs);
    const RunReport report = Session(model, device, {.poisonMemory = true}).profile(inputs);
    EXPECT_TRUE(measureDifference(report.outputs[0], expected, {.relativeL2 = 1e-5}).match) << name;
    schedules.insert(std::ranges::find(report.passes, "matmul", &PassReport::kind)->schedule);
  }
  EXPECT_EQ(schedules.size(), 4);
}

INSTANTIATE_TEST_SUITE_P(Backends, RealDevice, ::testing::Values(Backend::Gl, Backend::GlCompute, Backend::WebGpu));

}  // namespace
}  // namespace texelrt::test
