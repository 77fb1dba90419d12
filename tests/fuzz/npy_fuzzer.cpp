// Any input is either rejected, or decodes to a tensor that round-trips through the encoder.
#include <cstdlib>

#include "base/file.h"
#include "io/npy.h"
#include "texelrt/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace texelrt;
  Tensor tensor;
  try {
    tensor = io::decodeNpy({data, data + size});
  } catch (const Error&) {
    return 0;
  }
  const Tensor decoded = io::decodeNpy(io::encodeNpyHeader(tensor).append(asText(tensor.bytes())));
  if (decoded.type() != tensor.type() || decoded.shape() != tensor.shape() ||
      asText(decoded.bytes()) != asText(tensor.bytes())) {
    std::abort();
  }
  return 0;
}
