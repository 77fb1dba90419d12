#include "texelrt/compare.h"

#include <fmt/format.h>

#include <utility>

#include "base/error_context.h"
#include "base/fail.h"
#include "compare/comparison_context.h"
#include "model/flat_interface.h"

namespace texelrt {
namespace {

using parity::ComparisonContext;
using parity::Diagnosis;
using parity::TensorsPerSide;

/// Fused and unfused runs round differently, so the unfused scan explains an error up to this many times its own.
constexpr double kMaxFusionErrorRatio = 8;

/// Runs the unmodified model on every side. Returns each side's passes if `includePasses` is set.
std::vector<SideShaders> runFullModel(const ComparisonContext& context, const Model& model, const Inputs& inputs,
                                      std::span<const ShapeRanges> shapes, bool includePasses, TensorsPerSide& values) {
  std::vector<SideShaders> shaders;
  for (size_t index = 0; index < context.getSides().size(); ++index) {
    const Side& side = context.getSides()[index];
    context.reportProgress("running the model on " + side.label);
    withErrorContext(side.label, [&] {
      SessionOptions options = side.options;
      options.shapes = shapes[index];
      Session session(side.exported.value_or(model), side.device, options);
      const std::vector<Tensor> outputs = session.run(inputs);
      for (size_t i = 0; i < outputs.size(); ++i) values[index][model.outputs()[i].name] = outputs[i];
      if (includePasses && side.device.info().backend != Backend::Cpu) {
        shaders.push_back({index, session.profile(inputs).passes});
      }
    });
  }
  return shaders;
}

/// Whether the unfused scan found an error of similar size in `output`.
bool isExplainedByScan(const TensorComparison& output, const parity::NodeScan& scan) {
  return std::ranges::any_of(scan.tensors, [&](const TensorComparison& tensor) {
    return tensor.name == output.name && tensor.side == output.side &&
           kMaxFusionErrorRatio * parity::computeNormalizedError(tensor) >= parity::computeNormalizedError(output);
  });
}

/// Adds a diagnosis for the first mismatching output that the scan does not explain.
void bisectUnexplainedOutput(const ComparisonContext& context, const std::vector<TensorComparison>& outputs,
                             const TensorsPerSide& values, parity::NodeScan& scan) {
  std::vector<Diagnosis>& diagnoses = scan.diagnoses;
  const bool inconclusive = !diagnoses.empty() && diagnoses.back().finding.cause == Cause::Context;
  if (!diagnoses.empty() && !inconclusive && !parity::isBenign(diagnoses.back().finding.cause)) return;

  for (const TensorComparison& output : outputs) {
    if (output.difference.match || output.node.empty()) continue;
    const bool exceedsRounding =
        parity::findWorstMismatch(
            context.compareTensor(output.name, values, context.getRoundingTolerance(), parity::AtolScale::ByRms))
            .has_value();
    if (!diagnoses.empty() && !inconclusive && (!exceedsRounding || isExplainedByScan(output, scan))) continue;

    Diagnosis diagnosis = parity::bisectMismatch(
        context, output, values, exceedsRounding ? context.getRoundingTolerance() : context.getTolerance());
    if (!diagnoses.empty() && parity::isBenign(diagnosis.finding.cause)) continue;
    if (inconclusive) diagnoses.pop_back();
    std::erase_if(diagnoses,
                  [&](const Diagnosis& other) { return other.finding.tensor.depth >= diagnosis.finding.tensor.depth; });
    diagnoses.push_back(std::move(diagnosis));
    return;
  }
}

void searchForMismatch(const ComparisonContext& context, const TensorsPerSide& values, Comparison& result) {
  parity::NodeScan scan;
  // The outputs' comparison stays valid even if a slice of the model cannot run in isolation.
  const auto runStage = [&](const auto& stage) {
    try {
      stage();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Device) throw;
      result.searchError = error.what();
    }
  };
  runStage([&] { parity::scanNodes(context, scan); });
  runStage([&] { bisectUnexplainedOutput(context, result.outputs, values, scan); });

