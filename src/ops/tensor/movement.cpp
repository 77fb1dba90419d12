#include "ops/builders.h"
#include "ops/tensor/families.h"
#include "ops/tensor/operands.h"

namespace texelrt::ops {
namespace {

Value lowerConcat(Context& c) {
  Values inputs = c.getInputs();
  const Value largest = std::ranges::max(inputs, {}, [](Value x) { return std::pair(x.size() > 0, x.rank()); });
  const int axis = normalizeAxis(c.readInt("axis"), largest.rank());
  // As in onnxruntime, the other dimensions of an empty input need not match: exporters write [0] for any empty tensor,
  // and they may be unknown for the scan output of a Loop that runs no iteration.
  std::erase_if(inputs, [&](Value x) {
    requireSameType(x, largest);
    return largest.size() > 0 && x.size() == 0 && (x.rank() != largest.rank() || x.dim(axis) == 0);
  });
  return concat(c.graph, inputs, axis);
}

Value lowerSplit(Context& c) {
  const Value x = c.getInput(0);
  const int axis = normalizeAxis(c.readInt("axis", 0), x.rank());
  const auto count = static_cast<int64_t>(c.getOutputCount());
  if (c.readInt("num_outputs", count) != count)
    failInvalid("attribute 'num_outputs' is {}, but the node has {} outputs", c.readInt("num_outputs"), count);
  Dims sizes = c.resolveListOperand("split", 1).value_or(Dims{});
  if (sizes.empty()) {
    sizes.assign(count, ir::ceilDiv(x.dim(axis), count));
    if (c.getOpset() >= 18) sizes.back() = x.dim(axis) - sizes.back() * (count - 1);
  }
  if (sizes.size() != count) failInvalid("split has {} entries, but the node has {} outputs", sizes.size(), count);
  const Values parts = splitInto(c.graph, x, axis, sizes);
  for (size_t i = 0; i < parts.size(); ++i) c.setOutput(i, parts[i]);
  return {};
}

Value sliceBetween(Graph& graph, Value x, int axis, Dim start, Dim end, int64_t step) {
  if (step == 0) failInvalid("the entry of steps for axis {} must not be zero", axis);
  const Dim extent = x.dim(axis);
  if (extent == 0) return x;
  const auto clampIndex = [&](Dim index, Dim low, Dim high) {
    if (index < 0 - extent - 1) return low;
    const Dim absolute = index < 0 ? index + extent : index;
    // A bound within the axis stays as it is, so that sizes derived from it remain recognizable.
    return absolute < low ? low : absolute > high ? high : absolute;
  };
  start = clampIndex(start, 0, step > 0 ? extent : extent - 1);
  end = step > 0 ? clampIndex(end, 0, extent) : clampIndex(end, -1, extent - 1);
  step = std::clamp(step, -kMaxTensorElements, kMaxTensorElements);
  const Dim count = ir::ceilDiv(step > 0 ? end - start : start - end, std::abs(step));
  return slice(graph, x, axis, start, std::max<Dim>(count, 0), step);
}

Value lowerSlice(Context& c) {
  Value x = c.getInput(0);
  const auto starts = c.resolveListOperand("starts", 1);
  const auto ends = c.resolveListOperand("ends", 2);
  if (!starts || !ends) failInvalid("{} is missing", starts ? "ends" : "starts");
  const auto axesOperand = c.resolveListOperand("axes", 3);
  const size_t count = starts->size();
  const Axes axes =
      axesOperand ? normalizeAxes(ir::toShape(*axesOperand), x.rank()) : makeAxisRange(0, static_cast<int>(count));
  const Integers steps = c.hasInput(4) ? c.resolveInts(c.getInput(4)) : Integers(count, 1);
  if (ends->size() != count || axes.size() != count || steps.size() != count) {
    failInvalid("starts, ends, axes and steps must have the same length, not {}, {}, {} and {}", count, ends->size(),
                axes.size(), steps.size());
  }
  for (size_t i = 0; i < count; ++i) x = sliceBetween(c.graph, x, axes[i], (*starts)[i], (*ends)[i], steps[i]);
  return x;
}

Value lowerTranspose(Context& c) {
  const Value x = c.getInput(0);
  const Axes allAxes = makeAxisRange(0, x.rank());
  const Axes permutation = normalizeAxes(c.readInts("perm", Integers(allAxes.rbegin(), allAxes.rend())), x.rank());
  if (permutation.size() != allAxes.size())
    failInvalid("attribute 'perm' must have {} entries, not {}", x.rank(), permutation.size());
  return transpose(c.graph, x, permutation);
}

Value lowerExpand(Context& c) {
  return expand(c.graph, c.getInput(0), broadcastShapes(c.getInput(0).shape(), c.resolveDims(c.getInput(1))));
}

Value lowerTile(Context& c) {
  const Value x = c.getInput(0);
  const Dims repeats = c.resolveDims(requireShape(c.getInput(1), {x.rank()}, "repeats"));
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] < 0) failInvalid("repeats must not be negative, but is {}", ir::toString(repeats));
    shape.push_back(x.dim(axis) * repeats[axis]);
  }
  return c.graph.map(shape, [&](Index index) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!repeats[axis].is(1) && x.dim(axis) != 0) index[axis] = index[axis] % x.dim(axis);
    }
    return x.at(index);
  });
}

/// ONNX Runtime's domain for operators in NHWC layout.
constexpr std::string_view kNhwcDomain = "com.ms.internal.nhwc";

