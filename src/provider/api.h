// ONNX Runtime's API, through the function table that it passes to the plug-in. Nothing of it is linked.
#pragma once

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

#include "texelrt/error.h"

namespace texelrt::ort {

inline constexpr const char* kProviderName = "TexelrtExecutionProvider";

/// That of ONNX Runtime 1.23. The headers are newer, and their later functions must not be called.
inline constexpr uint32_t kApiVersion = 23;

/// Calls `function`, and returns its exception as a status.
template <class Function>
OrtStatus* convertExceptions(const Function& function) noexcept {
  try {
    function();
    return nullptr;
  } catch (const Error& error) {
    // After ORT_EP_FAIL, ONNX Runtime's Python package repeats the call on the CPU.
    return Ort::GetApi().CreateStatus(error.kind() == ErrorKind::Invalid ? ORT_INVALID_ARGUMENT : ORT_EP_FAIL,
                                      error.what());
  } catch (const Ort::Exception& error) {
    return Ort::GetApi().CreateStatus(error.GetOrtErrorCode(), error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_EP_FAIL, error.what());
  }
}

inline void throwIfFailed(const Ort::Status& status) {
  if (!status.IsOK()) throw Ort::Exception(status.GetErrorMessage(), status.GetErrorCode());
}

}  // namespace texelrt::ort
