#pragma once

#include "io/output_directory.h"
#include "texelrt/host_value.h"
#include "texelrt/picture.h"

namespace texelrt::cli {

/// As io::checkOutputFile, and also refuses the file that standard output or standard error is redirected to.
void checkOutputOption(const std::string& path, io::FileFormat format, const io::Paths& inputPaths);

/// Commits `directory`, with a note for each of the user's files that could be mistaken for a new output.
void commitOutputDirectory(io::OutputDirectory& directory);

/// A tensor output, or one tensor of a sequence.
struct OutputTensor {
  size_t outputIndex;
  std::optional<size_t> sequenceIndex;
  Tensor tensor;
};
/// An empty sequence and an empty optional have no entry.
std::vector<OutputTensor> listOutputTensors(const std::vector<HostValue>& outputs);
/// Throws if output 0 is a sequence or an empty optional.
const Tensor& getFirstOutput(const std::vector<HostValue>& outputs);

/// The destination of `run -o`: a directory for all outputs, or a file for the first.
class OutputWriter {
 public:
  /// Checks the destination, and writes nothing. With an empty `path`, no output is saved.
  OutputWriter(std::string path, size_t outputCount, const io::Paths& inputPaths);

  /// Returns the path of each of listOutputTensors(`outputs`), which is empty if that tensor is not saved.
  io::Paths writeOutputs(const std::vector<HostValue>& outputs, const Preprocessing& postprocessing);

 private:
  std::string path_;
  std::optional<io::OutputDirectory> directory_;
};

}  // namespace texelrt::cli
