#pragma once

#include <optional>
#include <string>

#include "texelrt/host_value.h"

namespace texelrt {
#pragma GCC visibility push(default)

/// Floats match where |actual - expected| <= atol + rtol * |expected|, with NaN and infinities at the same indices.
/// Types, shapes, integers and booleans must be equal.
struct Tolerance {
  std::optional<double> rtol{};        ///< By default 1e-3, 1e-2 for float16, and 2^-6 for bfloat16.
  std::optional<double> atol{};        ///< By default 1e-5, or 1e-3 for float16 and bfloat16.
  std::optional<double> relativeL2{};  ///< If set, replaces rtol and atol for float tensors.

  double getRtol(DataType type) const {
    return rtol.value_or(type == DataType::Float16 ? 1e-2 : type == DataType::BFloat16 ? 0x1p-6 : 1e-3);
  }
  double getAtol(DataType type) const {
    return atol.value_or(type == DataType::Float16 || type == DataType::BFloat16 ? 1e-3 : 1e-5);
  }
};

struct Difference {
  bool match = true;
  std::string description;    ///< Describes the mismatch. Empty if the tensors match.
  int64_t mismatchCount = 0;  ///< Elements outside rtol and atol.
  int64_t worstIndex = -1;    ///< Flat index of the element that is furthest outside rtol and atol.
  double maxAbsolute = 0;
  double relativeL2 = 0;  ///< |actual - expected| / |expected|. Infinite where shapes or special values differ.
};

Difference measureDifference(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance = {});
/// For sequences, the difference of the first tensor that does not match, or else the largest errors of all.
Difference measureValueDifference(const HostValue& actual, const HostValue& expected, const Tolerance& tolerance = {});

#pragma GCC visibility pop
}  // namespace texelrt
