// The only translation unit that uses Eigen.
#pragma once

#include <cstdint>

namespace texelrt::ir {

/// Adds `left` times the transpose of `right` to `result`. They are dense and row-major: [rows, depth],
/// [columns, depth] and [rows, columns].
void addProduct(const double* left, const double* right, double* result, int64_t rows, int64_t columns, int64_t depth);

}  // namespace texelrt::ir
