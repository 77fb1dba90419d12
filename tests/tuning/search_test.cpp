// The tuner's decisions, on a device with scripted times.
#include "session/tuning/paired_timing.h"
#include "session/tuning/pass_search.h"
#include "target/alternative_profiles.h"
#include "tuning/fixture.h"

namespace texelrt::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::ThrowsMessage;
using Search = TuningFixture;

TEST_F(Search, RecordsTheRulesOfAFasterProfile) {
  const Sources expected = listSources(model_, {.like = "desktop"});
  ASSERT_NE(listSources(model_, {.like = "generic"}), expected);
  scriptFastProfile("desktop");
  const TuneResult result = tune(model_, {.like = "generic"});
  EXPECT_EQ(result.profile, "desktop");
  EXPECT_EQ(result.tunedPassCount, 0);
  EXPECT_TRUE(result.isComplete);
  EXPECT_LT(result.tunedMilliseconds.value(), result.untunedMilliseconds.value());
  EXPECT_EQ(listSources(model_, {.like = "generic"}), expected);
}

TEST_F(Search, FindsTheRulesOfALargeGpuForAnUnknownOne) {
  device_ = std::make_shared<ScriptedDevice>(directory_.getPath(), "generic");
  scriptFastProfile("desktop");
  tune(model_);
  EXPECT_EQ(listSources(model_), listSources(model_, {.like = "desktop"}));
}

TEST_F(Search, RecordsFasterCandidatesOfSinglePasses) {
  scriptCandidateTime(0.25);
  const TuneResult result = tune(model_);
  EXPECT_EQ(result.profile, "desktop");
  EXPECT_GT(result.tunedPassCount, 0);
  EXPECT_LT(result.tunedMilliseconds.value(), result.untunedMilliseconds.value());

  double milliseconds = 0;
  for (const PassReport& pass : Session(model_, Device(device_), fixShapes({})).profile(makeInputs()).passes)
    milliseconds += pass.milliseconds;
  EXPECT_NEAR(milliseconds, *result.tunedMilliseconds, 1e-6);
}

TEST_F(Search, RecordsNothingIfNoCandidateIsFaster) {
  const Sources expected = listSources(model_);
  device_->getMilliseconds = [&](const std::string& source, bool) { return expected.contains(source) ? 1 : 1.1; };
  const TuneResult result = tune(model_);
  EXPECT_GT(result.candidateCount, 2);
  EXPECT_EQ(result.tunedMilliseconds, result.untunedMilliseconds);
  EXPECT_THAT(directory_.listFiles(), ::testing::IsEmpty());
}

TEST_F(Search, RejectsACandidateThatIsFasterOnlyWhenProfiled) {
  const Sources untuned = listSources(model_);
  device_->getMilliseconds = [&](const std::string& source, bool isProfiled) {
    return untuned.contains(source) ? 1 : isProfiled ? 0.25 : 1.1;
  };
  tune(model_);
  EXPECT_EQ(listSources(model_), untuned);
}

TEST_F(Search, DiscardsCandidatesThatFailOrChangeTheResult) {
  const Sources untuned = listSources(model_);
  device_->getMilliseconds = [&](const std::string& source, bool) { return untuned.contains(source) ? 1 : 0.1; };
  for (const Fault fault : {Fault::WrongResult, Fault::DeviceError}) {
    device_->getFault = [&](const std::string& source) { return untuned.contains(source) ? Fault::None : fault; };
    const TuneResult result = tune(model_);
    EXPECT_GT(result.discardedCount, 2);
    EXPECT_EQ(result.discardedCount, result.candidateCount);
    EXPECT_FALSE(isTuned(model_));
  }
}

TEST_F(Search, ReportsALostDevice) {
  const Sources untuned = listSources(model_);
  bool isLost = false;
  device_->getFault = [&](const std::string& source) {
    isLost |= !untuned.contains(source);
    return isLost ? Fault::DeviceError : Fault::None;
  };
  EXPECT_THAT([&] { tune(model_); }, ThrowsMessage<Error>(HasSubstr("scripted failure")));
}

TEST_F(Search, StaysWithinTheBudgetWhenCompilationIsSlow) {
  scriptCandidateTime(0.25);
  device_->compileSeconds = 3;
  for (const double seconds : {4, 17, 23, 30}) {
    const double start = device_->seconds;
    const TuneResult result = tune(model_, {}, {.seconds = seconds});
    EXPECT_LE(device_->seconds - start, seconds);
    EXPECT_FALSE(result.isComplete);
    EXPECT_EQ(result.untunedMilliseconds.has_value(), seconds > 4);
  }
}

TEST_F(Search, KeepsItsRecordWhenInterrupted) {
  scriptFastProfile("desktop");
  const auto interrupt = [](const TuneProgress& progress) {
    if (progress.activity.contains("contractions")) throw Error(ErrorKind::Invalid, "interrupted");
  };
  EXPECT_THAT([&] { tune(model_, {.like = "generic"}, {.onProgress = interrupt}); },
              ThrowsMessage<Error>(HasSubstr("interrupted")));
  EXPECT_TRUE(isTuned(model_, {.like = "generic"}));
}

