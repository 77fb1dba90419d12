#include "compare/charts.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "compare/statistics.h"

namespace texelrt::parity {
namespace {

constexpr double kWidth = 960;
constexpr double kPlotHeight = 320;
constexpr double kLeft = 64;
constexpr double kRight = kWidth - 16;
constexpr double kTop = 32;
constexpr double kBottom = kPlotHeight - 40;

// The error axis is logarithmic, with one extra line below for zero and one above for NaN and infinity.
constexpr int kMinExponent = -9;
constexpr int kMaxExponent = 1;
constexpr int kSeriesColours = 4;

constexpr int kHeatLevels = 8;  // Half a decade each, counted down from the maximum error.
constexpr std::array<std::string_view, kHeatLevels + 1> kHeatColours = {
    "#fff3c4", "#fee08b", "#fdbe5c", "#fb9440", "#f0652b", "#d43d22", "#a81c20", "#6e0a1e", "#2b6cff"};

double computePlotY(double exponent) {
  return kBottom - (exponent - (kMinExponent - 1)) / (kMaxExponent - kMinExponent + 2) * (kBottom - kTop);
}

double computePlotY(const TensorComparison& tensor) {
  const double error = computeNormalizedError(tensor);
  if (error == 0) return computePlotY(kMinExponent - 1);
  return computePlotY(std::isinf(error) ? kMaxExponent + 1
                                        : std::clamp<double>(std::log10(error), kMinExponent, kMaxExponent));
}

std::string formatLabel(double x, double y, std::string_view anchor, std::string_view text,
                        std::string_view style = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" class="{}">{}</text>)", x, y, anchor, style,
                     escapeHtml(text));
}

std::string drawVerticalAxis() {
  std::string svg;
  for (int exponent = kMinExponent - 1; exponent <= kMaxExponent + 1; exponent += 2) {
    const std::string name = exponent < kMinExponent   ? "0"
                             : exponent > kMaxExponent ? "NaN, ∞"
                                                       : fmt::format("1e{}", exponent);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, computePlotY(exponent), kRight);
    svg += formatLabel(kLeft - 8, computePlotY(exponent) + 4, "end", name);
  }
  return svg;
}

std::string wrapInSvg(double height, std::string_view description, const std::string& content) {
  return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg>)", kWidth, height, description,
                     content);
}

}  // namespace

std::string escapeHtml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("&<>\"'").contains(c)) {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    } else if (static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') {
      escaped += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string drawDepthPlot(const Comparison& comparison) {
  int64_t maxDepth = 1;
  for (const auto* tensors : {&comparison.intermediates, &comparison.outputs}) {
    for (const TensorComparison& tensor : *tensors) maxDepth = std::max(maxDepth, tensor.depth);
  }
  const auto computePlotX = [&](int64_t depth) {
    return kLeft + 8 + static_cast<double>(depth) / static_cast<double>(maxDepth) * (kRight - kLeft - 16);
  };
  const auto drawMarker = [&](const TensorComparison& tensor, double radius, std::string_view style) {
    return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" class="{}"><title>{} ({}): {:.2g}</title></circle>)",
                       computePlotX(tensor.depth), computePlotY(tensor), radius, style, escapeHtml(tensor.node),
                       escapeHtml(tensor.opType), computeNormalizedError(tensor));
  };

  std::string svg = drawVerticalAxis() + formatLabel((kLeft + kRight) / 2, kPlotHeight - 2, "middle", "node");
  for (int64_t depth = 0; depth <= maxDepth; depth += (maxDepth + 9) / 10) {
    svg += formatLabel(computePlotX(depth), kBottom + 18, "middle", std::to_string(depth));
  }
  for (size_t side = 0, series = 0; side < comparison.labels.size(); ++side) {
    if (side == comparison.reference) continue;
    const std::string style = fmt::format("series{}", series % kSeriesColours);
    std::string points;
    std::string marks;
    for (const TensorComparison& tensor : comparison.intermediates) {
      if (tensor.side != side) continue;
      points += fmt::format("{:.1f},{:.1f} ", computePlotX(tensor.depth), computePlotY(tensor));
      marks += drawMarker(tensor, 2.5, tensor.difference.match ? style : "bad");
    }
    for (const TensorComparison& output : comparison.outputs) {
      if (output.side == side) marks += drawMarker(output, 6, output.difference.match ? "ring " + style : "ring bad");
    }
    svg += fmt::format(R"(<polyline class="{}" points="{}"/>{})", style, points, marks);
    svg += formatLabel(kLeft + 200.0 * static_cast<double>(series++), 14, "start",
                       comparison.labels[side] + " against " + comparison.labels[comparison.reference], style);
  }
  for (const Finding& finding : comparison.findings) {
    svg +=
        fmt::format(R"(<path class="finding" d="M{:.1f} {}V{}"/>)", computePlotX(finding.tensor.depth), kTop, kBottom);
    svg += drawMarker(finding.tensor, 4, "bad");
  }
  return wrapInSvg(kPlotHeight, "Error against depth", svg);
}

std::string drawHeatMap(const HeatMap& map) {
  float largest = 0;
  for (const float cell : map.cells) largest = std::isinf(cell) ? largest : std::max(largest, cell);
  std::array<std::string, kHeatColours.size()> paths;
  for (int64_t i = 0; i < std::ssize(map.cells); ++i) {
    const float cell = map.cells[i];
    if (cell == 0) continue;
    const double below = 2 * (std::log10(largest) - std::log10(cell));
    const int level = std::isinf(cell) ? kHeatLevels : std::max(0, kHeatLevels - 1 - static_cast<int>(below));
    paths[level] += fmt::format("M{} {}h1v1h-1z", i % map.columns, i / map.columns);
  }

  const double height = std::clamp(8.0 * static_cast<double>(map.rows), 48.0, 256.0);
  std::string svg = fmt::format(R"(<svg width="{}" height="{}" viewBox="0 0 {} {}" preserveAspectRatio="none" )"
                                R"(shape-rendering="crispEdges"><rect class="blank" width="100%" height="100%"/>)",
                                kWidth, height, map.columns, map.rows);
  std::string legend;
  for (int level = 0; level <= kHeatLevels; ++level) {
    svg += fmt::format(R"(<path fill="{}" d="{}"/>)", kHeatColours[level], paths[level]);
    if (level < kHeatLevels ? largest == 0 : paths[level].empty()) continue;
    const double x = 106.0 * level;
    const double bound = largest * std::pow(10, (level + 1 - kHeatLevels) / 2.0);
    legend +=
        fmt::format(R"(<rect x="{}" y="{}" width="14" height="14" fill="{}"/>)", x, height + 12, kHeatColours[level]);
    legend +=
        formatLabel(x + 20, height + 24, "start", level < kHeatLevels ? fmt::format("≤ {:.1e}", bound) : "NaN, ∞");
  }
  return wrapInSvg(height + 32, "Heat map of the error", svg + "</svg>" + legend);
}

}  // namespace texelrt::parity
