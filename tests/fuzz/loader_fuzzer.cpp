// Any bytes either load as a model or are refused with the library's error.
#include "ops/lower.h"
#include "texelrt/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    texelrt::ops::findUnsupportedNodes(texelrt::Model::fromBytes(std::as_bytes(std::span(data, size))).graph());
  } catch (const texelrt::Error&) {  // Rejecting the input is valid behavior.
  }
  return 0;
}
