#include "base/data_type.h"
#include "cli/console.h"
#include "cli/input_source.h"
#include "cli/settings.h"
#include "cli/view_window.h"
#include "io/image_geometry.h"

namespace texelrt::cli {
namespace {

/// `texture` with the conversion of `preprocessing`, for a tensor of `type`.
Texture applyPreprocessing(Texture texture, const Preprocessing& preprocessing, DataType type) {
  const float whiteLevel = isInteger(type) ? 255 : 1;
  const float range = preprocessing.range.value_or(whiteLevel);
  for (size_t channel = 0; channel < texture.mean.size(); ++channel) {
    const auto select = [&](const std::vector<float>& values) { return values[std::min(channel, values.size() - 1)]; };
    texture.mean[channel] = select(preprocessing.mean) / range;
    texture.scale[channel] = range / whiteLevel / select(preprocessing.deviation);
  }
  if (preprocessing.bgr) texture.order = {2, 1, 0, 3};
  texture.fit = preprocessing.fit;
  texture.shorterSide = static_cast<int>(preprocessing.shorterSide);
  texture.tensorWidth = static_cast<int>(preprocessing.width);
  texture.tensorHeight = static_cast<int>(preprocessing.height);
  return texture;
}

class ViewCommand : public Command {
 public:
  std::vector<Option> options() override {
    return std::vector<Option>{{"MODEL", &path_, "An ONNX file whose first output is an image"}} + inputs_.options() +
           settings_.options();
  }

  ExitStatus run() override {
    const Model model = loadModel(path_);
    const Tensor image = inputs_.readFirstImage(model);
    Inputs inputs = inputs_.read(path_, model).inputs;
    const Preprocessing preprocessing = inputs_.getPreprocessing();

    const DeviceOptions options = settings_.device();
    SplitWindow window(options);
    const bool sharesContext = options.backend == Backend::Gl || options.backend == Backend::Auto;
    Session session(model, sharesContext ? Device::adoptCurrentContext(window.getLoader(), options) : Device(options),
                    settings_.session());
    showProgress("compiling and running");
    // Show the input after resizing and cropping.
    const Texture input = window.upload(
        inputs.size() == 1 ? tensorToPicture(std::get<Tensor>(inputs.begin()->second), preprocessing) : image);
    if (sharesContext && inputs.size() == 1 && window.canUpload(image)) {
      Input& value = inputs.begin()->second;
      value = applyPreprocessing(window.upload(image), preprocessing, std::get<Tensor>(value).type());
    }
    const Texture output = render(session, inputs, window, sharesContext);
    printNote(describeDevice(session.device().info()) +
              ". Drag or press the arrow keys to move the divider; Esc closes.");
    window.show("texelrt: input | " + getBaseName(path_), input, output);
    return ExitStatus::Success;
  }

 private:
  /// Computes the first output into a texture, without a readback if the session runs in the window's context.
  Texture render(Session& session, const Inputs& inputs, const SplitWindow& window, bool sharesContext) const {
    const std::string& name = session.model().outputs().at(0).name;
    const Preprocessing preprocessing{.range = inputs_.getPreprocessing().range, .bgr = inputs_.getPreprocessing().bgr};
    // The output's shape is known only after a run.
    const DeviceTensor output = session.run(inputs, {.onDevice = {name}}).onDevice.front();
    const std::optional<io::ImageLayout> layout = io::inferImageLayout(output.shape());
    if (!sharesContext || !layout) return window.upload(tensorToPicture(output.download(), preprocessing));
    Texture texture =
        applyPreprocessing(window.makeTexture(layout->width, layout->height), preprocessing, output.type());
    texture.channelsLast = layout->channelsLast;
    session.run(inputs, {.toTextures = {{name, texture}}});
    return texture;
  }

  std::string path_;
  InputSource inputs_;
  Settings settings_;
};

const Registration kView(std::make_unique<ViewCommand>(), "view",
                         "Show an image and a model's output in a window, with a movable divider",
                         {"upscale2x.onnx -i small.png"});

}  // namespace
}  // namespace texelrt::cli
