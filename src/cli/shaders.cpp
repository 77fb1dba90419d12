#include "base/fail.h"
#include "base/shader_file.h"
#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/output_writer.h"
#include "cli/settings.h"

namespace texelrt::cli {
namespace {

class ShadersCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{
               {"MODEL", &path_, "An ONNX file or a case directory"},
               {"-o,--output", &outputDirectory_, "The output directory (default: print the shaders)", "DIR"}} +
           inputs_.options() + settings_.options();
  }

  ExitStatus run() override {
    const Model model = loadModel(path_);
    const Device device(settings_.device(model));
    const Backend backend = device.info().backend;
    if (backend == Backend::Cpu) failInvalid("the cpu backend has no shaders");
    std::optional<io::OutputDirectory> directory;
    if (!outputDirectory_.empty()) {
      directory.emplace(
          outputDirectory_,
          io::OutputFileSet{.namePattern = R"(\d{3,}_\w*\.(frag|comp|wgsl))", .isGenerated = io::hasValidChecksumLine},
          inputs_.listInputPaths(path_, model));
    }
    Session session(model, device, inputs_.addShapeRanges(settings_.session(), model));
    const RunReport report = session.profile(inputs_.read(path_, model).inputs);
    const auto getName = [&](size_t index) {
      return makeShaderFileName(index, report.passes[index].kind, report.passes[index].nodes, backend);
    };
    if (directory) {
      for (size_t index = 0; index < report.passes.size(); ++index) {
        io::stageShaderFile(*directory, getName(index), report.passes[index].source);
      }
      commitOutputDirectory(*directory);
    }
    for (size_t index = 0; index < report.passes.size(); ++index) {
      const PassReport& pass = report.passes[index];
      const std::string shown = directory ? directory->getPath(getName(index)) : pass.source;
      if (settings_.json()) {
        printJson({{directory ? "file" : "source", shown}, {"kind", pass.kind}, {"nodes", pass.nodes}});
      } else {
        printText(shown);
      }
    }
    return ExitStatus::Success;
  }

 private:
  std::string path_;
  std::string outputDirectory_;
  InputSource inputs_;
  Settings settings_;
};

const Registration kShaders(std::make_unique<ShadersCommand>(), "shaders",
                            "Write each pass's GLSL or WGSL, named after its nodes",
                            {"model.onnx -o shaders --packing 2x2", "model.onnx -b webgpu | less"});

}  // namespace
}  // namespace texelrt::cli
