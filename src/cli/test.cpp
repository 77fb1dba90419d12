#include <filesystem>
#include <set>

#include "base/fail.h"
#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/settings.h"
#include "manifest/directory.h"
#include "texelrt/export.h"

namespace texelrt::cli {
namespace {

struct CaseResult {
  std::string status = "pass";
  ExitStatus exit = ExitStatus::Success;
  std::string message;
  double relativeL2 = 0;  ///< Maximum over all outputs.
  int64_t passCount = 0;
  std::set<std::string> hostNodes;  ///< Only for JSON output.
};

class TestCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{{"DIR", &directories_, "A case, or a directory with cases under it", "..."}} +
           toleranceOptions(tolerance_) + settings_.options();
  }

  ExitStatus run() override {
    const std::vector<std::string> cases = listCases();
    const Device device(settings_.device());
    std::map<std::string, int> counts;
    std::map<ExitStatus, bool> seen;
    for (size_t index = 0; index < cases.size(); ++index) {
      const CaseResult result = runCase(cases[index], device, fmt::format("[{}/{}] ", index + 1, cases.size()));
      printResult(cases[index], result);
      ++counts[result.status];
      seen[result.exit] = true;
    }
    if (!settings_.json()) {
      printLine("{} of {} pass, {} wrong, {} unsupported, {} in error; {}", counts["pass"], cases.size(),
                counts["wrong"], counts["unsupported"], counts["error"], describeDevice(device.info()));
    }
    for (const ExitStatus worst : {ExitStatus::DeviceFailed, ExitStatus::Mismatch, ExitStatus::BadInput}) {
      if (seen[worst]) return worst;
    }
    return ExitStatus::Success;
  }

 private:
  std::vector<std::string> listCases() const {
    std::vector<std::string> cases;
    for (const std::string& directory : directories_) {
      const std::vector<std::string> found = findCases(directory);
      if (found.empty()) failInvalid("no directory at or under '{}' holds a model.onnx", directory);
      cases.insert(cases.end(), found.begin(), found.end());
    }
    return cases;
  }

  CaseResult runCase(const std::string& directory, const Device& device, const std::string& progress) const {
    try {
      Session session(loadModel(directory), device, settings_.session());
      showProgress(progress + getBaseName(directory));
      const std::vector<std::string> dataSets = findDataSets(directory);
      if (dataSets.empty()) failInvalid("'{}' has no test_data_set_N directory", directory);
      CaseResult result;
      for (const std::string& dataSet : dataSets) runDataSet(session, dataSet, result);
      runExports(directory, dataSets, result);
      return result;
    } catch (const Error& error) {
      return {error.kind() == ErrorKind::Unsupported ? "unsupported" : "error", getExitStatus(error), error.what()};
    }
  }

  /// Checks the exports in the case's shaders/, where an extract has them: all, or those of the backend given by -b.
  void runExports(const std::string& directory, const std::vector<std::string>& dataSets, CaseResult& result) const {
    std::error_code missing;
    const std::set<std::filesystem::path> paths{std::filesystem::directory_iterator(directory + "/shaders", missing),
                                                {}};
    for (const std::filesystem::path& path : paths) {
      if (result.exit != ExitStatus::Success || !manifest::isExportDirectory(path)) continue;
      const Model exported = Model::load(path);
      const Backend backend = getExportInfo(exported)->backend;
      if (settings_.backends({backend}).front() != backend) continue;
      Session session(exported, Device(settings_.device(backend)));
      for (const std::string& dataSet : dataSets) runDataSet(session, dataSet, result);
      if (result.exit == ExitStatus::Mismatch) result.message = path.filename().string() + ", " + result.message;
    }
  }

  void runDataSet(Session& session, const std::string& directory, CaseResult& result) const {
    const DataSet dataSet = readDataSet(directory, session.model());
    const int64_t passesBefore = session.device().counters().passesRun;
    const std::vector<HostValue> outputs = session.runValues(dataSet.inputs);
    result.passCount += session.device().counters().passesRun - passesBefore;
    // A second run, because timing each pass changes how passes are submitted.
    if (settings_.json()) {
      const RunReport report = session.profile(dataSet.inputs);
      result.hostNodes.insert(report.hostNodes.begin(), report.hostNodes.end());
    }
    if (outputs.size() != dataSet.outputs.size()) {
      failInvalid("'{}' has {} outputs, but the model gives {}", directory, dataSet.outputs.size(), outputs.size());
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Difference difference =
          measureValueDifference(outputs[index], dataSet.outputValues[index], settings_.widen(tolerance_));
      result.relativeL2 = std::max(result.relativeL2, difference.relativeL2);
      if (difference.match || result.exit == ExitStatus::Mismatch) continue;
      result.status = "wrong";
      result.exit = ExitStatus::Mismatch;
      result.message = fmt::format("{}, output '{}': {}", getBaseName(directory), session.model().outputs()[index].name,
                                   difference.description);
    }
  }

  void printResult(const std::string& directory, const CaseResult& result) const {
    const bool ran = result.exit == ExitStatus::Success || result.exit == ExitStatus::Mismatch;
    if (settings_.json()) {
      printJson({{"case", getBaseName(directory)},
                 {"status", result.status},
                 {"passes", result.passCount},
                 {"hostNodes", std::vector(result.hostNodes.begin(), result.hostNodes.end())},
                 {"relativeL2", ran ? Json(result.relativeL2) : Json()},
                 {"message", result.message}});
      return;
    }
    printLine("{:<11} {}{}{}", result.status, getBaseName(directory),
              ran ? fmt::format(" ({} passes, relative L2 {:.1e})", result.passCount, result.relativeL2) : "",
              result.message.empty() ? "" : ": " + result.message);
  }

  std::vector<std::string> directories_;
  Tolerance tolerance_;
  Settings settings_;
};

const Registration kTest(std::make_unique<TestCommand>(), "test",
                         "Run cases in ONNX's test layout and check their outputs",
                         {"tests/cases", "zoo --rel-l2 1e-4 -b webgpu --json"});

}  // namespace
}  // namespace texelrt::cli
