#include "ops/builders.h"
#include "ops/tensor/families.h"

namespace texelrt::ops {
namespace {

Value lowerIdentity(Context& c) {
  const NodeValue value = c.getInputValue(0);
  if (c.getInputCount() == 0) failInvalid("input 0 is missing");
  c.setOutput(0, value);
  return {};
}

Value lowerShape(Context& c) {
  const Value input = c.getInput(0);
  const Dims& shape = input.shape();
  const int64_t rank = std::ssize(shape);
  const auto clampAxis = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = clampAxis(c.readInt("start", 0));
  return c.graph.dims(sliceList(shape, start, std::max(start, clampAxis(c.readInt("end", rank)))));
}

Value lowerSize(Context& c) { return fill(c.graph, {}, c.getInput(0).size()); }

Value lowerReshape(Context& c) {
  const Value x = c.getInput(0);
  const bool zeroCopies = !c.readBool("allowzero");
  Dims shape = c.resolveDims(c.getInput(1));
  std::optional<int> inferredAxis;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && zeroCopies) {
      shape[axis] = x.dim(axis);
    } else if (shape[axis] == -1 && !inferredAxis) {
      inferredAxis = axis;
    } else if (shape[axis] < 0) {
      failInvalid("shape {} may contain one -1 and no other negative size", ir::toString(shape));
    }
  }
  if (inferredAxis) {
    const Dim knownSize = ir::product(removeAt(shape, *inferredAxis));
    if (knownSize == 0)
      failInvalid("the -1 in shape {} cannot be inferred, because another size is 0", ir::toString(shape));
    shape[*inferredAxis] = x.size() / knownSize;
  }
  return reshape(c.graph, x, shape);
}

Value lowerFlatten(Context& c) {
  const Value x = c.getInput(0);
  const int64_t signedAxis = c.readInt("axis", 1);
  const int axis = signedAxis == x.rank() ? x.rank() : normalizeAxis(signedAxis, x.rank());
  return reshape(c.graph, x, {ir::product(x.shape(), 0, axis), ir::product(x.shape(), axis, x.rank())});
}

Value lowerSqueeze(Context& c) {
  const Value x = c.getInput(0);
  const Axes requestedAxes = normalizeAxes(ir::toShape(c.resolveListOperand("axes", 1).value_or(Dims{})), x.rank());
  Axes keptAxes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool isRemoved = requestedAxes.empty() ? x.dim(axis) == 1 : std::ranges::count(requestedAxes, axis) != 0;
    if (!isRemoved) keptAxes.push_back(axis);
    if (isRemoved && x.dim(axis) != 1)
      failInvalid("axis {} of shape {} is not of size 1", axis, ir::toString(x.shape()));
  }
  return reshape(c.graph, x, selectAt(x.shape(), keptAxes));
}

Value lowerUnsqueeze(Context& c) {
  const Value x = c.getInput(0);
  const auto requestedAxes = c.resolveListOperand("axes", 1);
  if (!requestedAxes) failInvalid("axes is missing");
  Axes axes = normalizeAxes(ir::toShape(*requestedAxes), x.rank() + static_cast<int>(requestedAxes->size()));
  std::ranges::sort(axes);
  Dims shape = x.shape();
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return reshape(c.graph, x, shape);
}

}  // namespace

Family getShapeFamily() {
  static constexpr Operator kOperators[] = {
      {"Flatten", 1, 1, "axis", lowerFlatten},
      {"Identity", 1, 1, "", lowerIdentity},
      {"Reshape", 5, 2, "allowzero", lowerReshape},
      {"Shape", 1, 1, "start end", lowerShape},
      {"Size", 1, 1, "", lowerSize},
      {"Squeeze", 1, 2, "axes", lowerSqueeze},
      {"Unsqueeze", 1, 2, "axes", lowerUnsqueeze},
  };
  return {"Shapes", kOperators};
}

}  // namespace texelrt::ops
