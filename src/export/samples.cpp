#include "export/samples.h"

#include <cmath>
#include <numeric>
#include <set>

#include "base/fail.h"
#include "compiler/input_variables.h"
#include "session/dynamic_axes.h"

namespace texelrt::exporting {
namespace {

constexpr int64_t kDefaultMaxBatch = 8;
constexpr int64_t kDefaultMaxLength = 2048;
constexpr int64_t kDefaultLength = 128;
constexpr size_t kMaxCornerCount = 256;
constexpr int kRandomSampleCount = 96;

// Strided models accept only multiples of their total stride.
int64_t preferMultiple(int64_t size, const SizeRange& range) {
  constexpr int64_t kCommonStride = 32;
  const int64_t multiple = size / kCommonStride * kCommonStride;
  return multiple > 0 && range.contains(multiple) ? multiple : size;
}

const Tensor& getHostTensor(const Inputs& inputs, const std::string& name) {
  const auto found = inputs.find(name);
  const auto* tensor = found == inputs.end() ? nullptr : std::get_if<Tensor>(&found->second);
  if (tensor == nullptr) failInvalid("input '{}' is missing, or not a tensor in host memory", name);
  return *tensor;
}

}  // namespace

std::vector<int64_t> listVariables(const Sample& sample) {
  std::vector<int64_t> variables;
  for (const compiler::InputSpec& input : sample) {
    variables.insert(variables.end(), input.shape.begin(), input.shape.end());
    variables.push_back(compiler::getMagnitude(input.type, input.range));
  }
  return variables;
}

Sample describeInputs(std::span<const ValueInfo> declared, const Inputs& inputs) {
  Sample sample;
  for (const ValueInfo& input : declared) {
    const Tensor& tensor = getHostTensor(inputs, input.name);
    const auto allowsSize = [](const Dimension& axis, int64_t size) { return axis.size.value_or(size) == size; };
    if (tensor.type() != input.type || !std::ranges::equal(*input.shape, tensor.shape(), allowsSize))
      failInvalid("input '{}' cannot be {} {}", input.name, toString(tensor.type()), toString(tensor.shape()));
    sample.push_back({input.name, tensor.type(), tensor.shape(),
                      tensor.type() == DataType::Int64 ? ir::getRange(tensor) : ir::getRange(tensor.type())});
  }
  return sample;
}

SampleSpace::SampleSpace(const Model& model, const ExportOptions& options) : inputs_(model.inputs()) {
  const ShapeRanges& ranges = options.session.shapes;
  session::checkShapeRanges(ranges, model.graph());
  dimensionsByAxis_.resize(inputs_.size());
  // The inputs with ranges come first, so that a range applies to every axis of its name.
  for (const bool hasRanges : {true, false}) {
    for (size_t index = 0; index < inputs_.size(); ++index) {
      ValueInfo& input = inputs_[index];
      if (ranges.contains(input.name) != hasRanges) continue;
      const Shape* example =
          options.examples.empty() ? nullptr : &getHostTensor(options.examples[0], input.name).shape();
      if (!input.shape && !hasRanges && example == nullptr)
        failInvalid("the model declares no shape for input '{}', so one must be given", input.name);
      if (!input.shape) input.shape.emplace(hasRanges ? ranges.at(input.name).size() : example->size());
      for (size_t axis = 0; axis < input.shape->size(); ++axis) {
        Dimension& declared = (*input.shape)[axis];
        int& dimension = dimensionsByAxis_[index].emplace_back(-1);
        if (declared.size) continue;
        if (hasRanges) {
          const SizeRange& range = ranges.at(input.name)[axis];
          dimension = addDimension(declared.name, {range, preferMultiple(std::midpoint(range.max, range.min), range)});
          if (range.min == range.max) declared = {range.min, ""};
        } else if (axis == 0 && input.shape->size() > 1) {
          dimension = addDimension(declared.name, {{1, kDefaultMaxBatch}, kDefaultMaxBatch});
        } else {
          const bool hasSize = example != nullptr && axis < example->size();
          dimension = addDimension(declared.name,
                                   {{0, kDefaultMaxLength}, std::max(hasSize ? (*example)[axis] : 0, kDefaultLength)});
        }
      }
    }
  }
}

int SampleSpace::addDimension(const std::string& name, SampledDimension dimension) {
  const int next = static_cast<int>(dimensions_.size());
  const int index = name.empty() ? next : dimensionsByName_.try_emplace(name, next).first->second;
  if (index == next) dimensions_.push_back(dimension);
  return index;
}

std::vector<SampleSpace::Sizes> SampleSpace::listSizes() const {
  std::vector<Sizes> list(1);
  for (const SampledDimension& dimension : dimensions_) list[0].push_back(dimension.typicalSize);
  for (size_t index = 0; index < dimensions_.size(); ++index) {
    const auto& [range, typicalSize] = dimensions_[index];
    std::set<int64_t> corners{range.min, range.max, std::clamp<int64_t>(1, range.min, range.max)};
    corners.erase(typicalSize);
    const size_t earlierCount = list.size() < kMaxCornerCount ? list.size() : 1;
    for (const int64_t size : corners) {
      for (size_t earlier = 0; earlier < earlierCount; ++earlier) {
        list.push_back(list[earlier]);
        list.back()[index] = size;
      }
    }
  }
  for (int sampleIndex = 0; sampleIndex < kRandomSampleCount && !dimensions_.empty(); ++sampleIndex) {
    Sizes& sizes = list.emplace_back();
    for (const auto& [range, typicalSize] : dimensions_) {
      // Uniform in the logarithm, so that small sizes are sampled as well as large ones.
      const double fraction = static_cast<double>(combineHash(mixBits(sampleIndex), sizes.size()) >> 11) * 0x1p-53;
      const double size = std::exp(std::lerp(std::log1p(range.min), std::log1p(range.max), fraction)) - 1;
      sizes.push_back(std::clamp<int64_t>(std::llround(size), range.min, range.max));
      if (sampleIndex % 2 == 0) sizes.back() = preferMultiple(sizes.back(), range);
    }
  }
  return list;
}

std::vector<SampleSpace::Sum> SampleSpace::listSums() const {
  constexpr size_t kMaxDimensionCount = 6;
  const size_t count = std::min(dimensions_.size(), kMaxDimensionCount);
  std::vector<Sum> sums;
  for (size_t total = 0; total < count; ++total) {
    for (size_t first = 0; first < count; ++first) {
      for (size_t second = 0; second < first; ++second) {
        if (first != total && second != total) sums.push_back({total, first, second});
      }
    }
  }
  return sums;
}

std::optional<SampleSpace::Sizes> SampleSpace::applySum(Sizes sizes, const Sum& sum) const {
  // The longer term is reduced, so that a total at the end of its range is sampled too.
  const size_t longer = sizes[sum.first] > sizes[sum.second] ? sum.first : sum.second;
  const int64_t excess = sizes[sum.first] + sizes[sum.second] - dimensions_[sum.total].range.max;
  if (excess > 0) sizes[longer] = std::max(sizes[longer] - excess, dimensions_[longer].range.min);
  sizes[sum.total] = sizes[sum.first] + sizes[sum.second];
  return dimensions_[sum.total].range.contains(sizes[sum.total]) ? std::optional(sizes) : std::nullopt;
}

// As in a session, sizes 0 and 1 have plans of their own.
void SampleSpace::markDynamicAxes(Sample& sample) const {
  for (size_t index = 0; index < sample.size(); ++index) {
    for (size_t axis = 0; axis < sample[index].shape.size(); ++axis) {
      const Dimension& declared = (*inputs_[index].shape)[axis];
      if (declared.size || sample[index].shape[axis] <= 1) continue;
      const auto& [range, typicalSize] = dimensions_[dimensionsByAxis_[index][axis]];
      if (range.min < range.max) sample[index].dynamicAxes[axis] = {std::max<int64_t>(typicalSize, 2), declared.name};
    }
  }
}

Sample SampleSpace::makeSample(const Sizes& sizes) const {
  Sample sample;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const ValueInfo& input = inputs_[index];
    Shape shape;
    for (const Dimension& axis : *input.shape)
      shape.push_back(axis.size ? *axis.size : sizes[dimensionsByAxis_[index][shape.size()]]);
    sample.push_back(
        {input.name, *input.type, shape, input.type == DataType::Int64 ? ir::Range{0, 1} : ir::getRange(*input.type)});
  }
  markDynamicAxes(sample);
  return sample;
}

Sample SampleSpace::makeSample(const Inputs& example) const {
  for (const auto& [name, input] : example) {
    if (!std::ranges::contains(inputs_, name, &ValueInfo::name))
      failInvalid("'{}' is not a required input of the model, and an export keeps the default of an optional one",
                  name);
  }
  Sample sample = describeInputs(inputs_, example);
  markDynamicAxes(sample);
  return sample;
}

}  // namespace texelrt::exporting
