#include "texelrt/compare.h"

#include "base/fail.h"
#include "base/file.h"
#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/output_writer.h"
#include "cli/side.h"
#include "compare/extract.h"
#include "compare/formatting.h"

namespace texelrt::cli {
namespace {

void printTable(const Comparison& comparison, const std::vector<TensorComparison>& tensors) {
  std::vector<parity::TableRow> rows{parity::makeTableHeader()};
  for (const TensorComparison& tensor : tensors) rows.push_back(parity::makeTableRow(comparison, tensor));
  constexpr size_t kMaxColumnWidth = 48;
  std::vector<size_t> widths(rows.front().size());
  for (const parity::TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::clamp(row[i].size(), widths[i], kMaxColumnWidth);
  }
  for (const parity::TableRow& row : rows) {
    std::string line = "  ";
    for (size_t i = 0; i + 1 < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    printText(line + row.back());
  }
}

/// The last rows up to the last finding, which show whether the error accumulated or appeared at one node.
std::vector<TensorComparison> selectTensorsBeforeFinding(const Comparison& comparison) {
  constexpr ptrdiff_t kMaxRowCount = 6;
  const auto& all = comparison.intermediates;
  const auto end = std::ranges::upper_bound(all, comparison.findings.back().tensor.depth, {}, &TensorComparison::depth);
  return {end - std::min(kMaxRowCount, end - all.begin()), end};
}

void printComparison(const Comparison& comparison, bool allTensors) {
  for (size_t side = 0; side < comparison.devices.size(); ++side) {
    const bool isNamedByBackend = comparison.labels[side] == toString(comparison.devices[side].backend);
    printLine("{}{}{}", isNamedByBackend ? "" : comparison.labels[side] + " is ",
              describeDevice(comparison.devices[side]), side == comparison.reference ? ": the reference" : "");
  }
  if (!comparison.intermediates.empty() && (allTensors || !comparison.findings.empty())) {
    printLine("\nTensors, with no nodes fused{}:", allTensors ? "" : " (--all lists every one)");
    printTable(comparison, allTensors ? comparison.intermediates : selectTensorsBeforeFinding(comparison));
  }
  printText("\nOutputs:");
  printTable(comparison, comparison.outputs);
  for (const Finding& finding : comparison.findings) printText("\n" + parity::describeFinding(finding));
  printText("\n" + comparison.summary);
}

JsonArray convertTensorsToJson(const Comparison& comparison, const std::vector<TensorComparison>& tensors) {
  JsonArray array;
  for (const TensorComparison& tensor : tensors) {
    Json worst = nullptr;
    if (tensor.worst) {
      worst = JsonObject{
          {"index", tensor.worst->index}, {"value", tensor.worst->value}, {"reference", tensor.worst->reference}};
    }
    array.emplace_back(JsonObject{{"name", tensor.name},
                                  {"node", tensor.node},
                                  {"backend", comparison.labels[tensor.side]},
                                  {"shape", tensor.shape},
                                  {"match", tensor.difference.match},
                                  {"rms", tensor.rms},
                                  {"maxAbsolute", tensor.difference.maxAbsolute},
                                  {"maxRelative", tensor.maxRelative},
                                  {"maxUlp", static_cast<int64_t>(std::min<uint64_t>(tensor.maxUlp, INT64_MAX))},
                                  {"relativeL2", tensor.difference.relativeL2},
                                  {"worst", worst},
                                  {"nans", tensor.nonFinite.nanCount},
                                  {"infinities", tensor.nonFinite.infinityCount},
                                  {"referenceNans", tensor.referenceNonFinite.nanCount},
                                  {"referenceInfinities", tensor.referenceNonFinite.infinityCount}});
  }
  return array;
}

JsonObject convertComparisonToJson(const Comparison& comparison) {
  JsonArray findings;
  for (const Finding& finding : comparison.findings) {
    findings.emplace_back(JsonObject{{"node", finding.tensor.node},
                                     {"cause", std::string(toString(finding.cause))},
                                     {"nodes", finding.nodes},
                                     {"blamed", finding.blamed},
                                     {"shader", finding.shaderPath.empty() ? Json() : Json(finding.shaderPath)},
                                     {"explanation", finding.explanation}});
  }
  return {{"match", comparison.match},
          {"firstMismatch", findings.empty() ? Json(nullptr) : Json(comparison.findings.front().tensor.node)},
          {"summary", comparison.summary},
          {"backends", comparison.labels},
          {"reference", comparison.labels[comparison.reference]},
          {"findings", findings},
          {"outputs", convertTensorsToJson(comparison, comparison.outputs)},
          {"intermediates", convertTensorsToJson(comparison, comparison.intermediates)}};
}

class CompareCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{
               {"MODEL", &path_, "An ONNX file or a case directory"},
               {"--side", &sideSpecifications_, "A backend or an export, with options: gl,context=angle or gl,fp16",
                "SPEC"},
               {"--all", &allTensors_, "List every intermediate tensor"},
               {"--outputs-only", &options_.outputsOnly, "Compare the outputs only; skip the search for a node"},
               {"--extract", &extractDirectory_, "Write the mismatching nodes as a case, with exports", "DIR"},
               {"--report", &reportPath_, "Write a self-contained HTML report", "FILE.html"}} +
           toleranceOptions(options_.tolerance) + inputs_.options() + settings_.options();
  }

