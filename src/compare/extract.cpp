#include "compare/extract.h"

#include <regex>

#include "base/fail.h"
#include "base/file.h"
#include "compare/formatting.h"
#include "compare/slicer.h"
#include "export/writer.h"
#include "model/writer.h"
#include "texelrt/compare.h"

namespace texelrt {
namespace {

constexpr const char* kFindingFile = "finding.txt";
constexpr const char* kModelFile = "model.onnx";
constexpr const char* kExportDirectoryPattern = R"(shaders/\d+_(gl|webgpu|gl-compute))";

/// Stages a serialized ONNX message with its checksum line in the doc_string field, which has number `fieldNumber`.
/// Protobuf accepts fields in any order, so the field can be the file's last bytes.
void stageOnnxFile(io::OutputDirectory& directory, const std::string& name, std::string message, int fieldNumber) {
  constexpr int kLengthDelimited = 2;
  message += static_cast<char>(fieldNumber << 3 | kLengthDelimited);
  message += static_cast<char>(io::makeChecksumLine(name, "").size());
  directory.stageFile(name, {message, io::makeChecksumLine(name, message)});
}

/// The subdirectories of an earlier extract that hold exports.
io::Paths listExportDirectories(const std::string& directory) {
  const std::regex pattern(kExportDirectoryPattern);
  io::Paths names;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(directory) / "shaders", missing)) {
    std::string name = "shaders/" + entry.path().filename().string();
    if (std::regex_match(name, pattern)) names.push_back(std::move(name));
  }
  return names;
}

/// Returns a line for the description if the side has no export.
std::string stageSideExport(io::OutputDirectory& directory, size_t side, ExportOptions options,
                            const Finding& finding) {
  if (options.backend == Backend::Cpu) return "";
  const std::string name = fmt::format("shaders/{}_{}", side, toString(options.backend));
  for (const auto& [input, tensor] : finding.inputs) {
    const Shape& shape = std::get<Tensor>(tensor).shape();
    options.session.shapes[input] = {shape.begin(), shape.end()};
  }
  options.examples = {finding.inputs};
  try {
    exporting::stageExport(directory, name + "/", finding.model, options);
    return "";
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    return fmt::format("There is no export {}: {}\n", name, error.what());
  }
}

}  // namespace

io::OutputDirectory parity::openExtractDirectory(const std::string& directory, const io::Paths& inputPaths) {
  io::Paths subdirectories = listExportDirectories(directory);
  subdirectories.insert(subdirectories.end(), {"", "test_data_set_0", "shaders"});
  io::OutputDirectory output(
      directory,
      {.subdirectories = std::move(subdirectories),
       .namePattern = fmt::format(R"(finding\.txt|model\.onnx|test_data_set_0/(in|out)put_\d+\.pb|{}/{})",
                                  kExportDirectoryPattern, exporting::kFilePattern),
       .isGenerated = exporting::isGeneratedFile},
      inputPaths);
  std::error_code ignored;
  const std::filesystem::path resolved = resolvePath(directory);
  if (exists(resolved, ignored) && !is_empty(resolved, ignored) && !exists(resolved / kFindingFile, ignored)) {
    failInvalid("directory '{}' holds other files; extract into a new or empty directory", directory);
  }
  for (const char* name : {kFindingFile, kModelFile}) output.checkReplaceable(name);
  return output;
}

void checkExtractDirectory(const Model& model, const std::string& directory) {
  parity::openExtractDirectory(directory, model.sourcePaths());
}

void extractCase(const Comparison& comparison, const std::string& directory) {
  constexpr int kModelDocStringField = 6;
  constexpr int kTensorDocStringField = 12;
  if (comparison.findings.empty()) failInvalid("no node differs, so there is nothing to extract");
  const Finding& finding = comparison.findings.back();
  if (!finding.shaderPath.empty())
    failInvalid("the cause is the edit of '{}', so there is no node to extract", finding.shaderPath);
  io::OutputDirectory output = parity::openExtractDirectory(directory, comparison.sourcePaths);

  std::string description = parity::describeFinding(finding) + "\n";
  for (size_t side = 0; side < comparison.exportOptions.size(); ++side)
    description += stageSideExport(output, side, comparison.exportOptions[side], finding);
  output.stageFile(kFindingFile, {description, io::makeChecksumLine(kFindingFile, description)});
  model::Graph graph = finding.model.graph();
  graph.outputs = {parity::makeValueInfo(finding.tensor.name, finding.expected)};
  stageOnnxFile(output, kModelFile, model::serializeModel(graph), kModelDocStringField);

  const auto stageTensor = [&](std::string_view role, size_t index, const Tensor& tensor, const std::string& name) {
    stageOnnxFile(output, fmt::format("test_data_set_0/{}_{}.pb", role, index), model::serializeTensor(tensor, name),
                  kTensorDocStringField);
  };
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const std::string& name = graph.inputs[i].name;
    stageTensor("input", i, std::get<Tensor>(finding.inputs.at(name)), name);
  }
  stageTensor("output", 0, finding.expected, finding.tensor.name);
  output.commit();
  for (const std::string& name : listExportDirectories(directory)) {
    std::error_code notEmpty;
    if (is_directory(std::filesystem::symlink_status(output.getPath(name), notEmpty)))
      std::filesystem::remove(output.getPath(name), notEmpty);
  }
}

}  // namespace texelrt
