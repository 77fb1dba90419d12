#include "cli/input_source.h"

#include <charconv>
#include <filesystem>
#include <ranges>
#include <set>

#include "base/fail.h"
#include "cli/console.h"
#include "manifest/directory.h"
#include "texelrt/choices.h"

namespace texelrt::cli {
namespace {

bool isDirectory(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

std::string getModelPath(const std::string& path) {
  const std::filesystem::path file = std::filesystem::path(path) / "model.onnx";
  std::error_code ignored;
  return isDirectory(path) && (exists(file, ignored) || !manifest::isExportDirectory(path)) ? file.string() : path;
}

template <class Number>
std::vector<Number> parseList(std::string_view text, char separator, std::string_view option,
                              std::string_view example) {
  std::vector<Number> numbers;
  const char* const last = text.data() + text.size();
  for (const char* next = text.data(); next != last;) {
    const auto [end, error] = std::from_chars(next, last, numbers.emplace_back());
    if (error != std::errc{} || (end != last && *end != separator)) {
      failInvalid("{} takes a value such as {}, not '{}'", option, example, text);
    }
    for (next = end == last ? end : end + 1; next != last && *next == ' ';) ++next;
  }
  return numbers;
}

/// Parses "N" or "WxH".
Shape parseSize(const std::string& text, std::string_view option) {
  Shape size = parseList<int64_t>(text, 'x', option, "256 or 640x480");
  if (size.size() > 2 || std::ranges::any_of(size, [](int64_t side) { return side < 1; })) {
    failInvalid("{} takes a value such as 256 or 640x480, not '{}'", option, text);
  }
  return size;
}

/// Parses "1x3x64..1080x64..1920".
std::vector<SizeRange> parseShapeRange(std::string_view text) {
  std::vector<SizeRange> ranges;
  for (const auto axis : std::views::split(text, 'x')) {
    const std::string_view sizes(axis);
    const auto parseBound = [&](std::string_view digits) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size);
      if (error != std::errc{} || end != digits.end())
        failInvalid("--shape takes a value such as NAME=1x3x224x224 or NAME=1x2..512, not '{}'", text);
      return size;
    };
    const size_t dots = sizes.find("..");
    const int64_t min = parseBound(sizes.substr(0, dots));
    ranges.emplace_back(min, dots == std::string_view::npos ? min : parseBound(sizes.substr(dots + 2)));
  }
  return ranges;
}

/// The input named by a "NAME=FILE" argument, or null. Names and paths may contain '=', so the longest name wins.
const ValueInfo* findNamedInput(const std::string& argument, const Model& model) {
  const ValueInfo* longest = nullptr;
  for (const auto* inputs : {&model.inputs(), &model.optionalInputs()}) {
    for (const ValueInfo& input : *inputs) {
      if (argument.starts_with(input.name + "=") && (!longest || input.name.size() > longest->name.size()))
        longest = &input;
    }
  }
  std::error_code ignored;
  if (longest || !argument.contains('=') || std::filesystem::exists(argument, ignored)) return longest;
  return &findInput(model, argument.substr(0, argument.find('=')));
}

}  // namespace

Model loadModel(const std::string& path) {
  showProgress("loading " + path);
  return Model::load(getModelPath(path));
}

std::vector<std::string> listModelPaths(const std::string& path) {
  if (!isDirectory(path)) return {path};
  std::vector<std::string> paths{path, getModelPath(path)};
  for (const std::string& dataSet : findDataSets(path)) {
    paths.push_back(dataSet);
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(dataSet, ignored)) paths.push_back(entry.path());
  }
  return paths;
}

std::string getBaseName(const std::string& path) {
  const std::filesystem::path absolutePath = std::filesystem::absolute(path).lexically_normal();
  return (absolutePath.has_filename() ? absolutePath : absolutePath.parent_path()).filename().string();
}

ExitStatus processModels(const std::vector<std::string>& paths,
                         const std::function<void(const std::string&)>& process) {
  ExitStatus status = ExitStatus::Success;
  for (const std::string& path : paths) {
    try {
      process(path);
    } catch (const Error& error) {
      if (paths.size() == 1) throw;
      printNote(getBaseName(path) + ": " + error.what());
      status = std::max(status, getExitStatus(error));
    }
  }
  return status;
}

std::vector<Option> InputSource::options() {
  const std::string inputs = "Inputs";
  const std::string images = "Images";
  return {
      {"-i,--input", &files_, ".npy, .pb, PNG or JPEG; unnamed ones go in graph order", "[NAME=]FILE ...", {}, inputs},
      {"--shape",
       &shapes_,
       "Fix an input's sizes, or give ranges as in 1x2..512; a random input takes the largest",
       "[NAME=]1x3x224x224",
       {},
       inputs},
      {"--seed", &seed_, "For the random inputs made when no file is given", "N", {}, inputs},
      {"--resize", &resize_, "Stretch to WxH, or scale the shorter side to N and crop the centre", "N|WxH", {}, images},
      {"--crop",
       &crop_,
       "The size of the centre crop after --resize N (default: the input's size)",
       "N|WxH",
       {},
       images},
      {"--fit", &fit_, "How an image of another aspect ratio is resized", "FIT", listChoiceNames<ImageFit>(), images},
      {"--range", &range_, "The value of white (default 1; integer inputs 255)", "X", {}, images},
      {"--mean", &mean_, "Subtract this, one value or one for each channel", "R,G,B", {}, images},
      {"--std", &deviation_, "Then divide by this", "R,G,B", {}, images},
      {"--bgr", &bgr_, "The model takes BGR channel order", "", {}, images},
  };
}