  ExitStatus run() override {
    const Model model = loadModel(path_);
    io::Paths inputPaths = inputs_.listInputPaths(path_, model);
    checkOutputs(inputPaths);
    const Inputs inputs = inputs_.read(path_, model).inputs;
    std::vector<Side> sides = openSides();
    for (Side& side : sides) {
      side.options = inputs_.addShapeRanges(side.options, model);
      if (side.exported) std::ranges::copy(side.exported->sourcePaths(), std::back_inserter(inputPaths));
    }
    checkOutputs(inputPaths);
    options_.onProgress = showProgress;
    const Comparison comparison = compare(model, inputs, std::move(sides), options_);

    if (!comparison.searchError.empty()) printNote("the search for a node ended early: " + comparison.searchError);
    if (settings_.json()) {
      printJson(convertComparisonToJson(comparison));
    } else {
      printComparison(comparison, allTensors_);
    }
    if (!extractDirectory_.empty() && comparison.findings.empty()) {
      printNote(fmt::format("no node differs, so nothing is extracted and '{}' is unchanged", extractDirectory_));
    } else if (!extractDirectory_.empty() && !comparison.findings.back().shaderPath.empty()) {
      printNote("nothing is extracted, since the edited export itself reproduces the mismatch");
    } else if (!extractDirectory_.empty()) {
      extractCase(comparison, extractDirectory_);
    }
    // The report comes second: inside a new extract directory it would count as a foreign file.
    if (!reportPath_.empty()) writeFile(reportPath_, {formatHtmlReport(comparison, getBaseName(path_))});
    return comparison.match ? ExitStatus::Success : ExitStatus::Mismatch;
  }

 private:
  std::vector<Side> openSides() const {
    std::vector<Side> sides;
    const std::vector<Backend> defaults{Backend::Gl, Backend::WebGpu};
    for (const Backend backend : settings_.backends(sideSpecifications_.empty() ? defaults : std::vector<Backend>()))
      sides.push_back({Device(settings_.device(backend)), settings_.session()});
    for (const std::string& specification : sideSpecifications_) sides.push_back(openSide(specification, settings_));
    return sides;
  }

  void checkOutputs(const io::Paths& inputPaths) const {
    if (!reportPath_.empty()) checkOutputOption(reportPath_, io::FileFormat::Html, inputPaths);
    if (extractDirectory_.empty()) return;
    const io::OutputDirectory directory = parity::openExtractDirectory(extractDirectory_, inputPaths);
    if (!reportPath_.empty() && directory.overlaps(reportPath_)) {
      failInvalid("--report '{}' is also an output of --extract '{}'", reportPath_, extractDirectory_);
    }
  }

  std::string path_;
  std::string extractDirectory_;
  std::string reportPath_;
  std::vector<std::string> sideSpecifications_;
  bool allTensors_ = false;
  CompareOptions options_;
  InputSource inputs_;
  Settings settings_;
};

const Registration kCompare(std::make_unique<CompareCommand>(), "compare",
                            "Run two or more backends (default gl and webgpu) and find the first divergence",
                            {"model.onnx", "model.onnx -b gl -b cpu --report parity.html --extract mismatch",
                             "model.onnx --side gl --side gl,fp16", "model.onnx --side cpu --side exported"});

}  // namespace
}  // namespace texelrt::cli
