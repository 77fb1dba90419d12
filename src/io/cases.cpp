#include <charconv>
#include <filesystem>
#include <set>

#include "base/fail.h"
#include "model/flat_interface.h"
#include "model/tensor_file.h"
#include "texelrt/io.h"

namespace texelrt {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> listDirectory(const fs::path& directory) {
  try {
    return {fs::directory_iterator(directory), fs::directory_iterator()};
  } catch (const fs::filesystem_error& error) {
    failInvalid("cannot read directory '{}': {}", directory.string(), error.code().message());
  }
}

/// The entries named `prefix` + number + `suffix`, in numeric order.
std::vector<std::string> listNumberedEntries(const std::string& directory, std::string_view prefix,
                                             std::string_view suffix) {
  std::map<uint64_t, std::string> found;
  for (const fs::path& path : listDirectory(directory)) {
    const std::string name = path.filename().string();
    if (!name.starts_with(prefix)) continue;
    uint64_t number = 0;
    const auto [rest, error] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number);
    if (error == std::errc{} && rest == suffix) found[number] = path.string();
  }
  std::vector<std::string> paths;
  for (const auto& [number, path] : found) paths.push_back(path);
  return paths;
}

/// Follows symbolic links. `findAncestors` detects a link cycle.
void collectCases(const fs::path& directory, std::set<fs::path> findAncestors, std::vector<std::string>& cases) {
  std::error_code ignored;
  if (!findAncestors.insert(fs::canonical(directory, ignored)).second) return;
  if (fs::exists(directory / "model.onnx", ignored)) cases.push_back(directory.string());
  for (const fs::path& path : listDirectory(directory)) {
    if (fs::is_directory(path, ignored)) collectCases(path, findAncestors, cases);
  }
}

}  // namespace

std::vector<std::string> findCases(const std::string& directory) {
  std::vector<std::string> cases;
  collectCases(directory, {}, cases);
  std::ranges::sort(cases);
  return cases;
}

std::vector<std::string> findDataSets(const std::string& caseDirectory) {
  return listNumberedEntries(caseDirectory, "test_data_set_", "");
}

DataSet readDataSet(const std::string& directory, const Model& model) {
  std::vector<ValueInfo> declared = model.inputs();
  declared.insert(declared.end(), model.optionalInputs().begin(), model.optionalInputs().end());
  const std::vector<std::string> paths = listNumberedEntries(directory, "input_", ".pb");
  if (paths.size() > declared.size()) {
    failInvalid("'{}' has {} inputs, but the model takes {}", directory, paths.size(), declared.size());
  }
  DataSet dataSet;
  std::map<size_t, model::NamedTensor> files;
  for (size_t index = 0; index < paths.size(); ++index) {
    if (model::isPlainTensor(declared[index])) {
      files[index] = model::readTensorFile(paths[index]);
    } else {
      addInputFile(dataSet.inputs, paths[index], declared[index]);
    }
  }
  std::set<std::string> known;
  for (const ValueInfo& input : declared) known.insert(input.name);
  const bool byName = std::ranges::all_of(files, [&](const auto& entry) { return known.contains(entry.second.name); });
  for (const auto& [index, file] : files)
    dataSet.inputs.emplace(byName ? file.name : declared[index].name, file.tensor);

  for (const std::string& path : listNumberedEntries(directory, "output_", ".pb")) {
    const size_t index = dataSet.outputs.size();
    const bool isContainer = index < model.outputs().size() && !model::isPlainTensor(model.outputs()[index]);
    const std::optional<HostValue> container =
        isContainer ? model::readContainerFile(path, model.outputs()[index]) : std::nullopt;
    const HostValue& value =
        dataSet.outputValues.emplace_back(container ? *container : model::readTensorFile(path).tensor);
    dataSet.outputs.push_back(std::holds_alternative<Tensor>(value) ? std::get<Tensor>(value) : Tensor());
  }
  return dataSet;
}

}  // namespace texelrt
