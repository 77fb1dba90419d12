#include <fmt/core.h>

#include "compare/charts.h"
#include "compare/formatting.h"

namespace texelrt {
namespace {

using parity::escapeHtml;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --muted: #667; --line: #8884; --panel: #8881; --good: #1a7f37; --bad: #cf222e; }
@media (prefers-color-scheme: dark) { :root { --muted: #9aa; --good: #3fb950; --bad: #ff6b6b; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1280px; margin: 2rem auto; padding: 0 1rem; }
h1, h3, p { overflow-wrap: anywhere; }
h2 { margin: 2rem 0 .3rem; font-size: 1.15rem; }
h3, summary { margin: .5rem 0; font-size: 1rem; }
p { margin: .3rem 0; }
.verdict { font-size: 1.15rem; font-weight: 600; }
.note { color: var(--muted); }
.good { color: var(--good); }
.bad { color: var(--bad); }
.series0 { color: #2b7bd6; } .series1 { color: #c47f00; } .series2 { color: #9254de; } .series3 { color: #13a09a; }
.cause { border-left: 4px solid var(--bad); background: var(--panel); padding: .5rem .8rem; margin: .6rem 0; }
svg { color: var(--muted); }
svg text { font-size: 12px; }
svg text, svg circle { fill: currentColor; }
svg polyline, svg .ring { fill: none; stroke: currentColor; stroke-width: 1.5; }
svg .grid { stroke: var(--line); }
svg .finding { stroke: var(--bad); stroke-dasharray: 4 4; }
svg .blank { fill: var(--panel); }
.scroll, pre { overflow: auto; }
table { border-collapse: collapse; width: 100%; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .2rem .6rem; border-bottom: 1px solid var(--line); white-space: nowrap; }
.shaders { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(28rem, 100%), 1fr)); gap: 1rem; }
.shaders > div { min-width: 0; }
pre { background: var(--panel); padding: .7rem; margin: 0; max-height: 44rem; font-size: 12px; white-space: pre-wrap; }
</style>
)";

std::string formatElement(std::string_view tag, std::string_view text, std::string_view style = "") {
  const std::string attribute = style.empty() ? "" : fmt::format(" class=\"{}\"", style);
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attribute, escapeHtml(text));
}

std::string formatSection(std::string_view heading, std::string_view note) {
  return "\n" + formatElement("h2", heading) + formatElement("p", note, "note") + "\n";
}

std::string formatTable(const Comparison& comparison, const std::vector<TensorComparison>& tensors) {
  std::string html = "<div class=\"scroll\"><table><tr>";
  for (const std::string& heading : parity::makeTableHeader()) html += formatElement("th", heading);
  for (const TensorComparison& tensor : tensors) {
    html += tensor.difference.match ? "</tr>\n<tr>" : "</tr>\n<tr class=\"bad\">";
    for (const std::string& cell : parity::makeTableRow(comparison, tensor)) html += formatElement("td", cell);
  }
  return html + "</tr></table></div>\n";
}

std::string formatSummarySection(const Comparison& comparison) {
  std::string html = formatElement("p", comparison.summary, comparison.match ? "verdict good" : "verdict bad");
  for (size_t side = 0; side < comparison.labels.size(); ++side) {
    const DeviceInfo& device = comparison.devices[side];
    html +=
        formatElement("p",
                      fmt::format("{}{}: {} {}", comparison.labels[side],
                                  side == comparison.reference ? " (reference)" : "", device.renderer, device.version),
                      "note");
  }
  for (const Finding& finding : comparison.findings)
    html += formatElement("p", parity::describeFinding(finding), "cause");
  if (!comparison.searchError.empty())
    html += formatElement("p", "The search ended early: " + comparison.searchError, "cause");
  return html;
}

std::string formatHeatMap(const HeatMap& map) {
  const TensorComparison& tensor = map.tensor;
  return formatSection(fmt::format("Error in {}", tensor.name),
                       fmt::format("{} {} from {}. Rows follow its first axis longer than 1 and columns the rest; each "
                                   "cell shows its largest absolute error.",
                                   toString(tensor.type), toString(tensor.shape), tensor.node)) +
         parity::drawHeatMap(map);
}

std::string formatShaders(const Comparison& comparison) {
  std::string html;
  for (const auto& [side, passes, variant] : comparison.shaders) {
    const bool wgsl = comparison.devices[side].backend == Backend::WebGpu;
    html += "<div>" + formatElement("h3", comparison.labels[side] + (variant.empty() ? "" : ", " + variant) +
                                              (wgsl ? ": WGSL" : ": GLSL"));
    // Arithmetic passes precede repacking passes, so that corresponding shaders line up across sides.
    std::vector<PassReport> ordered = passes;
    std::ranges::stable_partition(ordered, &PassReport::arithmetic);
    for (const PassReport& pass : ordered) {
      html += pass.arithmetic || &pass == ordered.data() ? "<details open>" : "<details>";
      html += formatElement("summary", pass.kind + " " + pass.schedule) + formatElement("pre", pass.source) +
              "</details>\n";
    }
    html += passes.empty() ? formatElement("p", "No shader computes this node.", "note") + "</div>" : "</div>";
  }
  return "<div class=\"shaders\">" + html + "</div>\n";
}

}  // namespace

std::string formatHtmlReport(const Comparison& comparison, const std::string& title) {
  std::string html = std::string(kHead) + formatElement("title", title) + "\n" + formatElement("h1", title) +
                     formatSummarySection(comparison);
  html += formatSection("Outputs", "These decide whether the sides match. Each error is the maximum over its tensor.");
  html += formatTable(comparison, comparison.outputs);
  if (!comparison.intermediates.empty()) {
    html +=
        formatSection("Error against depth",
                      "Each tensor's largest error over its RMS, with no nodes fused. Red is outside the tolerance, "
                      "rings are the outputs of the whole model, and a dashed line marks a finding.");
    html += parity::drawDepthPlot(comparison);
  }
  if (comparison.heatMap) {
    if (!comparison.heatMap->cells.empty()) html += formatHeatMap(*comparison.heatMap);
    if (!comparison.shaders.empty()) {
      html += formatSection("Shaders", "For " + comparison.heatMap->tensor.node + ".") + formatShaders(comparison);
    }
  }
  if (!comparison.intermediates.empty()) {
    html += formatSection("Every tensor", "In the model's order.") + formatTable(comparison, comparison.intermediates);
  }
  return html + "</html>\n";
}

}  // namespace texelrt
