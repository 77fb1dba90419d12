#include "ir/host/affine.h"

namespace texelrt::ir {

void Affine::add(const Affine& term, uint64_t factor) {
  offset += term.offset * factor;
  strides.resize(std::max(strides.size(), term.strides.size()));
  for (size_t axis = 0; axis < term.strides.size(); ++axis) strides[axis] += term.strides[axis] * factor;
}

std::optional<Affine> asAffine(const Expr& expr) {
  // This walks a tree, which may be far larger than the shared expression.
  constexpr uint32_t kMaxTreeSize = 256;
  if (expr.type() != DataType::Int64 || expr->size > kMaxTreeSize) return {};
  Affine result;
  switch (expr.op()) {
    case Op::Literal: result.offset = expr->value.integer; return result;
    case Op::Extent: result.offset = expr->dim.value(); return result;
    case Op::Index:
      result.strides.resize(expr->slot + 1);
      result.strides.back() = 1;
      return result;
    case Op::Linear:
      result.offset = expr->value.integer;
      for (size_t i = 0; i < expr->args.size(); ++i) {
        const auto term = asAffine(expr.arg(i));
        if (!term) return {};
        result.add(*term, expr->coefficients[i]);
      }
      return result;
    case Op::Mul: {
      auto term = asAffine(expr.arg(0));
      auto factor = asAffine(expr.arg(1));
      if (!term || !factor) return {};
      if (term->strides.empty()) std::swap(term, factor);
      if (!factor->strides.empty()) return {};
      result.add(*term, factor->offset);
      return result;
    }
    default: return {};
  }
}

Shape computeStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

}  // namespace texelrt::ir
