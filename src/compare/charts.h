// The report's charts, as inline SVG styled by the page's CSS.
#pragma once

#include "texelrt/compare.h"

namespace texelrt::parity {

/// The result is safe in element content and in quoted attribute values.
std::string escapeHtml(std::string_view text);

std::string drawDepthPlot(const Comparison& comparison);
std::string drawHeatMap(const HeatMap& map);

}  // namespace texelrt::parity