TEST_F(Search, UpdatesThePlansOfItsOwnSession) {
  scriptFastProfile("desktop");
  const device::DeviceLock lock(*device_);
  session::Runner runner(model_, Device(device_), {.like = "generic"});
  RunReport report;
  runner.run(makeInputs(), runner.getAllOutputs(), &report);
  EXPECT_FALSE(report.tuned);
  session::tuneSchedules(runner, makeInputs(), {}, [&] { return device_->seconds; });
  runner.run(makeInputs(), runner.getAllOutputs(), &report);
  EXPECT_TRUE(report.tuned);
}

TEST_F(Search, DropsARecordThatHasBecomeSlower) {
  scriptFastProfile("desktop");
  const Sources untuned = listSources(model_, {.like = "generic"});
  tune(model_, {.like = "generic"});
  ASSERT_TRUE(isTuned(model_, {.like = "generic"}));
  device_->getMilliseconds = [&](const std::string& source, bool) { return untuned.contains(source) ? 1 : 10; };
  tune(model_, {.like = "generic"});
  EXPECT_FALSE(isTuned(model_, {.like = "generic"}));
}

TEST_F(Search, HonoursOverrides) {
  const SessionOptions options{.tuning = "uniformWeights=0,slices=2"};
  const Sources untuned = listSources(model_, options);
  device_->getMilliseconds = [&](const std::string& source, bool) { return untuned.contains(source) ? 1 : 0.25; };
  tune(model_, options);
  const RunReport report = Session(model_, Device(device_), fixShapes(options)).profile(makeInputs());
  EXPECT_TRUE(report.tuned);
  EXPECT_EQ(std::ranges::count(report.passes, "matmul", &PassReport::kind), 2);
  for (const PassReport& pass : report.passes) {
    if (pass.kind != "matmul") continue;
    EXPECT_THAT(pass.schedule, ::testing::EndsWith("in 2 slices"));
  }
}

TEST(AlternativeProfiles, ExcludeFarLargerGpusUnlessTheGpuIsUnknown) {
  const target::GpuProfile& desktop = target::findProfile("desktop");
  target::GpuProfile small = target::findProfile("generic");
  EXPECT_EQ(target::listAlternativeProfiles(small).front(), &desktop);
  small.renderers = "a known GPU";
  EXPECT_FALSE(std::ranges::contains(target::listAlternativeProfiles(small), &desktop));
  target::GpuProfile shortShaders = desktop;
  shortShaders.fragment.code.maxUnrolledTerms /= 4;
  EXPECT_FALSE(std::ranges::contains(target::listAlternativeProfiles(shortShaders), &desktop));
}

TEST(PairedTimes, NeedBothTheMarginAndConsistentWins) {
  const std::vector<double> incumbent(6, 10);
  EXPECT_TRUE((session::PairedTimes{{9, 9, 9, 9, 9, 9}, incumbent}.isChallengerFaster(0.03)));
  EXPECT_FALSE((session::PairedTimes{{9.9, 9.9, 9.9, 9.9, 9.9, 9.9}, incumbent}.isChallengerFaster(0.03)));
  EXPECT_FALSE((session::PairedTimes{{5, 5, 5, 5, 11, 11}, incumbent}.isChallengerFaster(0.03)));
  EXPECT_FALSE((session::PairedTimes{{5, 5}, {10, 10}}.isChallengerFaster(0.03)));
}

/// A chain of passes. A key is a contraction that uses `candidate`, and an empty key is any other pass.
session::PassProfile buildChainProfile(const std::vector<std::pair<std::string, double>>& passes,
                                       const std::string& candidate) {
  plan::CompiledPlan plan;
  RunReport report;
  for (int index = 0; const auto& [key, milliseconds] : passes) {
    plan.kernels.push_back({.candidates = {key, {candidate, "other"}}});
    plan.steps.emplace_back(plan::PassStep{.kernel = index, .inputs = {index}, .output = index + 1});
    report.passes.push_back({.milliseconds = milliseconds});
    ++index;
  }
  session::PassProfile profile;
  profile.addSegment(plan);
  profile.addTimes(report);
  return profile;
}

TEST(PassSearch, ChargesACandidateForItsConsumers) {
  const auto incumbent = buildChainProfile({{"a", 4}, {"", 1}, {"b", 2}, {"c", 4}, {"d", 2}, {"cheap", 0.01}}, "first");
  session::PassSearch search;
  const target::ScheduleChoices changes = search.selectChanges(incumbent);
  EXPECT_THAT(changes, ElementsAre(Key("a"), Key("c")));
  search.collectWinners(changes, incumbent,
                        buildChainProfile({{"a", 2}, {"", 2}, {"b", 4}, {"c", 2}, {"d", 3}, {"cheap", 0.01}}, "other"));
  EXPECT_THAT(search.takeWinners(), ElementsAre(Key("c")));
  EXPECT_THAT(search.selectChanges(incumbent), ElementsAre(Key("b"), Key("d")));
  EXPECT_THAT(search.selectChanges(incumbent), ElementsAre());
}

}  // namespace
}  // namespace texelrt::test
