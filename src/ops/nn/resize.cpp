// Resize and Upsample, one axis at a time.
#include "ops/nn/resize.h"

#include <fmt/format.h>

#include <cmath>

#include "ops/nn/families.h"

namespace texelrt::ops {
namespace {

Filter readFilter(Context& c) {
  const std::string_view mode = c.readEnum("mode", {"nearest", "linear", "bilinear", "cubic"});
  return mode == "nearest" ? Filter::Nearest : mode == "cubic" ? Filter::Cubic : Filter::Linear;
}

CoordinateMode readCoordinateMode(Context& c) {
  const std::string_view name = c.readEnum(
      "coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                         "tf_half_pixel_for_nn", "align_corners", "asymmetric", "tf_crop_and_resize"});
  if (name == "half_pixel") return CoordinateMode::HalfPixel;
  if (name == "half_pixel_symmetric") return CoordinateMode::HalfPixelSymmetric;
  if (name == "pytorch_half_pixel") return CoordinateMode::PytorchHalfPixel;
  if (name == "tf_half_pixel_for_nn") return CoordinateMode::TfHalfPixel;
  if (name == "align_corners") return CoordinateMode::AlignCorners;
  return name == "asymmetric" ? CoordinateMode::Asymmetric : CoordinateMode::Crop;
}

Rounding readRounding(Context& c) {
  const std::string_view name =
      c.readEnum("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (name == "round_prefer_floor") return Rounding::HalfDown;
  if (name == "round_prefer_ceil") return Rounding::HalfUp;
  return name == "floor" ? Rounding::Floor : Rounding::Ceil;
}

Value sampleNearest(Graph& graph, Value x, const ResizeAxis& a, const SourceCoordinates& source,
                    const ResizeOptions& options) {
  const Rounding rounding = options.rounding ? *options.rounding : a.isShrinking() ? Rounding::Ceil : Rounding::Floor;
  const bool staysInside =
      options.coordinateMode == CoordinateMode::Asymmetric && rounding == Rounding::Floor && a.ratio;
  return graph.map(replaceAt(x.shape(), a.axis, a.outputSize), [&](const Index& i) {
    const Expr nearest = source.getRounded(i[a.axis], rounding);
    return x.at(replaceAt(i, a.axis, staysInside ? nearest : clamp(nearest, 0, a.inputSize - 1)));
  });
}

Value interpolate(Graph& graph, Value x, const ResizeAxis& a, const SourceCoordinates& source,
                  const ResizeOptions& options) {
  // Antialiasing widens the filter by the downsampling factor.
  const double filterScale = options.antialias && a.isShrinking() ? a.getScale() : 1.0;
  const auto radius =
      static_cast<int64_t>(std::ceil(static_cast<double>(getFilterRadius(options.filter)) / filterScale));
  const Value floorIndices =
      graph.map({a.outputSize}, [&](const Index& i) { return source.getRounded(i[0], Rounding::Floor); });
  const auto getSourceIndex = [&](const Expr& index, const Expr& tap) {
    return floorIndices.at({index}) + tap - (radius - 1);
  };

  Value weights = graph.map({2 * radius, a.outputSize}, [&](const Index& i) {
    const Expr offset = cast(i[0] - (radius - 1), x.type()) - source.getFraction(i[1], x.type());
    const Expr weight =
        computeFilterWeight(options.filter, offset * ir::literal(x.type(), filterScale), options.cubicCoefficient);
    return options.excludeOutside ? select(inBounds(getSourceIndex(i[1], i[0]), a.inputSize), weight, 0) : weight;
  });
  if (filterScale < 1 || options.excludeOutside) {
    weights = mapElementwise(graph, weights, reduceAxes(graph, weights, {0}, true, Combiner::Sum), std::divides());
  }
  return sumTaps(
      graph, replaceAt(x.shape(), a.axis, a.outputSize), {2 * radius}, [&](const Index& i, const Index& tap) {
        const Expr sourceIndex = clamp(getSourceIndex(i[a.axis], tap[0]), 0, a.inputSize - 1);
        const Index index = replaceAt(i, a.axis, sourceIndex);
        return (options.computeInput ? options.computeInput(index) : x.at(index)) * weights.at({tap[0], i[a.axis]});
      });
}

void requireEntries(size_t actual, size_t expected, std::string_view operandName) {
  if (actual != expected) failInvalid("{} must have {} entries, not {}", operandName, expected, actual);
}

std::vector<ResizeAxis> makeAxesFromScales(Value x, const Axes& axes, const std::vector<double>& scales) {
  requireEntries(scales.size(), axes.size(), "scales");
  std::vector<ResizeAxis> result;
  for (size_t n = 0; n < axes.size(); ++n) result.push_back(ResizeAxis::fromScale(axes[n], x.dim(axes[n]), scales[n]));
  return result;
}

std::vector<ResizeAxis> makeAxesFromSizes(Value x, const Axes& axes, const Dims& sizes, std::string_view policy) {
  requireEntries(sizes.size(), axes.size(), "sizes");
  std::vector<ResizeAxis> result;
  for (size_t n = 0; n < axes.size(); ++n) result.push_back(ResizeAxis::fromSize(axes[n], x.dim(axes[n]), sizes[n]));
  if (policy == "stretch" || result.empty()) return result;

  const auto [smallest, largest] =
      std::ranges::minmax(result, {}, [](const ResizeAxis& a) { return a.outputSize == 0 ? 0 : a.getScale(); });
  const ResizeAxis& limitingAxis = policy == "not_larger" ? smallest : largest;
  const auto [numerator, denominator] = limitingAxis.ratio.value_or(std::pair<Dim, Dim>(0, 1));
  for (ResizeAxis& a : result)
    a = {a.axis, a.inputSize, (a.inputSize * numerator * 2 + denominator) / (denominator * 2), limitingAxis.scale,
         limitingAxis.ratio};
  return result;
}

/// Also lowers Resize of opset 10.
Value lowerUpsample(Context& c) {
  const Value x = c.getInput(0);
  const std::vector<float> scalesAttribute = c.readFloats("scales");
  const std::vector<double> scales = c.getOpset() < 9
                                         ? std::vector<double>(scalesAttribute.begin(), scalesAttribute.end())
                                         : c.resolveFloats(c.getInput(1));
  const Filter filter = readFilter(c);
  if (filter == Filter::Cubic)
    failInvalid("mode 'cubic' requires Resize of opset 11 or later, not opset {}", c.getOpset());
  return resample(c.graph, x, makeAxesFromScales(x, makeAxisRange(0, x.rank()), scales), {.filter = filter});
}

Value lowerResize(Context& c) {
  if (c.getOpset() < 11) return lowerUpsample(c);
  const Value x = c.getInput(0);
  const ResizeOptions options{readFilter(c),
                              readCoordinateMode(c),
                              readRounding(c),
                              c.readFloat("cubic_coeff_a", -0.75),
                              c.readBool("antialias"),
                              c.readBool("exclude_outside"),
                              c.readFloat("extrapolation_value", 0.0)};
  const std::string_view policy = c.readEnum("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const Axes requestedAxes = normalizeAxes(c.readInts("axes"), x.rank());
  const Axes resizedAxes = requestedAxes.empty() ? makeAxisRange(0, x.rank()) : requestedAxes;

  const auto isProvided = [&](int index) { return c.hasInput(index) && c.getInput(index).size() > 0; };
  if (isProvided(2) == isProvided(3))
    failInvalid("exactly one of scales and sizes must be provided, but {} are", isProvided(2) ? "both" : "neither");
  std::vector<ResizeAxis> axes = isProvided(2)
                                     ? makeAxesFromScales(x, resizedAxes, c.resolveFloats(c.getInput(2)))
                                     : makeAxesFromSizes(x, resizedAxes, c.resolveDims(c.getInput(3)), policy);
  if (options.coordinateMode == CoordinateMode::Crop) {
    const std::vector<double> region = c.resolveFloats(c.getInput(1));
    requireEntries(region.size(), 2 * axes.size(), "roi");
    if (!std::ranges::all_of(region, [](double bound) { return std::isfinite(bound); }))
      failInvalid("roi must be finite, not [{}]", fmt::join(region, ", "));
    for (size_t n = 0; n < axes.size(); ++n) {
      axes[n].cropBegin = region[n];
      axes[n].cropEnd = region[axes.size() + n];
    }
  }
  return resample(c.graph, x, axes, options);
}

}  // namespace

Value resample(Graph& graph, Value x, std::vector<ResizeAxis> axes, const ResizeOptions& options) {
  const DataType type = x.type();
  Dims shape = x.shape();
  for (const ResizeAxis& a : axes) shape[a.axis] = a.outputSize;
  if (countElements(shape) == 0) return fill(graph, shape, ir::literal(type, 0.0));

  std::erase_if(axes, [](const ResizeAxis& a) { return a.isUnscaled() && a.cropBegin == 0 && a.cropEnd == 1; });
  std::ranges::stable_partition(axes,
                                [](const ResizeAxis& a) { return a.isShrinking(); });  // Downsample first: less work.
  const bool interpolates = options.filter != Filter::Nearest, isIntegerInterpolation = interpolates && !isFloat(type);
  if (interpolates) requireNumeric(x, "input 0 of a linear or cubic resize");
  if (interpolates)
    x = castTo(graph, x, isIntegerInterpolation && byteSize(type) > 2 ? DataType::Float64 : getComputeType(type));

  for (const ResizeAxis& a : axes) {
    x = (interpolates ? interpolate : sampleNearest)(graph, x, a, SourceCoordinates(graph, a, options.coordinateMode),
                                                     options);
  }
  return graph.map(x.shape(), [&](const Index& i) {
    Expr y = isIntegerInterpolation ? saturate(x.at(i), type) : castUnrounded(x.at(i), type);
    if (options.coordinateMode != CoordinateMode::Crop) return y;
    for (const ResizeAxis& a : axes) {
      y = select(SourceCoordinates(graph, a, options.coordinateMode).isOutside(i[a.axis]),
                 ir::cast(options.extrapolation, type), y);
    }
    return y;
  });
}

Family getResizeFamily() {
  static constexpr Operator kOperators[] = {
      {"Resize", 10, 4,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
       "keep_aspect_ratio_policy mode nearest_mode",
       lowerResize},
      {"Upsample", 7, 2, "mode scales", lowerUpsample},
  };
  return {"Resizing", kOperators};
}

}  // namespace texelrt::ops
