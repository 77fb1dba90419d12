// Helpers that several operator families of this directory share.
#pragma once

#include "ops/builders.h"

namespace texelrt::ops {

/// Returns `value`. Throws unless it is in [minValue, kMaxTensorElements].
int64_t requireCount(int64_t value, int64_t minValue, std::string_view operandName);

/// Asserts at run time that `indices` are in [0, extent). Returns them as Int64, clamped to that range.
Value checkIndices(Graph& graph, Value indices, Dim extent, std::string_view operandName);

/// Whether to choose an algorithm that is quadratic in `length`. A dynamic length is judged by its size hint until it
/// exceeds 16 × `limit`, so that similar lengths share their programs.
bool isBelowThreshold(Dim length, int64_t limit);

/// Sums `term` over `taps`. Up to 16 taps are unrolled, so that they share their index arithmetic.
Value sumTaps(Graph& graph, const Dims& shape, const Dims& taps, const Graph::Term& term);

/// The type in which floats of `type` are computed.
inline DataType getComputeType(DataType type) { return type == DataType::Float64 ? type : DataType::Float32; }

/// Truncates a float to an Int64 that fits a shader, saturating at ±kMaxTensorElements.
Expr convertToIndex(const Expr& value);

/// Rounds a float to the nearest value of the integer `type`, with ties to even.
Expr saturate(const Expr& value, DataType type);

/// Returns the `length` of a table that the host computes. Throws if it exceeds 2^25.
int64_t requireTableLength(int64_t length, std::string_view operandName);

/// A table computed in double precision, as a constant of `type`.
Value makeConstantTable(Graph& graph, DataType type, Shape shape, const std::vector<double>& elements);

}  // namespace texelrt::ops