  result.intermediates = std::move(scan.tensors);
  for (Diagnosis& diagnosis : scan.diagnoses) result.findings.push_back(std::move(diagnosis.finding));
  if (!result.findings.empty()) {
    result.heatMap = std::move(scan.diagnoses.back().heatMap);
    result.shaders = result.findings.back().shaders;
    return;
  }
  result.heatMap = std::move(scan.worst);
  for (SideShaders& side : result.shaders) {
    std::erase_if(side.passes, [&](const PassReport& pass) {
      return !result.heatMap || std::ranges::count(pass.nodes, result.heatMap->tensor.node) == 0;
    });
  }
}

/// Returns whether an edited shader explains the mismatch.
bool searchEditedExports(const ComparisonContext& context, const Inputs& inputs, Comparison& result) {
  for (size_t side = 0; side < context.getSides().size() && !result.match; ++side) {
    if (!context.getSides()[side].exported) continue;
    std::optional<Diagnosis> diagnosis = parity::diagnoseEditedExport(context, side, inputs, result.shaders);
    if (!diagnosis) continue;
    result.heatMap = std::move(diagnosis->heatMap);
    result.shaders = result.findings.emplace_back(std::move(diagnosis->finding)).shaders;
    return true;
  }
  return false;
}

/// A side with an export takes its options, so that slices of the model are compiled as the export was.
void adoptExport(const Model& model, Side& side) {
  if (!side.exported && getExportInfo(model) != nullptr) side.exported = model;
  if (!side.exported) return;
  const ExportInfo* info = getExportInfo(*side.exported);
  if (info == nullptr) failInvalid("side '{}': Side::exported is not an export", side.label);
  if (!std::ranges::equal(side.exported->outputs(), model.outputs(), {}, &ValueInfo::name, &ValueInfo::name))
    failInvalid("side '{}' is an export of another model: its outputs have other names", side.label);
  const bool poisonMemory = side.options.poisonMemory;
  side.options = info->options;
  side.options.poisonMemory = poisonMemory;
}

std::string formatSummary(const Comparison& result) {
  double largest = 0;
  for (const TensorComparison& output : result.outputs) largest = std::max(largest, output.difference.maxAbsolute);
  std::string line = fmt::format("{} and {} {}: outputs are at most {:.2g} apart",
                                 fmt::join(result.labels.begin(), result.labels.end() - 1, ", "), result.labels.back(),
                                 result.match ? "match" : "differ", largest);
  if (!result.findings.empty()) {
    const Finding& finding = result.findings.back();
    line += fmt::format("; {} at node '{}'", toString(finding.cause), finding.tensor.node);
    if (!finding.shaderPath.empty()) line += fmt::format(" ({})", finding.shaderPath);
    if (!finding.blamed.empty()) line += fmt::format(" on {}", fmt::join(finding.blamed, " and "));
  } else if (!result.intermediates.empty() && result.searchError.empty()) {
    line += ", and every node is within tolerance";
  }
  return line;
}

}  // namespace

std::string_view toString(Cause cause) {
  static constexpr std::string_view kNames[] = {"rounding", "drift", "fault", "fusion", "context", "unstable"};
  return kNames[static_cast<int>(cause)];
}

Comparison compare(const Model& model, const Inputs& inputs, std::vector<Side> sides, const CompareOptions& options) {
  if (const Model flat = model::flattenInterface(model); &flat.graph() != &model.graph())
    return compare(flat, model::flattenInputs(model, inputs), std::move(sides), options);
  std::vector<ShapeRanges> shapes;  // They name the model's inputs, which a slice of it lacks.
  for (Side& side : sides) {
    adoptExport(model, side);
    shapes.push_back(std::exchange(side.options.shapes, {}));
  }
  const ComparisonContext context(model, inputs, std::move(sides), options);
  Comparison result{.sourcePaths = model.sourcePaths(), .reference = context.getReferenceIndex()};
  for (const Side& side : context.getSides()) {
    result.labels.push_back(side.label);
    result.devices.push_back(side.device.info());
    result.exportOptions.push_back({.backend = side.device.info().backend, .session = side.options});
    if (!side.exported) result.exportOptions.back().device = side.device;
  }

  TensorsPerSide values = context.getInputsPerSide();
  result.shaders = runFullModel(context, model, inputs, shapes, !options.outputsOnly, values);
  for (const ValueInfo& output : model.outputs()) {
    std::ranges::move(context.compareTensor(output.name, values, context.getTolerance(), parity::AtolScale::Absolute),
                      std::back_inserter(result.outputs));
  }
  result.match = !parity::findWorstMismatch(result.outputs);
  if (!options.outputsOnly && !searchEditedExports(context, inputs, result)) {
    if (getExportInfo(model) == nullptr) {
      searchForMismatch(context, values, result);
    } else if (!result.match) {
      result.searchError = "an export has no nodes to run one by one; give the ONNX file as the model";
    }
  }
  result.summary = formatSummary(result);
  return result;
}

}  // namespace texelrt
