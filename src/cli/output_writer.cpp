#include "cli/output_writer.h"

#include "base/data_type.h"
#include "base/fail.h"
#include "base/file.h"
#include "cli/console.h"
#include "io/clipping.h"
#include "io/npy.h"
#include "texelrt/io.h"

namespace texelrt::cli {
namespace {

std::string getOutputName(size_t index, std::optional<size_t> sequenceIndex = {}) {
  return sequenceIndex ? fmt::format("output_{}_{}.npy", index, *sequenceIndex) : fmt::format("output_{}.npy", index);
}

/// A number after the last dot, as in "scale_0.5" or "results.v2", is not a file type.
bool hasFileExtension(const std::string& path) {
  const std::string extension = io::getLowercaseExtension(path);
  const size_t start = extension.starts_with(".v") ? 2 : 1;
  return extension.size() > start && (extension[start] < '0' || extension[start] > '9');
}

void writeOutputImage(const std::string& path, const Tensor& image) {
  constexpr double kReportedFraction = 0.25;  // An output in [-1, 1] loses just under half of its values.
  const io::ClippingStatistics clipping = io::measureClipping(image);
  writePicture(path, io::clampImage(image));
  if (clipping.nanCount > 0 || clipping.getLostFraction() > kReportedFraction) {
    printNote(
        fmt::format("'{}': {}. --range sets the value of white, --mean and --std apply to inputs only, and "
                    "-o FILE.npy keeps every value",
                    path, io::describeClipping(clipping)));
  }
}

}  // namespace

void checkOutputOption(const std::string& path, io::FileFormat format, const io::Paths& inputPaths) {
  io::checkOutputFile(path, format, inputPaths);
  for (const char* stream : {"/dev/stdout", "/dev/stderr"}) {
    if (!isStream(path) && io::isSameFile(path, stream)) {
      failInvalid("output '{}' is also the file that {} is redirected to", path, stream);
    }
  }
}

void commitOutputDirectory(io::OutputDirectory& directory) {
  if (const io::Paths keptPaths = directory.commit(); !keptPaths.empty()) {
    printNote("not from this run, and kept because edited or not written by texelrt: " + formatNameList(keptPaths));
  }
}

std::vector<OutputTensor> listOutputTensors(const std::vector<HostValue>& outputs) {
  std::vector<OutputTensor> tensors;
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (const auto* tensor = std::get_if<Tensor>(&outputs[index])) tensors.push_back({index, {}, *tensor});
    if (const auto* sequence = std::get_if<Sequence>(&outputs[index])) {
      for (size_t sequenceIndex = 0; const Tensor& tensor : *sequence)
        tensors.push_back({index, sequenceIndex++, tensor});
    }
  }
  return tensors;
}

const Tensor& getFirstOutput(const std::vector<HostValue>& outputs) {
  if (const auto* tensor = std::get_if<Tensor>(&outputs.front())) return *tensor;
  failInvalid("output 0 is a sequence or an empty optional, not a tensor; -o DIR saves every output");
}

OutputWriter::OutputWriter(std::string path, size_t outputCount, const io::Paths& inputPaths) : path_(std::move(path)) {
  if (path_.empty()) return;
  std::error_code ignored;
  if (hasImageExtension(path_)) {
    checkOutputOption(path_, io::FileFormat::Image, inputPaths);
  } else if (io::getLowercaseExtension(path_) == ".npy" || isStream(path_)) {
    checkOutputOption(path_, io::FileFormat::Npy, inputPaths);
  } else if (hasFileExtension(path_) && !std::filesystem::is_directory(path_, ignored)) {
    io::requireNotInput(path_, inputPaths);
    failInvalid("cannot write '{}': -o takes .npy, .png or .jpg, not '{}'; end the path with '/' for a directory",
                path_, io::getLowercaseExtension(path_));
  } else {
    directory_.emplace(path_,
                       io::OutputFileSet{.namePattern = R"(output(_(0|[1-9]\d*)){1,2}\.npy)",
                                         .isGenerated = io::isNpyFromTexelrt,
                                         .replaceableFormat = io::FileFormat::Npy},
                       inputPaths);
    for (size_t index = 0; index < outputCount; ++index) directory_->checkReplaceable(getOutputName(index));
  }
}

io::Paths OutputWriter::writeOutputs(const std::vector<HostValue>& outputs, const Preprocessing& postprocessing) {
  const std::vector<OutputTensor> tensors = listOutputTensors(outputs);
  io::Paths paths(tensors.size());
  if (path_.empty()) return paths;
  if (directory_) {
    for (size_t index = 0; index < tensors.size(); ++index) {
      const auto& [outputIndex, sequenceIndex, tensor] = tensors[index];
      const std::string name = getOutputName(outputIndex, sequenceIndex);
      const Tensor decoded = tensor.cast(getDecodedType(tensor.type()));
      directory_->stageFile(name, {io::encodeNpyHeader(decoded), asText(decoded.bytes())});
      paths[index] = directory_->getPath(name);
    }
    commitOutputDirectory(*directory_);
    return paths;
  }
  if (hasImageExtension(path_)) {
    writeOutputImage(path_, tensorToPicture(getFirstOutput(outputs), postprocessing));
  } else {
    writeNpy(path_, getFirstOutput(outputs));
  }
  paths.front() = path_;
  return paths;
}

}  // namespace texelrt::cli
