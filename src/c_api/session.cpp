#include "c_api/run_arguments.h"
#include "texelrt/choices.h"

using namespace texelrt;
using namespace texelrt::c_api;

namespace {

SessionOptions convertSessionOptions(const texelrt_session_options* options) {
  if (options == nullptr) return {};
  SessionOptions result{.fp16 = options->fp16, .fastMath = options->fast_math};
  if (options->packing != nullptr) result.packing = parseChoice<Packing>(options->packing);
  if (options->like != nullptr) result.like = options->like;
  if (options->tuning != nullptr) result.tuning = options->tuning;
  result.shapes = convertShapeRanges(makeSpan(options->shapes, options->shape_count, "shapes"));
  return result;
}

/// Sets the handles of all of `outputs`, or of none.
void storeResults(const Outputs& results, std::span<texelrt_output> outputs) {
  std::vector<std::unique_ptr<texelrt_tensor>> handles(outputs.size());
  auto onHost = results.onHost.begin();
  auto onDevice = results.onDevice.begin();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].texture != nullptr) continue;
    handles[i] = outputs[i].on_device ? std::make_unique<texelrt_tensor>(*onDevice++)
                                      : std::make_unique<texelrt_tensor>(*onHost++);
  }
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].tensor = handles[i].release();
}

}  // namespace

texelrt_status texelrt_session_create(const texelrt_model* model, const texelrt_device* device,
                                      const texelrt_session_options* options, texelrt_session** session) {
  return createHandle(session, [&] {
    return Session(dereference(model, "model").model, dereference(device, "device").device,
                   convertSessionOptions(options));
  });
}

texelrt_status texelrt_session_run(texelrt_session* session, const texelrt_input* inputs, size_t inputCount,
                                   texelrt_output* outputs, size_t outputCount) {
  return texelrt_session_run_cancellable(session, inputs, inputCount, outputs, outputCount, nullptr);
}

texelrt_status texelrt_session_run_cancellable(texelrt_session* session, const texelrt_input* inputs, size_t inputCount,
                                               texelrt_output* outputs, size_t outputCount,
                                               const texelrt_callbacks* callbacks) {
  return convertExceptions([&] {
    const std::span<texelrt_output> outputList = makeSpan(outputs, outputCount, "outputs");
    for (texelrt_output& output : outputList) output.tensor = nullptr;
    if (outputList.empty()) failInvalid("output_count is 0");
    const Inputs values = convertInputs(makeSpan(inputs, inputCount, "inputs"));
    const RunOptions options{convertCallbacks(callbacks).shouldCancel};
    storeResults(dereference(session, "session").session.run(values, convertOutputs(outputList), options), outputList);
  });
}

void texelrt_session_release(texelrt_session* session) { delete session; }
