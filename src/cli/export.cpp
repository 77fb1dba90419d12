#include "texelrt/export.h"

#include "base/fail.h"
#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/settings.h"
#include "io/output_checks.h"

namespace texelrt::cli {
namespace {

/// As in other commands, schedules are by default for the device at hand. An export needs none, though.
std::string findLocalProfile(const DeviceOptions& options) {
  try {
    return Device(options).info().profile;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Device) throw;
    return "generic";
  }
}

class ExportCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{
               {"MODEL", &path_, "An ONNX file or a case directory"},
               {"-o,--output", &outputDirectory_, "The output directory", "DIR"},
               {"--for-device", &isForDevice_, "Write the shaders of the device at hand, which may run nowhere else"}} +
           inputs_.options() + settings_.options();
  }

  ExitStatus run() override {
    if (outputDirectory_.empty()) failInvalid("export needs an output directory: -o DIR");
    const DeviceOptions device = settings_.device();
    const Model model = loadModel(path_);
    io::requireNotInput(outputDirectory_, inputs_.listInputPaths(path_, model));
    ExportOptions options{device.backend, device.limits, inputs_.addShapeRanges(settings_.session(), model)};
    if (!inputs_.usesRandomInputs(path_)) options.examples = {inputs_.read(path_, model).inputs};
    if (isForDevice_) options.device = Device(device);
    if (options.session.like.empty()) options.session.like = findLocalProfile(device);
    showProgress("compiling plans");
    const ExportSummary summary = exportModel(model, outputDirectory_, options);
    if (!summary.keptPaths.empty())
      printNote("kept edited files that the export does not use: " + formatNameList(summary.keptPaths));
    if (summary.reachedPlanLimit)
      printNote("the model needs a plan for nearly every size, so only some sizes run; --shape or -i selects them");
    if (settings_.json()) {
      printJson({{"directory", outputDirectory_},
                 {"profile", options.session.like},
                 {"plans", summary.planCount},
                 {"shaders", summary.shaderCount},
                 {"weightBytes", summary.weightBytes}});
    } else {
      printLine("{}: {} {}, {} {}, {} bytes of weights, scheduled like {}", outputDirectory_, summary.planCount,
                summary.planCount == 1 ? "plan" : "plans", summary.shaderCount,
                summary.shaderCount == 1 ? "shader" : "shaders", summary.weightBytes, options.session.like);
    }
    return ExitStatus::Success;
  }

 private:
  std::string path_;
  std::string outputDirectory_;
  bool isForDevice_ = false;
  InputSource inputs_;
  Settings settings_;
};

const Registration kExport(std::make_unique<ExportCommand>(), "export",
                           "Write a model as shader files, weights and a manifest, which run without it",
                           {"model.onnx -b webgpu -o exported",
                            "upscale2x.onnx --like pi4 --fp16 --shape 1x3x64..1080x64..1920 -o exported"});

}  // namespace
}  // namespace texelrt::cli