Preprocessing InputSource::getPreprocessing() const {
  Preprocessing result{.range = range_,
                       .mean = parseList<float>(mean_, ',', "--mean", "0.485,0.456,0.406"),
                       .deviation = parseList<float>(deviation_, ',', "--std", "0.229,0.224,0.225"),
                       .bgr = bgr_,
                       .fit = parseChoice<ImageFit>(fit_)};
  const Shape resize = parseSize(resize_, "--resize");
  const Shape crop = parseSize(crop_, "--crop");
  if (!crop.empty() && resize.size() != 1)
    failInvalid("--crop {} needs --resize N, the length of the shorter side", crop_);
  if (resize.size() == 1 && result.fit == ImageFit::Letterbox)
    failInvalid("--resize {} crops the centre; --fit letterbox needs --resize WxH, or none", resize_);
  if (resize.size() == 1) result.shorterSide = resize[0];
  if (const Shape& size = resize.size() == 2 ? resize : crop; !size.empty()) {
    result.width = size.front();
    result.height = size.back();
  }
  return result;
}

std::vector<InputSource::InputFile> InputSource::assignFiles(const Model& model) const {
  std::vector<InputFile> files;
  std::set<const ValueInfo*> assigned;
  for (const std::string& argument : files_) {
    const ValueInfo* input = findNamedInput(argument, model);
    if (input && !assigned.insert(input).second && !input->isSequence)
      failInvalid("input '{}' is given twice", input->name);
    files.push_back({input, argument.substr(input ? input->name.size() + 1 : 0)});
  }
  auto next = model.inputs().begin();
  for (InputFile& file : files) {
    if (file.input) continue;
    while (next != model.inputs().end() && assigned.contains(&*next)) ++next;
    if (next == model.inputs().end()) {
      failInvalid("no input is left for '{}': the model takes {}", file.path, model.inputs().size());
    }
    file.input = &*next++;
  }
  return files;
}

ShapeRanges InputSource::parseShapeRanges(const Model& model) const {
  ShapeRanges ranges;
  for (const std::string& argument : shapes_) {
    const size_t equals = argument.rfind('=');
    const bool named = equals != std::string::npos;
    if (!named && model.inputs().size() != 1) failInvalid("--shape needs the input's name: NAME={}", argument);
    ranges[named ? argument.substr(0, equals) : model.inputs()[0].name] =
        parseShapeRange(std::string_view(argument).substr(named ? equals + 1 : 0));
  }
  return ranges;
}

SessionOptions InputSource::addShapeRanges(SessionOptions options, const Model& model) const {
  options.shapes = parseShapeRanges(model);
  return options;
}

Inputs InputSource::makeRandomInputs(const Model& model) const {
  std::map<std::string, Shape> shapes;
  for (const auto& [name, ranges] : parseShapeRanges(model))
    std::ranges::transform(ranges, std::back_inserter(shapes[name]), &SizeRange::max);
  Inputs inputs = randomInputs(model, shapes, getSeed());
  std::vector<std::string> defaultShapes;
  for (const ValueInfo& input : model.inputs()) {
    if (shapes.contains(input.name) ||
        std::ranges::all_of(*input.shape, [](auto& axis) { return axis.size.has_value(); }))
      continue;
    const Input& value = inputs.at(input.name);
    const Tensor& tensor = input.isSequence ? std::get<Sequence>(value).front() : std::get<Tensor>(value);
    defaultShapes.push_back(input.name + " " + toString(tensor.shape()));
  }
  if (!defaultShapes.empty())
    printNote("using default sizes for dynamic dimensions: " + formatNameList(defaultShapes) + "; --shape sets them");
  return inputs;
}

bool InputSource::usesRandomInputs(const std::string& path) const {
  return files_.empty() && (!shapes_.empty() || seed_ || !isDirectory(path) || findDataSets(path).empty());
}

std::vector<std::string> InputSource::listInputPaths(const std::string& path, const Model& model) const {
  std::vector<std::string> paths = listModelPaths(path);
  paths.insert(paths.end(), model.sourcePaths().begin(), model.sourcePaths().end());
  for (const InputFile& file : assignFiles(model)) paths.push_back(file.path);
  std::erase(paths, "");
  return paths;
}

DataSet InputSource::read(const std::string& path, const Model& model) const {
  if (usesRandomInputs(path)) return {makeRandomInputs(model)};
  if (files_.empty()) return readDataSet(findDataSets(path).front(), model);
  const ShapeRanges ranges = parseShapeRanges(model);
  DataSet dataSet;
  for (const InputFile& file : assignFiles(model)) {
    addInputFile(dataSet.inputs, file.path, *file.input, getPreprocessing());
    const auto found = ranges.find(file.input->name);
    const auto* tensor = found == ranges.end() ? nullptr : std::get_if<Tensor>(&dataSet.inputs.at(found->first));
    if (tensor != nullptr && !std::ranges::equal(found->second, tensor->shape(), &SizeRange::contains)) {
      failInvalid("'{}' has shape {}, outside of --shape; --resize sets an image's size", file.path,
                  toString(tensor->shape()));
    }
  }
  return dataSet;
}

Tensor InputSource::readFirstImage(const Model& model) const {
  for (const InputFile& file : assignFiles(model)) {
    if (isImageFile(file.path)) return readPicture(file.path);
  }
  // Names the format of an image that cannot be read.
  for (const InputFile& file : assignFiles(model)) readTensor(file.path);
  failInvalid("give a PNG or JPEG image with -i");
}

}  // namespace texelrt::cli
