#pragma once

#include "cli/command.h"
#include "texelrt/io.h"
#include "texelrt/session.h"

namespace texelrt::cli {

/// `path` is an ONNX file, a case directory or an export.
Model loadModel(const std::string& path);

/// The files and directories that `path` consists of: a model's file, or a case's directories, model and data sets.
std::vector<std::string> listModelPaths(const std::string& path);

/// The last component of the normalized absolute path, so "." and "case/" have one too.
std::string getBaseName(const std::string& path);

/// Calls `process` for each of `paths`. If there are several, one's error is printed and the rest still run.
ExitStatus processModels(const std::vector<std::string>& paths, const std::function<void(const std::string&)>& process);

/// The options that select and preprocess a model's inputs.
class InputSource {
 public:
  std::vector<Option> options();

  /// Reads the -i files. Without any, reads the first data set if `path` is a case, or else makes random inputs.
  DataSet read(const std::string& path, const Model& model) const;

  /// `options` with the sizes of --shape.
  SessionOptions addShapeRanges(SessionOptions options, const Model& model) const;

  bool usesRandomInputs(const std::string& path) const;
  int64_t getSeed() const { return seed_.value_or(0); }

  /// Every path that the model and its inputs are read from. No output may replace one.
  std::vector<std::string> listInputPaths(const std::string& path, const Model& model) const;

  Preprocessing getPreprocessing() const;
  Tensor readFirstImage(const Model& model) const;  ///< Without preprocessing. Throws if no input is an image.

 private:
  struct InputFile {
    const ValueInfo* input;
    std::string path;
  };
  std::vector<InputFile> assignFiles(const Model& model) const;
  ShapeRanges parseShapeRanges(const Model& model) const;
  Inputs makeRandomInputs(const Model& model) const;

  std::vector<std::string> files_;
  std::vector<std::string> shapes_;
  std::optional<int64_t> seed_;
  std::string resize_;
  std::string crop_;
  std::string fit_ = "stretch";
  std::string mean_ = "0";
  std::string deviation_ = "1";
  std::optional<double> range_;
  bool bgr_ = false;
};

}  // namespace texelrt::cli
