// Normalization operators. Variances are computed in a second pass, around the mean, so that a large mean does not
// cause cancellation.
#include "ops/nn/normalization.h"

#include "ops/nn/families.h"

namespace texelrt::ops {
namespace {

double readEpsilon(Context& c) { return c.readFloat("epsilon", 1e-5f); }

/// The type of the statistics outputs. Statistics are always computed in at least float32.
DataType readStashType(Context& c) {
  const int64_t code = c.readInt("stash_type", 1);  // Some exporters write 0, which ONNX Runtime treats as the default.
  const DataType type = model::dataTypeFromOnnx(code == 0 ? 1 : code);
  if (!isFloat(type)) failInvalid("stash_type must be a float type, not {}", toString(type));
  return type;
}

Expr computeInverseStdDev(const Expr& variance, double epsilon) { return reciprocal(sqrt(variance + epsilon)); }

/// The mean of (`x` - `center`)² over `axes`, which remain with size 1. `center` may be null.
Value reduceMeanSquare(Graph& graph, Value x, Value center, const Axes& axes) {
  const Value sum = reduceOver(graph, x.shape(), axes, true, Combiner::Sum, [&](const Index& i) {
    const Expr deviation = center ? x.at(i) - center.broadcastAt(i) : x.at(i);
    return deviation * deviation;
  });
  Dim count = 1;
  for (const int axis : axes) count = count * x.dim(axis);
  return mapElementwise(graph, sum, [&](const Expr& total) { return total / count; });
}

/// Reshapes a parameter, whose `shape` matches `x` from axis 1 on, to broadcast against `x`.
Value reshapeChannelParameter(Graph& graph, Value x, Value parameter, Dims shape, std::string_view operandName) {
  requireShape(requireFloat(parameter, operandName), shape, operandName);
  shape.resize(x.rank() - 1, 1);
  return reshape(graph, castTo(graph, parameter, x.type()), shape);
}

/// Whether (x - mean) × scale + bias may be computed as x × scale + (bias - mean × scale), which saves one load per
/// element. That form cancels log2(|mean| / standard deviation) bits, so the ratio must be constant and small.
bool canFoldMean(Context& c, Value mean, Value variance, double epsilon) {
  constexpr double kMaxMeanInDeviations = 32;
  if (!mean->isConstant || !variance->isConstant) return false;
  const Value ratios =
      mapElementwise(c.graph, mean, variance, [&](const Expr& m, const Expr& v) { return abs(m) / sqrt(v + epsilon); });
  return c.resolveFloat(reduceAxes(c.graph, ratios, makeAxisRange(0, ratios.rank()), false, Combiner::Max)) <=
         kMaxMeanInDeviations;
}

Value lowerBatchNormalization(Context& c) {
  Graph& graph = c.graph;
  const Value input = requireMinRank(requireFloat(c.getInput(0), "input 0"), 1, "input 0");
  const Value x = input.rank() == 1 ? unsqueeze(graph, input, 1) : input;
  const double epsilon = readEpsilon(c), momentum = c.readFloat("momentum", 0.9f);
  const bool spatial = c.readBool("spatial", true);
  const bool training = c.getOpset() >= 14 ? c.readBool("training_mode")
                                           : c.hasOutput(1) || c.hasOutput(2) || c.hasOutput(3) || c.hasOutput(4);
  if (!training && (c.hasOutput(1) || c.hasOutput(2)))
    failInvalid("outputs running_mean and running_var require training_mode = 1, not 0");

  const Dims shape = spatial ? Dims{x.dim(1)} : sliceList(x.shape(), 1);
  // Float16 data may have Float32 parameters.
  const Value computeInput = castTo(graph, x, getComputeType(x.type()));
  const auto getParameter = [&](int inputIndex, std::string_view operandName) {
    return reshapeChannelParameter(graph, computeInput, c.getInput(inputIndex), shape, operandName);
  };
  Value center = getParameter(3, "input_mean"), variance = getParameter(4, "input_var");
  if (training) {
    const Axes axes = spatial ? removeAt(makeAxisRange(0, x.rank()), 1) : Axes{0};
    const Value batchMean = reduceMean(graph, computeInput, axes, true),
                batchVariance = reduceMeanSquare(graph, computeInput, batchMean, axes);
    const auto setStatisticOutput = [&](int output, Value statistic) {
      c.setOutput(output, castTo(graph, reshape(graph, statistic, shape), c.getInput(3).type()));
    };
    const auto updateRunningAverage = [&](const Expr& running, const Expr& batch) {
      return running * momentum + batch * (1 - momentum);
    };
    setStatisticOutput(1, mapElementwise(graph, center, batchMean, updateRunningAverage));
    setStatisticOutput(2, mapElementwise(graph, variance, batchVariance, updateRunningAverage));
    setStatisticOutput(3, center = batchMean);
    setStatisticOutput(4, variance = batchVariance);
  }
  const Value scale = mapElementwise(graph, getParameter(1, "scale"), variance,
                                     [&](const Expr& gamma, const Expr& v) { return gamma / sqrt(v + epsilon); });
  const Value bias = getParameter(2, "bias");
  const bool foldsMean = canFoldMean(c, center, variance, epsilon);
  const auto subtractScaled = [](const Expr& beta, const Expr& m, const Expr& s) { return beta - m * s; };
  const Value shift = foldsMean ? mapElementwise(graph, bias, center, scale, subtractScaled) : bias;
  const Value y = graph.map(x.shape(), [&](const Index& i) {
    const Expr element = foldsMean ? computeInput.at(i) : computeInput.at(i) - center.broadcastAt(i);
    return castUnrounded(element * scale.broadcastAt(i) + shift.broadcastAt(i), x.type());
  });
  return input.rank() == 1 ? take(graph, y, 1, 0) : y;
}

/// Statistics are reduced per channel first and then per group, so that the input is never reshaped.
Value normalizeGroups(Context& c, Value x, Dim groupSize, bool parametersPerGroup) {
  Graph& graph = c.graph;
  const double epsilon = readEpsilon(c);
  const auto broadcastToChannels = [&](Value perGroup, int axis, const Dims& shape) {
    return graph.map(shape, [&](const Index& i) { return perGroup.at(replaceAt(i, axis, i[axis] / groupSize)); });
  };
  const auto averageOverGroups = [&](Value perChannel) {
    if (groupSize.is(1)) return perChannel;
    const Dims split = insertAt(replaceAt(perChannel.shape(), 1, groupSize), 1, x.dim(1) / groupSize);
    return broadcastToChannels(reduceMean(graph, reshape(graph, perChannel, split), {2}, false), 1, perChannel.shape());
  };
  const auto getParameter = [&](int inputIndex, std::string_view operandName) {
    Value parameter = c.getInput(inputIndex);
    if (parametersPerGroup)
      parameter = broadcastToChannels(requireShape(parameter, {x.dim(1) / groupSize}, operandName), 0, {x.dim(1)});
    return reshapeChannelParameter(graph, x, parameter, {x.dim(1)}, operandName);
  };
  const Axes spatial = makeAxisRange(2, x.rank());
  const Value center = averageOverGroups(reduceMean(graph, x, spatial, true));
  const Value variance = averageOverGroups(reduceMeanSquare(graph, x, center, spatial));
  const Value bias = getParameter(2, "bias");
  const Value scale = mapElementwise(graph, getParameter(1, "scale"), variance, [&](const Expr& gamma, const Expr& v) {
    return gamma * computeInverseStdDev(v, epsilon);
  });
  return graph.map(x.shape(), [&](const Index& i) {
    return (x.at(i) - center.broadcastAt(i)) * scale.broadcastAt(i) + bias.broadcastAt(i);
  });
}

Value requireChannelAxis(Value x) { return requireMinRank(requireFloat(x, "input 0"), 2, "input 0"); }

Value lowerInstanceNormalization(Context& c) { return normalizeGroups(c, requireChannelAxis(c.getInput(0)), 1, false); }

Value lowerGroupNormalization(Context& c) {
  const Value x = requireChannelAxis(c.getInput(0));
  const int64_t groups = requireCount(c.readInt("num_groups"), 1, "num_groups");
  readStashType(c);
  if (x.dim(1) == 0 || x.dim(1) % groups != 0)
    failInvalid("channel count {} is not a positive multiple of num_groups = {}", x.dim(1), groups);
  return normalizeGroups(c, x, x.dim(1) / groups, c.getOpset() < 21);
}

/// LayerNormalization, or RMSNormalization if the mean is not subtracted.
template <bool kSubtractsMean>
Value lowerLayerNormalization(Context& c) {
  const Value x = requireFloat(c.getInput(0), "input 0");
  const DataType stashType = readStashType(c);
  const LayerNormalizationResult result =
      normalizeLayer(c.graph, x, normalizeAxis(c.readInt("axis", -1), x.rank()), c.getInput(1), c.getOptionalInput(2),
                     readEpsilon(c), kSubtractsMean);
  if (kSubtractsMean) c.setOutput(1, castTo(c.graph, result.mean, stashType));
  c.setOutput(kSubtractsMean ? 2 : 1, castTo(c.graph, result.inverseStdDev, stashType));
  return result.output;
}

Value lowerMeanVarianceNormalization(Context& c) {
  const Value x = requireFloat(c.getInput(0), "input 0");
  Axes axes = normalizeAxes(c.readInts("axes", {0, 2, 3}), x.rank());
  if (axes.empty()) axes = makeAxisRange(0, x.rank());
  const double epsilon = c.readFloat("epsilon", 1e-9);
  const Value center = reduceMean(c.graph, x, axes, true);
  const Value inverseStdDev =
      mapElementwise(c.graph, reduceMeanSquare(c.graph, x, center, axes),
                     [&](const Expr& variance) { return reciprocal(sqrt(variance) + epsilon); });
  return mapElementwise(c.graph, x, center, inverseStdDev,
                        [](const Expr& element, const Expr& m, const Expr& s) { return (element - m) * s; });
}

Value lowerLpNormalization(Context& c) {
  const Value x = requireFloat(c.getInput(0), "input 0");
  const int axis = normalizeAxis(c.readInt("axis", -1), x.rank());
  const int64_t p = c.readInt("p", 2);
  if (p != 1 && p != 2) failInvalid("p must be 1 or 2, not {}", p);
  const Value sum = reduceOver(c.graph, x.shape(), {axis}, true, Combiner::Sum,
                               [&](const Index& i) { return p == 1 ? abs(x.at(i)) : x.at(i) * x.at(i); });
  // The reciprocal of a norm near either end of the float range is not representable, so this divides.
  const Value norm = mapElementwise(c.graph, sum, [&](const Expr& total) { return p == 1 ? total : sqrt(total); });
  return mapElementwise(c.graph, x, norm, [](const Expr& element, const Expr& divisor) {
    return select(equal(divisor, 0), 0, element / divisor);
  });
}

Value lowerLrn(Context& c) {
  const Value x = requireChannelAxis(c.getInput(0));
  const int64_t size = requireCount(c.readInt("size"), 1, "size");
  const double alpha = c.readFloat("alpha", 1e-4f), beta = c.readFloat("beta", 0.75), bias = c.readFloat("bias", 1.0);
  const Dim before = std::min<Dim>((size - 1) / 2, x.dim(1)), after = std::min<Dim>(size / 2, x.dim(1));
  const Value sum = c.graph.reduce(x.shape(), {before + 1 + after}, Combiner::Sum, [&](const Index& i, const Index& k) {
    const Expr channel = i[1] + k[0] - before, element = x.at(replaceAt(i, 1, channel));
    return select(inBounds(channel, x.dim(1)), element * element, 0);
  });
  return mapElementwise(c.graph, x, sum, [&](const Expr& element, const Expr& total) {
    return element / apply(Op::Pow, {total * (alpha / static_cast<double>(size)) + bias, beta});
  });
}

}  // namespace

LayerNormalizationResult normalizeLayer(Graph& graph, Value x, int firstAxis, Value scale, Value bias, double epsilon,
                                        bool subtractsMean) {
  const Axes axes = makeAxisRange(firstAxis, x.rank());
  scale = expand(graph, requireFloat(scale, "scale"), x.shape());
  if (bias) {
    requireSameType(scale, bias);
    bias = expand(graph, bias, x.shape());
  }
  const Value center = subtractsMean ? reduceMean(graph, x, axes, true) : Value();
  const Value inverseStdDev =
      mapElementwise(graph, reduceMeanSquare(graph, x, center, axes),
                     [&](const Expr& variance) { return computeInverseStdDev(variance, epsilon); });
  const Value output = graph.map(x.shape(), [&](const Index& i) {
    const Expr deviation = center ? x.at(i) - center.broadcastAt(i) : x.at(i);
    const Expr scaled = castUnrounded(deviation * inverseStdDev.broadcastAt(i), scale.type()) * scale.at(i);
    return bias ? scaled + bias.at(i) : scaled;
  });
  return {output, center, inverseStdDev};
}

Family getNormalizationFamily() {
  static constexpr Operator kOperators[] = {
      {"BatchNormalization", 7, 5, "epsilon momentum spatial training_mode", lowerBatchNormalization},
      {"GroupNormalization", 18, 3, "epsilon num_groups stash_type", lowerGroupNormalization},
      {"InstanceNormalization", 6, 3, "epsilon", lowerInstanceNormalization},
      {"LayerNormalization", 1, 3, "axis epsilon stash_type", lowerLayerNormalization<true>},
      {"LpNormalization", 1, 1, "axis p", lowerLpNormalization},
      {"LRN", 1, 1, "alpha beta bias size", lowerLrn},
      {"MeanVarianceNormalization", 9, 1, "axes epsilon", lowerMeanVarianceNormalization},
      {"RMSNormalization", 23, 2, "axis epsilon stash_type", lowerLayerNormalization<false>},
      {"SimplifiedLayerNormalization", 1, 2, "axis epsilon stash_type", lowerLayerNormalization<false>,
       "ONNX Runtime's name for RMSNormalization."},
  };
  return {"Normalization", kOperators};
}

}  // namespace texelrt::ops
