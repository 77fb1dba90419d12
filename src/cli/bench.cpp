#include <ctime>

#include "base/fail.h"
#include "base/file.h"
#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/measurement.h"
#include "cli/output_writer.h"
#include "cli/settings.h"

namespace texelrt::cli {
namespace {

std::optional<double> computeMaxRelativeL2(const std::vector<HostValue>& outputs,
                                           const std::vector<HostValue>& expected) {
  if (outputs.size() != expected.size()) return std::nullopt;
  double maximum = 0;
  for (size_t index = 0; index < outputs.size(); ++index) {
    maximum = std::max(maximum, measureValueDifference(outputs[index], expected[index]).relativeL2);
  }
  return maximum;
}

class BenchCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{
               {"MODEL", &paths_, "ONNX files or case directories", "..."},
               {"--runs", &runs_, "Time this many warm runs", "N"},
               {"--seconds", &seconds_, "Or run for this long, at least five times (default 2)", "S"},
               {"--profile", &profile_, "List the passes with their device time"},
               {"--trace", &tracePath_, "Write a trace that Perfetto opens", "FILE"},
           } +
           inputs_.options() + settings_.options();
  }

  ExitStatus run() override {
    if (runs_ == 0) failInvalid("--runs is 0, but must be at least 1");
    for (const std::string& path : paths_) std::ranges::move(listModelPaths(path), std::back_inserter(inputPaths_));
    checkTracePath();
    std::vector<Measurement> measurements;
    const ExitStatus status = processModels(paths_, [&](const std::string& path) {
      measurements.push_back(measureModel(path));
      if (settings_.json()) {
        printJson(convertMeasurementToJson(measurements.back(), profile_));
      } else {
        printMeasurement(measurements.back(), profile_);
      }
    });
    checkTracePath();  // Again, now that the models' external data files are known.
    if (!tracePath_.empty() && !measurements.empty()) writeFile(tracePath_, {toJson(buildTrace(measurements))});
    return status;
  }

 private:
  void checkTracePath() const {
    if (!tracePath_.empty()) checkOutputOption(tracePath_, io::FileFormat::Trace, inputPaths_);
  }

  /// Opens a new device per model, so that the program count and peak memory cover that model only.
  Measurement measureModel(const std::string& path) {
    Measurement result{getBaseName(path)};
    const std::clock_t startCpuTime = std::clock();
    const Stopwatch loadTimer;
    const Model model = loadModel(path);
    result.loadMs = loadTimer.getElapsedMilliseconds();
    std::ranges::move(inputs_.listInputPaths(path, model), std::back_inserter(inputPaths_));
    const Stopwatch openTimer;
    const Device device(settings_.device(model));
    result.openMs = openTimer.getElapsedMilliseconds();
    result.device = device.info();
    const Stopwatch sessionTimer;
    Session session(model, device, inputs_.addShapeRanges(settings_.session(), model));
    result.loadMs += sessionTimer.getElapsedMilliseconds();

    const DataSet dataSet = inputs_.read(path, model);
    showProgress(result.name + ": compiling");
    const Stopwatch firstRunTimer;
    session.runValues(dataSet.inputs);
    result.firstRunMs = firstRunTimer.getElapsedMilliseconds();
    result.firstCpuMs = 1e3 * static_cast<double>(std::clock() - startCpuTime) / CLOCKS_PER_SEC;
    result.programsCompiled = device.counters().programsCompiled;

    showProgress(result.name + ": timing");
    result.relativeL2 = computeMaxRelativeL2(session.runValues(dataSet.inputs), dataSet.outputValues);
    result.warmMs = timeWarmRuns(session, dataSet.inputs);
    result.peakDeviceBytes = device.counters().peakBytes;
    result.report = profilePasses(session, dataSet.inputs);
    return result;
  }

  std::vector<double> timeWarmRuns(Session& session, const Inputs& inputs) const {
    constexpr size_t kMinRunCount = 5;
    std::vector<double> times;
    const Stopwatch totalTimer;
    while (runs_ ? times.size() < *runs_
                 : times.size() < kMinRunCount || totalTimer.getElapsedMilliseconds() < 1e3 * seconds_.value_or(2)) {
      const Stopwatch runTimer;
      session.runValues(inputs);
      times.push_back(runTimer.getElapsedMilliseconds());
    }
    std::ranges::sort(times);
    return times;
  }

  /// If pass times are reported, each is the minimum over five runs.
  RunReport profilePasses(Session& session, const Inputs& inputs) const {
    RunReport best = session.profile(inputs);
    for (int repeats = profile_ || !tracePath_.empty() ? 4 : 0; repeats > 0; --repeats) {
      const RunReport next = session.profile(inputs);
      for (size_t index = 0; index < std::min(best.passes.size(), next.passes.size()); ++index) {
        best.passes[index].milliseconds = std::min(best.passes[index].milliseconds, next.passes[index].milliseconds);
      }
    }
    best.outputs.clear();
    return best;
  }

  std::vector<std::string> paths_;
  std::optional<int64_t> runs_;
  std::optional<double> seconds_;
  bool profile_ = false;
  std::string tracePath_;
  io::Paths inputPaths_;
  InputSource inputs_;
  Settings settings_;
};

const Registration kBench(std::make_unique<BenchCommand>(), "bench",
                          "Time loading, the first result and warm runs from upload to readback",
                          {"model.onnx --shape input=1x3x224x224 --profile", "zoo/* --runs 50 --json"});

}  // namespace
}  // namespace texelrt::cli
