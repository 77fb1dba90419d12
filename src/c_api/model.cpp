#include "c_api/handles.h"

using namespace texelrt;
using namespace texelrt::c_api;

namespace {

texelrt_value_info describeValue(const ValueInfo& value, std::deque<Shape>& shapes) {
  Shape& shape = shapes.emplace_back();
  for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>()))
    shape.push_back(dimension.size.value_or(-1));
  const texelrt_data_type type =
      value.type && !value.isSequence ? static_cast<int>(*value.type) : int{TEXELRT_UNKNOWN_TYPE};
  return {value.name.c_str(), type, value.shape.has_value(), shape.size(), shape.data()};
}

texelrt_model describeModel(Model model) {
  texelrt_model handle{std::move(model)};
  for (const ValueInfo& input : handle.model.inputs()) handle.inputs.push_back(describeValue(input, handle.shapes));
  for (const ValueInfo& output : handle.model.outputs()) handle.outputs.push_back(describeValue(output, handle.shapes));
  return handle;
}

texelrt_status getValues(const texelrt_model* model, std::vector<texelrt_value_info> texelrt_model::* list,
                         const texelrt_value_info** values, size_t* count) {
  return convertExceptions([&] {
    dereference(values, "the pointer for the result") = (dereference(model, "model").*list).data();
    dereference(count, "count") = (model->*list).size();
  });
}

}  // namespace

texelrt_status texelrt_model_load(const char* path, texelrt_model** model) {
  return createHandle(model, [&] { return describeModel(Model::load(readString(path, "path"))); });
}

texelrt_status texelrt_model_from_bytes(const void* bytes, size_t byteCount, texelrt_model** model) {
  return createHandle(model, [&] {
    return describeModel(Model::fromBytes(makeSpan(static_cast<const std::byte*>(bytes), byteCount, "bytes")));
  });
}

texelrt_status texelrt_model_get_inputs(const texelrt_model* model, const texelrt_value_info** inputs, size_t* count) {
  return getValues(model, &texelrt_model::inputs, inputs, count);
}

texelrt_status texelrt_model_get_outputs(const texelrt_model* model, const texelrt_value_info** outputs,
                                         size_t* count) {
  return getValues(model, &texelrt_model::outputs, outputs, count);
}

void texelrt_model_release(texelrt_model* model) { delete model; }
