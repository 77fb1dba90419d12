#include "export/writer.h"

#include "base/error_context.h"
#include "base/file.h"
#include "export/planner.h"
#include "manifest/directory.h"
#include "manifest/serialization.h"
#include "manifest/validation.h"

namespace texelrt {

bool exporting::isGeneratedFile(const std::string& path) {
  return std::filesystem::path(path).filename() == manifest::kManifestFile
             ? manifest::isUneditedManifest(readFile(path))
             : io::hasValidChecksumLine(path);
}

ExportSummary exporting::stageExport(io::OutputDirectory& directory, const std::string& prefix, const Model& model,
                                     const ExportOptions& options) {
  manifest::Export contents = planExport(model, options);
  std::string originals;
  for (manifest::Shader& shader : contents.shaders) {
    shader.source += "// ";
    shader.source += io::makeChecksumLine(shader.file, shader.source);
    shader.original = {std::ssize(originals), std::ssize(shader.source)};
    originals += shader.source;
  }
  const std::string_view weights(contents.weights.get(), contents.weightBytes);
  contents.weightsChecksum = io::makeChecksumLine(manifest::kWeightsFile, weights);
  const std::string text = formatManifest(contents);
  withErrorContext("the export would not load", [&] { validateExport(contents); });

  for (const manifest::Shader& shader : contents.shaders) directory.stageFile(prefix + shader.file, {shader.source});
  directory.stageFile(prefix + manifest::kOriginalsFile,
                      {originals, io::makeChecksumLine(manifest::kOriginalsFile, originals)});
  directory.stageFile(prefix + manifest::kWeightsFile, {weights, contents.weightsChecksum});
  directory.stageFile(prefix + manifest::kManifestFile, {text});
  return {std::ssize(contents.plans), std::ssize(contents.shaders), contents.weightBytes,
          contents.plans.size() >= kMaxPlanCount};
}

ExportSummary exportModel(const Model& model, const std::string& directory, const ExportOptions& options) {
  io::OutputDirectory output(directory,
                             {.namePattern = exporting::kFilePattern, .isGenerated = exporting::isGeneratedFile},
                             model.sourcePaths());
  output.checkReplaceable(manifest::kManifestFile);
  ExportSummary summary = exporting::stageExport(output, "", model, options);
  summary.keptPaths = output.commit();
  return summary;
}

}  // namespace texelrt
