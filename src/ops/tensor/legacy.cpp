// Experimental operators that ONNX removed in opset 10, and that early model zoo files still hold.
#include "ops/activations.h"
#include "ops/builders.h"
#include "ops/tensor/families.h"

namespace texelrt::ops {
namespace {

Value lowerAffine(Context& c) {
  const double alpha = c.readFloat("alpha", 1), beta = c.readFloat("beta", 0);
  return mapElementwise(c.graph, requireFloat(c.getInput(0), "X"), [&](const Expr& x) { return x * alpha + beta; });
}

Value lowerScale(Context& c) {
  const double scale = c.readFloat("scale", 1);
  return mapElementwise(c.graph, requireFloat(c.getInput(0), "input"), [&](const Expr& x) { return x * scale; });
}

/// alpha × kFunction(beta × x)
template <Expr (*kFunction)(const Expr&)>
Value lowerScaledActivation(Context& c) {
  const double alpha = c.readFloat("alpha"), beta = c.readFloat("beta");
  return mapElementwise(c.graph, requireFloat(c.getInput(0), "input 0"),
                        [&](const Expr& x) { return kFunction(x * beta) * alpha; });
}

Value lowerImageScaler(Context& c) {
  const Value scaled = requireRank(lowerScale(c), 4, "input");
  const std::vector<float> bias = c.readFloats("bias");
  if (bias.empty()) return scaled;
  if (std::ssize(bias) != scaled.dim(1)) failInvalid("bias has {} values for {} channels", bias.size(), scaled.dim(1));
  const Value offsets = c.graph.constant(Tensor({std::ssize(bias), 1, 1}, bias));
  return mapElementwise(c.graph, scaled, castTo(c.graph, offsets, scaled.type()), std::plus<>());
}

Value lowerCrop(Context& c) {
  Value x = requireRank(c.getInput(0), 4, "input");
  const Integers border = c.readInts("border"), size = c.readInts("scale");
  if (border.size() != 4 || (!size.empty() && size.size() != 2))
    failInvalid("border must have 4 values and scale 2, not {} and {}", border.size(), size.size());
  for (const int axis : {2, 3}) {
    // The order of `border` is left, top, right, bottom.
    const Dim start = border[3 - axis];
    const Dim count = size.empty() ? x.dim(axis) - start - border[5 - axis] : Dim(size[axis - 2]);
    if (start < 0 || count < 0 || start + count > x.dim(axis))
      failInvalid("{} elements from index {} exceed axis {} of size {}", count, start, axis, x.dim(axis));
    x = slice(c.graph, x, axis, start, count);
  }
  return x;
}

Value lowerDynamicSlice(Context& c) {
  return applyOperator(c, "Slice", {c.getInput(0), c.getInput(1), c.getInput(2), c.getOptionalInput(3)});
}

}  // namespace

Family getLegacyFamily() {
  static constexpr Operator kOperators[] = {
      {"Affine", 1, 1, "alpha beta", lowerAffine},
      {"Crop", 1, 1, "border scale", lowerCrop},
      {"DynamicSlice", 1, 4, "", lowerDynamicSlice},
      {"ImageScaler", 1, 1, "bias scale", lowerImageScaler},
      {"ParametricSoftplus", 1, 1, "alpha beta", lowerScaledActivation<softplus>},
      {"Scale", 1, 1, "scale", lowerScale},
      {"ScaledTanh", 1, 1, "alpha beta", lowerScaledActivation<tanh>},
  };
  return {"Removed experimental operators", kOperators};
}

}  // namespace texelrt::ops
