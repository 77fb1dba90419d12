#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/settings.h"

namespace texelrt::cli {
namespace {

void printResult(const std::string& name, const DeviceInfo& device, const TuneResult& result) {
  printLine("{}: {}", name, describeDevice(device));
  if (result.untunedMilliseconds) printLine("  before  {:.3f} ms", *result.untunedMilliseconds);
  if (result.untunedMilliseconds && result.tunedMilliseconds) {
    printLine("  after   {:.3f} ms, {:.2f} times as fast", *result.tunedMilliseconds,
              *result.untunedMilliseconds / *result.tunedMilliseconds);
  }
  printLine("  uses    the rules of profile '{}', and measured schedules for {} contractions", result.profile,
            result.tunedPassCount);
  printLine("  tried   {} candidates in {:.1f} s, of which {} failed or changed the result{}", result.candidateCount,
            result.elapsedSeconds, result.discardedCount, result.isComplete ? "" : "; more time may find more");
}

JsonObject convertResultToJson(const std::string& name, const DeviceInfo& device, const TuneResult& result) {
  const auto convertTime = [](std::optional<double> milliseconds) {
    return milliseconds ? Json(*milliseconds) : Json();
  };
  return {{"model", name},
          {"backend", std::string(toString(device.backend))},
          {"renderer", device.renderer},
          {"beforeMs", convertTime(result.untunedMilliseconds)},
          {"afterMs", convertTime(result.tunedMilliseconds)},
          {"profile", result.profile},
          {"tunedPasses", result.tunedPassCount},
          {"candidates", result.candidateCount},
          {"discarded", result.discardedCount},
          {"complete", result.isComplete},
          {"seconds", result.elapsedSeconds}};
}

class TuneCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{
               {"MODEL", &paths_, "ONNX files or case directories", "..."},
               {"--seconds", &seconds_, "The time budget for each model, including compilation (default 60)", "S"},
           } +
           inputs_.options() + settings_.options();
  }

  ExitStatus run() override {
    return processModels(paths_, [&](const std::string& path) { tuneModel(path); });
  }

 private:
  void tuneModel(const std::string& path) const {
    const std::string name = getBaseName(path);
    const Model model = loadModel(path);
    Session session(model, Device(settings_.device()), inputs_.addShapeRanges(settings_.session(), model));
    TuneOptions options;
    options.seconds = seconds_.value_or(options.seconds);
    options.onProgress = [&](const TuneProgress& progress) {
      logProgress(
          fmt::format("{:.0f}/{:g} s, {}: {}", progress.elapsedSeconds, options.seconds, name, progress.activity));
    };
    const TuneResult result = session.tune(inputs_.read(path, model).inputs, options);
    if (!result.tunedMilliseconds) {
      printNote(fmt::format("{}: --seconds {:g} ended before the model was compiled and timed, so nothing was recorded",
                            name, options.seconds));
    }
    if (settings_.json()) {
      printJson(convertResultToJson(name, session.device().info(), result));
    } else {
      printResult(name, session.device().info(), result);
    }
  }

  std::vector<std::string> paths_;
  std::optional<double> seconds_;
  InputSource inputs_;
  Settings settings_;
};

const Registration kTune(std::make_unique<TuneCommand>(), "tune",
                         "Time candidate schedules on this device, and record the fastest for later runs",
                         {"model.onnx", "model.onnx --shape input=1x3x224x224 --seconds 300 --fp16"});

}  // namespace
}  // namespace texelrt::cli
