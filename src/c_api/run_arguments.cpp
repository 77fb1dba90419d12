#include "c_api/run_arguments.h"

namespace texelrt::c_api {

Inputs convertInputs(std::span<const texelrt_input> inputs) {
  Inputs result;
  for (const texelrt_input& input : inputs) {
    const std::string name = readString(input.name, "the name of an input");
    if ((input.tensor == nullptr) == (input.texture == nullptr))
      failInvalid("input '{}' needs exactly one of tensor and texture", name);
    Input value = input.texture != nullptr
                      ? convertTexture(*input.texture)
                      : std::visit([](const auto& tensor) { return Input(tensor); }, input.tensor->value);
    if (!result.emplace(name, std::move(value)).second) failInvalid("input '{}' is given twice", name);
  }
  return result;
}

OutputRequest convertOutputs(std::span<const texelrt_output> outputs) {
  OutputRequest request;
  for (const texelrt_output& output : outputs) {
    const std::string name = readString(output.name, "the name of an output");
    if (output.texture == nullptr) {
      (output.on_device ? request.onDevice : request.toHost).push_back(name);
    } else if (!request.toTextures.emplace(name, convertTexture(*output.texture)).second) {
      failInvalid("output '{}' has two textures", name);
    }
  }
  return request;
}

ShapeRanges convertShapeRanges(std::span<const texelrt_shape_range> shapes) {
  ShapeRanges result;
  for (const texelrt_shape_range& shape : shapes) {
    const auto [entry, isNew] = result.try_emplace(readString(shape.name, "the name of a shape range"));
    if (!isNew) failInvalid("input '{}' has two shape ranges", entry->first);
    const std::span<const int64_t> min = makeSpan(shape.min, shape.rank, "min of a shape range");
    for (size_t axis = 0; axis < shape.rank; ++axis)
      entry->second.emplace_back(min[axis], shape.max != nullptr ? shape.max[axis] : min[axis]);
  }
  return result;
}

PrepareOptions convertCallbacks(const texelrt_callbacks* callbacks) {
  PrepareOptions options;
  if (callbacks == nullptr) return options;
  if (callbacks->on_progress != nullptr)
    options.onProgress = std::bind_front(callbacks->on_progress, callbacks->user_data);
  if (callbacks->should_cancel != nullptr)
    options.shouldCancel = std::bind_front(callbacks->should_cancel, callbacks->user_data);
  return options;
}

}  // namespace texelrt::c_api
