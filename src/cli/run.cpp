#include <unistd.h>

#include "base/fail.h"
#include "cli/classification.h"
#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/output_writer.h"
#include "cli/settings.h"

namespace texelrt::cli {
namespace {

std::string formatFirstValues(const Tensor& tensor) {
  constexpr int64_t kMaxPrintedValues = 6;
  const Tensor head = Tensor::view(tensor.type(), {std::min(kMaxPrintedValues, tensor.size())}, tensor.bytes().data())
                          .cast(DataType::Float64);
  std::string text;
  for (const double value : head.data<double>()) text += fmt::format(" {:.7g}", value);
  return tensor.size() > kMaxPrintedValues ? text + " ..." : text;
}

class RunCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{
               {"MODEL", &path_, "An ONNX file, a case directory or an export"},
               {"-o,--output", &outputPath_,
                "A directory for output_N.npy, or a .png, .jpg or .npy for the first output", "DIR|FILE"},
               {"--labels", &labelsPath_, "Print the five most probable classes; the file has one label per line",
                "FILE"},
               {"--reference", &referencePath_, "Print the PSNR against this image, and that of a bicubic resize",
                "IMAGE"},
           } +
           inputs_.options() + settings_.options();
  }

  ExitStatus run() override {
    const Model model = loadModel(path_);
    OutputWriter writer(outputPath_, model.outputs().size(), listInputPaths(model));
    const Inputs inputs = inputs_.read(path_, model).inputs;
    const std::vector<std::string> labels = labelsPath_.empty() ? std::vector<std::string>{} : readLabels(labelsPath_);
    const Tensor reference = referencePath_.empty() ? Tensor() : readPicture(referencePath_);
    Session session(model, Device(settings_.device(model)), inputs_.addShapeRanges(settings_.session(), model));
    showProgress("compiling and running");
    const Stopwatch stopwatch;
    const std::vector<HostValue> outputs = session.runValues(inputs);
    const double milliseconds = stopwatch.getElapsedMilliseconds();

    const DeviceInfo& device = session.device().info();
    const bool randomInputs = inputs_.usesRandomInputs(path_) && !inputs.empty();
    // Labels and a reference can still be refused, so they are evaluated before any file is written.
    if (!labelsPath_.empty()) addClasses(findTopClasses(getFirstOutput(outputs), labels));
    if (!referencePath_.empty()) addPsnr(model, getFirstOutput(outputs), reference);
    prependOutputs(model, outputs, writer.writeOutputs(outputs, getPostprocessing()));
    summary_.insert(summary_.begin(), {{"backend", std::string(toString(device.backend))},
                                       {"renderer", device.renderer},
                                       {"ms", milliseconds},
                                       {"randomInputs", randomInputs}});
    lines_.insert(lines_.begin(),
                  fmt::format("{}: {:.1f} ms, compiling included", describeDevice(device), milliseconds));
    if (randomInputs)
      printNote(fmt::format("the inputs are random (seed {}); -i reads them from files", inputs_.getSeed()));
    if (settings_.json()) lines_ = {toJson(summary_)};
    const bool stdoutHasData = !outputPath_.empty() && findFileDescriptor(outputPath_) == STDOUT_FILENO;
    for (const std::string& line : lines_) (stdoutHasData ? printNote : printText)(line);
    return ExitStatus::Success;
  }

 private:
  io::Paths listInputPaths(const Model& model) const {
    io::Paths paths = inputs_.listInputPaths(path_, model);
    for (const std::string& path : {labelsPath_, referencePath_}) {
      if (!path.empty()) paths.push_back(path);
    }
    return paths;
  }

  /// The mean and deviation apply to the input only; an output image shares its range and channel order.
  Preprocessing getPostprocessing() const {
    const Preprocessing preprocessing = inputs_.getPreprocessing();
    return {.range = preprocessing.range, .bgr = preprocessing.bgr};
  }

  void prependOutputs(const Model& model, const std::vector<HostValue>& outputs, const io::Paths& paths) {
    const std::vector<OutputTensor> tensors = listOutputTensors(outputs);
    JsonArray entries;
    std::vector<std::string> lines;
    size_t index = 0;
    for (size_t outputIndex = 0; outputIndex < outputs.size(); ++outputIndex) {
      const std::string& outputName = model.outputs()[outputIndex].name;
      const auto hasTensor = [&] { return index < tensors.size() && tensors[index].outputIndex == outputIndex; };
      if (!hasTensor()) {
        const std::string type =
            std::holds_alternative<Sequence>(outputs[outputIndex]) ? "empty sequence" : "empty optional";
        entries.push_back(JsonObject{{"name", outputName}, {"type", type}, {"shape", Json()}, {"file", Json()}});
        lines.push_back(outputName + ": " + type);
      }
      for (; hasTensor(); ++index) {
        const Tensor& output = tensors[index].tensor;
        const std::optional<size_t> sequenceIndex = tensors[index].sequenceIndex;
        const std::string name = sequenceIndex ? fmt::format("{}[{}]", outputName, *sequenceIndex) : outputName;
        const std::string type(toString(output.type()));
        const std::string& file = paths[index];
        entries.push_back(JsonObject{
            {"name", name}, {"type", type}, {"shape", output.shape()}, {"file", file.empty() ? Json() : Json(file)}});
        lines.push_back(fmt::format("{}: {} {}{}", name, type, toString(output.shape()),
                                    file.empty() ? formatFirstValues(output) : " -> " + file));
      }
    }
    lines_.insert(lines_.begin(), lines.begin(), lines.end());
    summary_.insert(summary_.begin(), JsonField{"outputs", entries});
  }

  void addClasses(const std::vector<ScoredClass>& classes) {
    JsonArray entries;
    for (const auto& [index, label, probability] : classes) {
      entries.push_back(JsonObject{{"index", index}, {"label", label}, {"probability", probability}});
      lines_.push_back(fmt::format("{:>6.1f}%  {} ({})", 100 * probability, label, index));
    }
    summary_.push_back({"classes", entries});
  }

  void addPsnr(const Model& model, const Tensor& output, const Tensor& reference) {
    const double network = psnr(tensorToPicture(output, getPostprocessing()), reference);
    const double bicubic =
        psnr(resizeImage(inputs_.readFirstImage(model), reference.shape()[1], reference.shape()[0]), reference);
    summary_.insert(summary_.end(), {{"psnr", network}, {"bicubicPsnr", bicubic}});
    lines_.push_back(fmt::format("PSNR {:.2f} dB; bicubic {:.2f} dB", network, bicubic));
  }

  std::string path_;
  std::string outputPath_;
  std::string labelsPath_;
  std::string referencePath_;
  InputSource inputs_;
  Settings settings_;
  JsonObject summary_;
  std::vector<std::string> lines_;
};

const Registration kRun(
    std::make_unique<RunCommand>(), "run", "Run a model on tensors or images and save its outputs",
    {"model.onnx -i ids=ids.npy -i mask=mask.npy -o results", "upscale2x.onnx -i small.png -o large.png",
     "resnet18.onnx -i photo.jpg --resize 256 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225 --labels classes.txt"});

}  // namespace
}  // namespace texelrt::cli
