// Evaluates a Sum of products as a batched GEMM. Tiles of both operands are evaluated, whatever their expressions, and
// multiplied in double precision.
#include <array>
#include <cmath>

#include "ir/host/fast_paths.h"
#include "ir/host/matrix_product.h"
#include "ir/rewrite.h"

namespace texelrt::ir {
namespace {

constexpr int64_t kTileSide = 512;

struct ProductSum {
  Expr left;
  Expr right;
  Shape extents;  ///< The output's axes, then the reduced ones.
  size_t rank;    ///< Of the output.
};

/// A grouped convolution's input depends on the output channel only through its group, channel / n. Splitting that
/// axis in two shows that the channels of a group share their input.
void splitGroups(ProductSum& product) {
  if (product.extents.size() >= kMaxAxes) return;
  int axis = -1;
  int64_t group = 1;
  forEachSubexpression(std::array{product.left, product.right}, [&](const Expr& expr) {
    if (expr.op() != Op::FloorDiv || expr.arg(0).op() != Op::Index) return;
    const int slot = expr.arg(0)->slot;
    const int64_t divisor = expr.arg(1).asInteger().value_or(0);
    const bool isShared = ((product.left->axes & product.right->axes) >> slot & 1) != 0;
    if (!isShared || slot >= product.rank || divisor < 2 || product.extents[slot] % divisor != 0) return;
    axis = slot;
    group = divisor;
  });
  if (axis < 0) return;
  product.extents[axis] /= group;
  product.extents.insert(product.extents.begin() + axis + 1, group);
  Index index = makeIndex(toDims(product.extents));
  index[axis] = index[axis] * group + index[axis + 1];
  index.erase(index.begin() + axis + 1);
  product.left = substitute(product.left, index);
  product.right = substitute(product.right, index);
  ++product.rank;
}

/// Axes that are flattened into one.
struct AxisGroup {
  std::vector<int> axes;
  int64_t size = 1;

  int64_t getOutputOffset(int64_t point, const Shape& extents, const Shape& strides) const {
    int64_t offset = 0;
    for (auto axis = axes.rbegin(); axis != axes.rend(); point /= extents[*axis++]) {
      offset += point % extents[*axis] * strides[*axis];
    }
    return offset;
  }
};

/// One operand, as a matrix of lines (rows or columns) by depth for each batch.
class TiledOperand {
 public:
  TiledOperand(const Expr& expr, const Operands& operands, const Shape& extents, const AxisGroup& batch,
               const AxisGroup& lines, const AxisGroup& depth)
      : program_(expr, operands, extents, concatenateAxes({&batch, &lines, &depth})),
        depth_(depth.size),
        isFloat_(isFloat(expr.type())) {}

  /// `firstLine` counts through all batches.
  const double* evaluateTile(int64_t firstLine, int64_t lines, int64_t firstTerm, int64_t terms) {
    tile_.resize(lines * terms);
    const int64_t linesPerRun = terms == depth_ ? lines : 1;
    for (int64_t line = 0; line < lines; line += linesPerRun) {
      program_.run((firstLine + line) * depth_ + firstTerm, linesPerRun * terms, &tile_[line * terms]);
    }
    if (!isFloat_) {
      for (Scalar& element : tile_) element.real = static_cast<double>(element.integer);
    }
    return &tile_.front().real;
  }

 private:
  static std::vector<int> concatenateAxes(std::initializer_list<const AxisGroup*> groups) {
    std::vector<int> axes;
    for (const AxisGroup* group : groups) axes.insert(axes.end(), group->axes.begin(), group->axes.end());
    return axes;
  }

  ColumnProgram program_;
  int64_t depth_;
  bool isFloat_;
  std::vector<Scalar> tile_;
};

bool isExactInDouble(const Node& node) {
  if (isFloat(node.type)) return true;
  const auto getMaxMagnitude = [](const Expr& operand) {
    return std::max(std::abs(static_cast<double>(operand->range.low)), static_cast<double>(operand->range.high));
  };
  const auto terms = static_cast<double>(product(node.reduced).value());
  return node.type != DataType::Bool &&
         getMaxMagnitude(node.body.arg(0)) * getMaxMagnitude(node.body.arg(1)) * terms < 0x1p53;
}

void storeSums(Tensor& result, int64_t base, const Shape& offsets, const double* sums) {
  visitType(result.type(), [&]<class T>(T) {
    T* elements = result.mutableData<T>().data() + base;
    for (size_t i = 0; i < offsets.size(); ++i) elements[offsets[i]] = narrowElement<T>(sums[i]);
  });
}

}  // namespace

std::optional<Tensor> multiplyMatrices(const Node& node, const Operands& operands, DataType type) {
  if (node.primitive != Primitive::Reduce || node.combiner != Combiner::Sum || node.body.op() != Op::Mul) return {};
  if (!isExactInDouble(node)) return {};
  ProductSum product{node.body.arg(0), node.body.arg(1), toShape(node.shape), node.shape.size()};
  product.extents.insert(product.extents.end(), node.reduced.begin(), node.reduced.end());
  splitGroups(product);
  const Shape& extents = product.extents;

  AxisGroup batch, rows, columns, depth;
  for (int axis = 0; axis < extents.size(); ++axis) {
    const auto dependsOnAxis = [&](const Expr& operand) { return (operand->axes >> axis & 1) != 0; };
    AxisGroup& group = axis >= product.rank            ? depth
                       : !dependsOnAxis(product.right) ? rows
                       : dependsOnAxis(product.left)   ? batch
                                                       : columns;
    group.axes.push_back(axis);
    group.size *= extents[axis];
  }
  if (depth.size == 0 || rows.size * columns.size < 4) return {};

  TiledOperand left(product.left, operands, extents, batch, rows, depth);
  TiledOperand right(product.right, operands, extents, batch, columns, depth);
  const Shape strides = computeStrides(Shape(extents.begin(), extents.begin() + static_cast<int64_t>(product.rank)));
  Tensor result = Tensor::uninitialized(type, toShape(node.shape));
  std::vector<double> sums;
  Shape columnOffsets;
  for (int64_t matrix = 0; matrix < batch.size; ++matrix) {
    for (int64_t firstColumn = 0; firstColumn < columns.size; firstColumn += kTileSide) {
      const int64_t width = std::min(kTileSide, columns.size - firstColumn);
      columnOffsets.assign(width, batch.getOutputOffset(matrix, extents, strides));
      for (int64_t i = 0; i < width; ++i)
        columnOffsets[i] += columns.getOutputOffset(firstColumn + i, extents, strides);
      for (int64_t firstRow = 0; firstRow < rows.size; firstRow += kTileSide) {
        const int64_t height = std::min(kTileSide, rows.size - firstRow);
        sums.assign(height * width, 0);
        for (int64_t firstTerm = 0; firstTerm < depth.size; firstTerm += kTileSide) {
          const int64_t terms = std::min(kTileSide, depth.size - firstTerm);
          addProduct(left.evaluateTile(matrix * rows.size + firstRow, height, firstTerm, terms),
                     right.evaluateTile(matrix * columns.size + firstColumn, width, firstTerm, terms), sums.data(),
                     height, width, terms);
        }
        for (int64_t row = 0; row < height; ++row) {
          storeSums(result, rows.getOutputOffset(firstRow + row, extents, strides), columnOffsets, &sums[row * width]);
        }
      }
    }
  }
  return result;
}

}  // namespace texelrt::ir
