#include "cli/classification.h"

#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/file.h"

namespace texelrt::cli {

std::vector<std::string> readLabels(const std::string& path) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string contents = readFile(path);
  std::string_view text = contents;
  if (text.contains('\0')) failInvalid("'{}' is not UTF-8 text; save the labels as UTF-8", path);
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> labels;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    labels.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
  }
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  return labels;
}

std::vector<ScoredClass> findTopClasses(const Tensor& scores, const std::vector<std::string>& labels) {
  if (scores.size() != std::ssize(labels) || labels.empty()) {
    failInvalid("the labels file has {} lines, but the first output, {}, has {} scores; one line per score is required",
                labels.size(), toString(scores.shape()), scores.size());
  }
  Tensor probabilities = scores.cast(DataType::Float64).clone();
  const std::span<double> values = probabilities.mutableData<double>();
  const auto sum = [&] { return std::accumulate(values.begin(), values.end(), 0.0); };
  const auto [lowest, highest] = std::ranges::minmax(values);
  if (lowest < 0 || std::abs(sum() - 1) > 0.01) {
    for (double& value : values) value = std::exp(value - highest);
    const double total = sum();
    for (double& value : values) value /= total;
  }
  if (std::isnan(sum())) failInvalid("the first output has NaN or infinite scores, so its classes cannot be ranked");

  std::vector<ScoredClass> classes;
  for (int64_t index = 0; index < scores.size(); ++index) classes.push_back({index, labels[index], values[index]});
  std::ranges::stable_sort(classes, std::greater{}, &ScoredClass::probability);
  classes.resize(std::min<size_t>(classes.size(), 5));
  return classes;
}

}  // namespace texelrt::cli
