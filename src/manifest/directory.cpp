#include "manifest/directory.h"

#include <sys/mman.h>

#include <cstring>

#include "base/error_context.h"
#include "base/fail.h"
#include "base/file.h"
#include "io/output_directory.h"
#include "manifest/serialization.h"
#include "manifest/validation.h"
#include "model/onnx_file.h"

namespace texelrt {
namespace manifest {
namespace {

// Mapped, so that weights are in memory once: on the device.
void mapWeights(Export& contents, const std::string& path) {
  const InputFile file(path);
  const size_t size = file.size();
  const auto failDamaged = [&] {
    failInvalid("'{}' is damaged or belongs to another export: its size or checksum is not the manifest's", path);
  };
  if (size == 0 || size != contents.weightBytes + contents.weightsChecksum.size()) failDamaged();
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.getDescriptor(), 0);
  if (address == MAP_FAILED) failInvalid("cannot map '{}' into memory: {}", path, std::strerror(errno));
  contents.weights = {static_cast<const char*>(address), [address, size](const char*) { munmap(address, size); }};
  const std::string_view bytes(contents.weights.get(), contents.weightBytes);
  if (io::makeChecksumLine(kWeightsFile, bytes) != contents.weightsChecksum) failDamaged();
}

Model loadExport(const std::string& directory) {
  std::vector<std::string> paths{resolveExportFile(directory, kManifestFile)};
  const std::string text = readFile(paths[0]);
  const auto contents = std::make_shared<Export>(withErrorContext("'" + paths[0] + "'", [&] {
    Export parsed = parseManifest(text);
    validateExport(parsed);
    return parsed;
  }));
  contents->directory = resolvePath(directory).string();
  for (Shader& shader : contents->shaders) {
    shader.source = readFile(paths.emplace_back(resolveExportFile(directory, shader.file)));
    constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";  // Some editors add it, and compilers reject it.
    if (shader.source.starts_with(kByteOrderMark)) shader.source.erase(0, kByteOrderMark.size());
    if (shader.source.empty() || shader.source.contains('\0'))
      failInvalid("'{}' is empty or not UTF-8 text", paths.back());
  }
  mapWeights(*contents, paths.emplace_back(resolveExportFile(directory, kWeightsFile)));
  paths.push_back(contents->directory + "/" + kOriginalsFile);
  return makeExportedModel(contents, std::move(paths));
}

}  // namespace

bool isExportDirectory(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::path(path) / kManifestFile, ignored);
}

std::string resolveExportFile(const std::string& directory, const std::string& name) {
  const std::filesystem::path path = resolvePath(std::filesystem::path(directory) / name);
  if (name.starts_with('/') || name.contains('\0') || !isWithinDirectory(path, resolvePath(directory)))
    failInvalid("the export's file '{}' is outside its directory '{}'", name, directory);
  return path.string();
}

Model makeExportedModel(std::shared_ptr<const Export> contents, std::vector<std::string> sourcePaths) {
  return Model(std::make_shared<const model::Graph>(model::Graph{.inputs = contents->inputs,
                                                                 .outputs = contents->outputs,
                                                                 .sourcePaths = std::move(sourcePaths),
                                                                 .exported = contents}));
}

}  // namespace manifest

Model Model::load(const std::string& path) {
  if (const std::filesystem::path file(path); file.filename() == manifest::kManifestFile)
    return manifest::loadExport(file.has_parent_path() ? file.parent_path().string() : ".");
  return manifest::isExportDirectory(path) ? manifest::loadExport(path) : model::loadOnnxFile(path);
}

const ExportInfo* getExportInfo(const Model& model) {
  return model.graph().exported ? &model.graph().exported->info : nullptr;
}

}  // namespace texelrt
