#include "ir/host/matrix_product.h"

#define EIGEN_NO_DEBUG
#include <Eigen/Core>

namespace texelrt::ir {

void addProduct(const double* left, const double* right, double* result, int64_t rows, int64_t columns, int64_t depth) {
  // Eigen's matrices are column-major, so each is the transpose of the caller's.
  using Operand = Eigen::Map<const Eigen::MatrixXd>;
  Eigen::Map<Eigen::MatrixXd>(result, columns, rows).noalias() +=
      Operand(right, depth, columns).transpose() * Operand(left, depth, rows);
}

}  // namespace texelrt::ir
