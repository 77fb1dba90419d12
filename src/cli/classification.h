// Maps a classifier's scores to labels.
#pragma once

#include <string>
#include <vector>

#include "texelrt/tensor.h"

namespace texelrt::cli {

struct ScoredClass {
  int64_t index;
  std::string label;
  double probability;
};

/// Reads UTF-8 text with one label per line.
std::vector<std::string> readLabels(const std::string& path);

/// The five most probable classes. Applies a softmax unless `scores` are already probabilities.
std::vector<ScoredClass> findTopClasses(const Tensor& scores, const std::vector<std::string>& labels);

}  // namespace texelrt::cli
