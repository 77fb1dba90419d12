#include "base/data_type.h"
#include "ir/host/fast_paths.h"

namespace texelrt::ir {
namespace {

struct Axis {
  int64_t extent = 1;
  int64_t sourceStride = 0;  ///< The stride in the source.
  int64_t resultStride = 1;  ///< The stride in the result.
};

/// The source's position for each of the node's elements.
std::optional<Affine> findSourcePosition(const Node& node) {
  const Dims& source = node.body->source->shape;
  const Shape strides = computeStrides(toShape(source));
  Affine position;
  for (size_t axis = 0; axis < source.size(); ++axis) {
    const auto term = asAffine(node.body.arg(axis));
    // The divisions of a reshape cancel once its index is flattened again.
    if (!term) return asAffine(flatten(node.body->args, source));
    position.add(*term, strides[axis]);
  }
  return position;
}

/// Merges adjacent axes that are contiguous in the source. Returns at least one axis, innermost first.
std::vector<Axis> coalesceAxes(const Shape& shape, const Affine& position) {
  std::vector<Axis> axes;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] == 1) continue;
    const auto sourceStride = static_cast<int64_t>(position.getStride(axis));
    if (!axes.empty() && sourceStride == axes.back().sourceStride * axes.back().extent) {
      axes.back().extent *= shape[axis];
    } else {
      axes.push_back({shape[axis], sourceStride, stride});
    }
  }
  if (axes.empty()) axes.emplace_back();
  return axes;
}

bool isInBounds(const Shape& shape, const Affine& position, int64_t size) {
  const auto offset = static_cast<int64_t>(position.offset);
  Range accessed{offset, offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto sourceStride = static_cast<int64_t>(position.getStride(axis));
    accessed = accessed + Range{sourceStride, sourceStride} * Range{0, shape[axis] - 1};
  }
  return accessed.isWithin({0, size - 1});
}

/// In tiles, so that a transposition uses whole cache lines on both sides.
template <class T>
void copyPlane(const T* from, T* to, Axis columns, Axis rows) {
  const int64_t tile = columns.sourceStride == 1 ? columns.extent : 32;
  for (int64_t top = 0; top < rows.extent; top += tile) {
    for (int64_t left = 0; left < columns.extent; left += tile) {
      const int64_t width = std::min(tile, columns.extent - left);
      for (int64_t row = top; row < std::min(top + tile, rows.extent); ++row) {
        const T* source = from + row * rows.sourceStride + left * columns.sourceStride;
        T* target = to + row * rows.resultStride + left;
        if (columns.sourceStride == 1) {
          std::copy_n(source, width, target);
        } else {
          for (int64_t i = 0; i < width; ++i) target[i] = source[i * columns.sourceStride];
        }
      }
    }
  }
}

template <class T>
void copyAxes(const T* from, T* to, std::span<const Axis> axes) {
  if (axes.size() <= 2) return copyPlane(from, to, axes[0], axes.size() == 2 ? axes[1] : Axis{});
  const Axis outer = axes.back();
  for (int64_t i = 0; i < outer.extent; ++i) {
    copyAxes(from + i * outer.sourceStride, to + i * outer.resultStride, axes.first(axes.size() - 1));
  }
}

}  // namespace

std::optional<Tensor> copyStrided(const Node& node, const Operands& operands) {
  if (node.primitive != Primitive::Map || node.body.op() != Op::Load) return {};
  const Tensor& source = *operands.at(node.body->source);
  const Shape shape = toShape(node.shape);
  const auto position = findSourcePosition(node);
  if (!position || !isInBounds(shape, *position, source.size())) return {};

  std::vector<Axis> axes = coalesceAxes(shape, *position);
  const auto contiguous = std::find_if(axes.begin() + 1, axes.end(), [](Axis axis) { return axis.sourceStride == 1; });
  if (contiguous != axes.end()) std::rotate(axes.begin() + 1, contiguous, contiguous + 1);

  Tensor result = Tensor::uninitialized(source.type(), shape);
  const auto copyAs = [&]<class T>(T) {
    copyAxes(reinterpret_cast<const T*>(source.bytes().data()) + position->offset,
             reinterpret_cast<T*>(result.mutableBytes().data()), axes);
  };
  visitType(byteSize(source.type()) == 1 ? DataType::UInt8 : source.type(), copyAs);
  return result;
}

}  // namespace texelrt::ir
