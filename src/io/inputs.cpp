#include "base/data_type.h"
#include "base/fail.h"
#include "base/hash.h"
#include "base/suggest.h"
#include "texelrt/io.h"

namespace texelrt {
namespace {

Shape chooseShape(const ValueInfo& input, std::map<std::string, int64_t>& namedExtents) {
  constexpr int64_t kDefaultDynamicExtent = 64;
  if (!input.shape) failInvalid("the model declares no shape for input '{}', so one must be given", input.name);
  Shape shape;
  for (const Dimension& dimension : *input.shape) {
    int64_t extent = dimension.size.value_or(shape.empty() ? 1 : kDefaultDynamicExtent);
    if (!dimension.name.empty()) extent = namedExtents.emplace(dimension.name, extent).first->second;
    shape.push_back(extent);
  }
  return shape;
}

}  // namespace

const ValueInfo& findInput(const Model& model, std::string_view name) {
  for (const auto* inputs : {&model.inputs(), &model.optionalInputs()}) {
    if (const auto found = std::ranges::find(*inputs, name, &ValueInfo::name); found != inputs->end()) return *found;
  }
  std::vector<std::string> names;
  for (const ValueInfo& input : model.inputs()) names.push_back(input.name);
  failInvalid("the model has no input '{}'; {}", name, suggestName(name, names));
}

Tensor randomTensor(DataType type, const Shape& shape, uint64_t seed) {
  Tensor tensor = Tensor::uninitialized(DataType::Float32, shape);
  uint64_t position = 0;
  for (float& value : tensor.mutableData<float>()) {
    const Hash bits = combineHash(mixBits(seed), position++);
    value = isFloat(type) ? static_cast<float>(bits >> 40) * 0x1p-23F - 1 : static_cast<float>(bits >> 63);
  }
  return tensor.cast(type);
}

Inputs randomInputs(const Model& model, const std::map<std::string, Shape>& shapes, uint64_t seed) {
  std::map<std::string, int64_t> namedExtents;
  for (const auto& [name, shape] : shapes) {
    const auto& declared = findInput(model, name).shape;
    if (!declared || declared->size() != shape.size()) continue;
    for (size_t axis = 0; axis < shape.size(); ++axis) namedExtents.emplace((*declared)[axis].name, shape[axis]);
  }
  Inputs inputs;
  for (const ValueInfo& input : model.inputs()) {
    const Shape shape = shapes.contains(input.name) ? shapes.at(input.name) : chooseShape(input, namedExtents);
    const Tensor tensor = randomTensor(input.type.value(), shape, combineHash(seed, inputs.size()));
    inputs.emplace(input.name, input.isSequence ? Input(Sequence{tensor}) : tensor);
  }
  return inputs;
}

}  // namespace texelrt
