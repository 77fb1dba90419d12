#include "io/narrowing.h"

#include <cmath>

#include "base/coordinates.h"
#include "base/data_type.h"
#include "base/fail.h"

namespace texelrt::io {

Tensor narrowInput(const Tensor& tensor, DataType type, const std::string& inputName) {
  if (tensor.type() == type) return tensor;
  const Tensor narrowed = tensor.cast(type);
  const Tensor restored = narrowed.cast(tensor.type());
  visitType(tensor.type(), [&]<class T>(T) {
    const std::span<const T> originals = tensor.data<T>();
    const std::span<const T> results = restored.data<T>();
    for (int64_t index = 0; index < tensor.size(); ++index) {
      const auto original = widenElement(originals[index]);
      const auto result = widenElement(results[index]);
      if (isFloat(type) ? std::isfinite(original) && !std::isfinite(result) : original != result) {
        failInvalid("input '{}' is {} and cannot hold the value {} at index {}", inputName, toString(type), original,
                    toString(unravelIndex(index, tensor.shape())));
      }
    }
  });
  return narrowed;
}

}  // namespace texelrt::io
