// What the quantized operators share: their scales and zero points, and conversion in both directions.
#pragma once

#include "ops/nn/support.h"

namespace texelrt::ops {

/// A scale or zero point as a function of an index into the quantized tensor. It is never broadcast to a tensor, so
/// constant folding cannot expand it.
using QuantizationParameter = Graph::Element;

/// `parameter` applies to a tensor of `shape` per tensor, per index along `axis`, or per `blockSize` indices along it.
/// A null `parameter` is zero.
QuantizationParameter indexParameter(Value parameter, const Dims& shape, int64_t axis, int64_t blockSize = 0);

/// The scale or zero point of a whole tensor in input `inputIndex`, as a Float32.
Expr loadScale(Context& c, int inputIndex);
Expr loadZeroPoint(Context& c, int inputIndex, DataType quantizedType);  ///< Zero if the input is omitted.

/// Returns `x`. Throws unless its type is an integer of at most `maxBits` or a float of at most 8.
Value requireQuantized(Value x, int maxBits, std::string_view operandName);

/// (`element` - `zeroPoint`) × `scale` in Float32: the form that compiler/dequantization.h recognizes.
Expr dequantize(const Expr& element, const Expr& scale, const Expr& zeroPoint);
/// Converts `scaled`, which is already divided by the scale, to `type`. Only 8-bit floats heed `saturates`.
Expr quantize(const Expr& scaled, const Expr& zeroPoint, DataType type, bool saturates = true);

struct QuantizedTensor {
  Value elements;
  Value scale;
  Value zeroPoint;
};
/// DynamicQuantizeLinear, with one scale and zero point for each index of the axes before `firstAxis`.
QuantizedTensor quantizeDynamically(Graph& graph, Value x, int firstAxis = 0);

/// With attribute `channels_last`, applies `function` to the images `x` with their channels moved to axis 1.
Value applyWithChannelsFirst(Context& c, Value x, const std::function<Value(Value)>& function);

}  // namespace texelrt::ops
