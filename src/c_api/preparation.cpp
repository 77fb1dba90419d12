#include "c_api/run_arguments.h"

using namespace texelrt;
using namespace texelrt::c_api;

namespace {

/// Calls `prepare` with the shapes of `request`, or with its inputs and outputs.
template <class Prepare>
auto visitRequest(const texelrt_prepare_request* request, const Prepare& prepare) {
  if (request == nullptr) return prepare(ShapeRanges());
  if (request->input_count == 0 && request->output_count == 0)
    return prepare(convertShapeRanges(makeSpan(request->shapes, request->shape_count, "shapes")));
  if (request->shape_count > 0) failInvalid("a request has either shapes, or inputs and outputs, not both");
  return prepare(convertInputs(makeSpan(request->inputs, request->input_count, "inputs")),
                 convertOutputs(makeSpan(request->outputs, request->output_count, "outputs")));
}

}  // namespace

texelrt_status texelrt_session_prepare(texelrt_session* session, const texelrt_prepare_request* request,
                                       const texelrt_callbacks* callbacks) {
  return convertExceptions([&] {
    visitRequest(request, [&](const auto&... arguments) {
      dereference(session, "session").session.prepare(arguments..., convertCallbacks(callbacks));
    });
  });
}

texelrt_status texelrt_session_prepare_async(texelrt_session* session, const texelrt_prepare_request* request,
                                             texelrt_preparation** preparation) {
  return createHandle(preparation, [&] {
    return visitRequest(request, [&](const auto&... arguments) {
      return dereference(session, "session").session.prepareAsync(arguments...);
    });
  });
}

texelrt_status texelrt_preparation_advance(texelrt_preparation* preparation, uint32_t budgetMicroseconds,
                                           bool* isComplete) {
  return convertExceptions([&] {
    dereference(isComplete, "is_complete") = false;
    *isComplete =
        dereference(preparation, "preparation").preparation.advance(std::chrono::microseconds(budgetMicroseconds));
  });
}

texelrt_status texelrt_preparation_wait(texelrt_preparation* preparation) {
  return convertExceptions([&] { dereference(preparation, "preparation").preparation.wait(); });
}

texelrt_status texelrt_preparation_cancel(texelrt_preparation* preparation) {
  return convertExceptions([&] { dereference(preparation, "preparation").preparation.cancel(); });
}

texelrt_status texelrt_preparation_get_progress(const texelrt_preparation* preparation, double* fraction) {
  return convertExceptions(
      [&] { dereference(fraction, "fraction") = dereference(preparation, "preparation").preparation.getProgress(); });
}

void texelrt_preparation_release(texelrt_preparation* preparation) { delete preparation; }