/// The input, block size and axis order of DepthToSpace or SpaceToDepth.
struct BlockLayout {
  explicit BlockLayout(Context& c) : x(requireRank(c.getInput(0), 4, "input 0")), blockSize(c.readInt("blocksize")) {
    if (blockSize < 1) failInvalid("attribute 'blocksize' must be positive, not {}", blockSize);
    if (c.getNode().domain == kNhwcDomain) std::tie(channelAxis, rowAxis, columnAxis) = std::tuple(3, 1, 2);
  }

  template <class T>
  std::vector<T> orderAxes(T batch, T channels, T rows, T columns) const {
    std::vector<T> list(4, batch);
    list[channelAxis] = channels;
    list[rowAxis] = rows;
    list[columnAxis] = columns;
    return list;
  }

  Dim divideDim(int axis, Dim divisor) const {
    if (x.dim(axis) % divisor != 0) {
      failInvalid("{} {} is not divisible by {} = {}",
                  axis == channelAxis ? "channel count"
                  : axis == rowAxis   ? "height"
                                      : "width",
                  x.dim(axis), axis == channelAxis ? "blocksize^2" : "blocksize", divisor);
    }
    return x.dim(axis) / divisor;
  }

  Value x;
  Dim blockSize;
  int channelAxis = 1;
  int rowAxis = 2;
  int columnAxis = 3;
};

Value lowerDepthToSpace(Context& c) {
  const BlockLayout image(c);
  const Value x = image.x;
  const Dim blockSize = image.blockSize;
  const bool blockFirst = c.readEnum("mode", {"DCR", "CRD"}) == "DCR";
  const Dim channels = image.divideDim(image.channelAxis, blockSize * blockSize);
  const Dims shape =
      image.orderAxes(x.dim(0), channels, x.dim(image.rowAxis) * blockSize, x.dim(image.columnAxis) * blockSize);
  return c.graph.map(shape, [&](const Index& index) {
    const Expr offsetInBlock = index[image.rowAxis] % blockSize * blockSize + index[image.columnAxis] % blockSize;
    const Expr& outputChannel = index[image.channelAxis];
    const Expr depth =
        blockFirst ? offsetInBlock * channels + outputChannel : outputChannel * (blockSize * blockSize) + offsetInBlock;
    return x.at(
        image.orderAxes(index[0], depth, index[image.rowAxis] / blockSize, index[image.columnAxis] / blockSize));
  });
}

Value lowerSpaceToDepth(Context& c) {
  const BlockLayout image(c);
  const Dim blockSize = image.blockSize;
  const Dim channels = image.x.dim(image.channelAxis);
  const Dims shape =
      image.orderAxes(image.x.dim(0), channels * blockSize * blockSize, image.divideDim(image.rowAxis, blockSize),
                      image.divideDim(image.columnAxis, blockSize));
  const bool blockFirst = c.readEnum("mode", {"DCR", "CRD"}) == "DCR";
  if (channels == 0) return reshape(c.graph, image.x, shape);
  return c.graph.map(shape, [&](const Index& index) {
    const Expr& depth = index[image.channelAxis];
    const Index source = blockFirst ? ir::unflatten(depth, Dims{blockSize, blockSize, channels})
                                    : selectAt(ir::unflatten(depth, Dims{channels, blockSize, blockSize}), {1, 2, 0});
    return image.x.at(image.orderAxes(index[0], source[2], index[image.rowAxis] * blockSize + source[0],
                                      index[image.columnAxis] * blockSize + source[1]));
  });
}

Value lowerReverseSequence(Context& c) {
  const Value x = c.getInput(0);
  const Axes axes = normalizeAxes({c.readInt("batch_axis", 1), c.readInt("time_axis", 0)}, x.rank());
  const int batch = axes[0];
  const int timeAxis = axes[1];
  const Value lengths =
      requireShape(requireType(c.getInput(1), DataType::Int64, "sequence_lens"), {x.dim(batch)}, "sequence_lens");
  c.graph.addAssertion(
      mapElementwise(c.graph, lengths, [&](const Expr& length) { return ir::inBounds(length, x.dim(timeAxis) + 1); }),
      "sequence_lens must be from 0 to {}", {x.dim(timeAxis)});
  return c.graph.map(x.shape(), [&](const Index& index) {
    const Expr length = ir::clamp(lengths.at({index[batch]}), 0, x.dim(timeAxis));
    return x.at(replaceAt(index, timeAxis,
                          ir::select(index[timeAxis] < length, length - 1 - index[timeAxis], index[timeAxis])));
  });
}

}  // namespace

Family getMovementFamily() {
  static constexpr Operator kOperators[] = {
      {"Concat", 4, kVariadic, "axis", lowerConcat},
      {"DepthToSpace", 1, 1, "blocksize mode", lowerDepthToSpace},
      {"DepthToSpace", 1, 1, "blocksize mode", lowerDepthToSpace, "Channels last.", kNhwcDomain},
      {"Expand", 8, 2, "", lowerExpand},
      {"ReverseSequence", 10, 2, "batch_axis time_axis", lowerReverseSequence},
      {"Slice", 1, 5, "starts ends axes", lowerSlice},
      {"SpaceToDepth", 1, 1, "blocksize mode", lowerSpaceToDepth},
      {"SpaceToDepth", 1, 1, "blocksize mode", lowerSpaceToDepth, "Channels last.", kNhwcDomain},
      {"Split", 2, 2, "axis split num_outputs", lowerSplit},
      {"Tile", 6, 2, "", lowerTile},
      {"Transpose", 1, 1, "perm", lowerTranspose},
  };
  return {"Data movement", kOperators};
}

}  // namespace texelrt::ops
