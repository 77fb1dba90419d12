#include "texelrt/difference.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "base/coordinates.h"
#include "base/data_type.h"

namespace texelrt {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
Difference measureElements(std::span<const T> actual, std::span<const T> expected, double rtol, double atol) {
  Difference result;
  // The square of a double can overflow a double.
  long double errorSquares = 0;
  long double expectedSquares = 0;
  double worstExcess = 0;
  for (size_t index = 0; index < actual.size(); ++index) {
    const auto actualValue = widenElement(actual[index]);
    const auto expectedValue = widenElement(expected[index]);
    const double magnitude = std::isfinite(expectedValue) ? std::abs(static_cast<double>(expectedValue)) : 0;
    expectedSquares += static_cast<long double>(magnitude) * magnitude;
    if (actualValue == expectedValue || (std::isnan(actualValue) && std::isnan(expectedValue))) continue;
    double error = std::abs(static_cast<double>(actualValue) - static_cast<double>(expectedValue));
    if (std::isnan(error)) error = kInfinity;
    errorSquares += static_cast<long double>(error) * error;
    result.maxAbsolute = std::max(result.maxAbsolute, error);
    const double excess = !isFloat(dataTypeOf<T>()) ? std::max(error, 1.0) : error - (atol + rtol * magnitude);
    result.mismatchCount += excess > 0;
    if (excess > worstExcess) {
      worstExcess = excess;
      result.worstIndex = static_cast<int64_t>(index);
    }
  }
  result.relativeL2 = errorSquares == 0 ? 0 : static_cast<double>(std::sqrt(errorSquares / expectedSquares));
  return result;
}

std::string describeElement(const Tensor& tensor, int64_t index) {
  return visitType(tensor.type(), [&]<class T>(T) { return fmt::format("{}", widenElement(tensor.data<T>()[index])); });
}

std::string describeKind(const HostValue& value) {
  if (const auto* sequence = std::get_if<Sequence>(&value))
    return fmt::format("a sequence of {} tensors", sequence->size());
  return std::holds_alternative<Tensor>(value) ? "a tensor" : "an empty optional";
}

}  // namespace

Difference measureDifference(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (actual.type() != expected.type() || actual.shape() != expected.shape()) {
    return {.match = false,
            .description = fmt::format("is {} {}, expected {} {}", toString(actual.type()), toString(actual.shape()),
                                       toString(expected.type()), toString(expected.shape())),
            .mismatchCount = expected.size(),
            .maxAbsolute = kInfinity,
            .relativeL2 = kInfinity};
  }
  Difference result = visitType(actual.type(), [&]<class T>(T) {
    return measureElements(actual.data<T>(), expected.data<T>(), tolerance.getRtol(actual.type()),
                           tolerance.getAtol(actual.type()));
  });
  const bool byNorm = tolerance.relativeL2 && isFloat(actual.type());
  result.match = byNorm ? result.relativeL2 <= *tolerance.relativeL2 : result.mismatchCount == 0;
  if (result.match) return result;

  result.description =
      byNorm ? fmt::format("relative L2 error {:.2e} is over {}", result.relativeL2, *tolerance.relativeL2)
             : fmt::format("{} of {} elements differ", result.mismatchCount, actual.size());
  if (result.worstIndex >= 0) {
    result.description +=
        fmt::format("; the worst, at {}, is {}, expected {}", toString(unravelIndex(result.worstIndex, actual.shape())),
                    describeElement(actual, result.worstIndex), describeElement(expected, result.worstIndex));
  }
  return result;
}

Difference measureValueDifference(const HostValue& actual, const HostValue& expected, const Tolerance& tolerance) {
  if (describeKind(actual) != describeKind(expected)) {
    return {.match = false,
            .description = fmt::format("is {}, expected {}", describeKind(actual), describeKind(expected)),
            .maxAbsolute = kInfinity,
            .relativeL2 = kInfinity};
  }
  if (const auto* tensor = std::get_if<Tensor>(&actual))
    return measureDifference(*tensor, std::get<Tensor>(expected), tolerance);
  Difference result;
  const auto* sequence = std::get_if<Sequence>(&actual);
  for (size_t index = 0; sequence != nullptr && index < sequence->size(); ++index) {
    Difference difference = measureDifference((*sequence)[index], std::get<Sequence>(expected)[index], tolerance);
    if (!difference.match) {
      difference.description = fmt::format("tensor {}: {}", index, difference.description);
      return difference;
    }
    result.maxAbsolute = std::max(result.maxAbsolute, difference.maxAbsolute);
    result.relativeL2 = std::max(result.relativeL2, difference.relativeL2);
  }
  return result;
}

}  // namespace texelrt
