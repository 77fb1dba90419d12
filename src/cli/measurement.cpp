#include "cli/measurement.h"

#include "cli/console.h"

namespace texelrt::cli {
namespace {

double computePercentile(const Measurement& measurement, double percent) {
  const std::vector<double>& times = measurement.warmMs;
  const double position = percent / 100 * static_cast<double>(times.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, times.size() - 1);
  return times[below] + (times[above] - times[below]) * (position - static_cast<double>(below));
}

int64_t countArithmeticPasses(const RunReport& report) {
  return std::ranges::count_if(report.passes, &PassReport::arithmetic);
}

double sumPassMilliseconds(const RunReport& report) {
  double total = 0;
  for (const PassReport& pass : report.passes) total += pass.milliseconds;
  return total;
}

JsonObject convertPassToJson(const PassReport& pass) {
  return {{"kind", pass.kind},
          {"nodes", pass.nodes},
          {"schedule", pass.schedule},
          {"ms", pass.milliseconds},
          {"operations", pass.operations},
          {"bytes", pass.bytes},
          {"multiplyAdds", pass.multiplyAdds},
          {"texelLoads", pass.texelLoads},
          {"isDense", pass.isDense}};
}

void printPasses(const RunReport& report) {
  const double total = sumPassMilliseconds(report);
  std::map<std::string, double> msByKind;
  printLine("  {:>4} {:>9} {:>6} {:>8} {:>7}  {:<9} {}", "pass", "ms", "share", "GFLOP/s", "GB/s", "kind",
            "schedule: nodes");
  for (size_t index = 0; index < report.passes.size(); ++index) {
    const PassReport& pass = report.passes[index];
    const auto computeGigaRate = [&](int64_t count) { return static_cast<double>(count) / pass.milliseconds / 1e6; };
    printLine("  {:>4} {:>9.4f} {:>5.1f}% {:>8.1f} {:>7.1f}  {:<9} {}: {}", index, pass.milliseconds,
              100 * pass.milliseconds / total, computeGigaRate(pass.operations), computeGigaRate(pass.bytes), pass.kind,
              pass.schedule, formatNameList(pass.nodes));
    msByKind[pass.kind] += pass.milliseconds;
  }
  for (const auto& [kind, ms] : msByKind) {
    printLine("  {:>4} {:>9.4f} {:>5.1f}% {:>16}  {}", "all", ms, 100 * ms / total, "", kind);
  }
  printLine("  {:>4} {:>9.4f}", "all", total);
}

}  // namespace

void printMeasurement(const Measurement& measurement, bool includePasses) {
  const RunReport& report = measurement.report;
  printLine("{}: {}{}", measurement.name, describeDevice(measurement.device), report.tuned ? ", tuned" : "");
  printLine("  first   {:.1f} ms from load to result: load {:.1f}, first run {:.1f} with {} programs compiled",
            measurement.loadMs + measurement.firstRunMs, measurement.loadMs, measurement.firstRunMs,
            measurement.programsCompiled);
  printLine("  warm    {:.3f} ms median of {} runs; min {:.3f}, p90 {:.3f}, p99 {:.3f}",
            computePercentile(measurement, 50), measurement.warmMs.size(), computePercentile(measurement, 0),
            computePercentile(measurement, 90), computePercentile(measurement, 99));
  printLine("  passes  {}, of which {} arithmetic; {} host nodes", report.passes.size(), countArithmeticPasses(report),
            report.hostNodes.size());
  printLine("  memory  {} at peak; weights {}, activations {} ({} live at once)",
            formatBytes(measurement.peakDeviceBytes), formatBytes(report.weightBytes),
            formatBytes(report.activationBytes), formatBytes(report.liveActivationBytes));
  if (measurement.relativeL2) printLine("  error   {:.1e} relative L2", *measurement.relativeL2);
  if (includePasses) printPasses(report);
}

JsonObject convertMeasurementToJson(const Measurement& measurement, bool includePasses) {
  const RunReport& report = measurement.report;
  JsonObject object = {
      {"model", measurement.name},
      {"backend", std::string(toString(measurement.device.backend))},
      {"renderer", measurement.device.renderer},
      {"software", measurement.device.software},
      {"tuned", report.tuned},
      {"openMs", measurement.openMs},
      {"loadMs", measurement.loadMs},
      {"firstMs", measurement.loadMs + measurement.firstRunMs},
      {"firstCpuMs", measurement.firstCpuMs},
      {"runs", std::ssize(measurement.warmMs)},
      {"minMs", computePercentile(measurement, 0)},
      {"medianMs", computePercentile(measurement, 50)},
      {"p90Ms", computePercentile(measurement, 90)},
      {"p99Ms", computePercentile(measurement, 99)},
      {"passMs", sumPassMilliseconds(report)},
      {"passes", std::ssize(report.passes)},
      {"arithmeticPasses", countArithmeticPasses(report)},
      {"hostNodes", report.hostNodes},
      {"programsCompiled", measurement.programsCompiled},
      {"peakDeviceBytes", measurement.peakDeviceBytes},
      {"weightBytes", report.weightBytes},
      {"activationBytes", report.activationBytes},
      {"liveActivationBytes", report.liveActivationBytes},
  };
  if (measurement.relativeL2) object.push_back({"relativeL2", *measurement.relativeL2});
  if (includePasses) {
    JsonArray passes;
    for (const PassReport& pass : report.passes) passes.push_back(convertPassToJson(pass));
    object.push_back({"profile", passes});
  }
  return object;
}

JsonObject buildTrace(const std::vector<Measurement>& measurements) {
  JsonArray events;
  int64_t track = 0;
  for (const Measurement& measurement : measurements) {
    events.push_back(JsonObject{{"ph", "M"},
                                {"name", "thread_name"},
                                {"pid", 1},
                                {"tid", ++track},
                                {"args", JsonObject{{"name", measurement.name}}}});
    // Integer nanoseconds, so that rounding cannot make consecutive events overlap.
    int64_t nanoseconds = 0;
    const auto append = [&](const std::string& name, double milliseconds, const JsonObject& details) {
      const auto duration = static_cast<int64_t>(milliseconds * 1e6);
      events.push_back(JsonObject{{"ph", "X"},
                                  {"name", name},
                                  {"pid", 1},
                                  {"tid", track},
                                  {"ts", static_cast<double>(nanoseconds) / 1e3},
                                  {"dur", static_cast<double>(duration) / 1e3},
                                  {"args", details}});
      nanoseconds += duration;
    };
    append("open the device", measurement.openMs, {});
    append("load", measurement.loadMs, {});
    append("first run", measurement.firstRunMs, {});
    for (const PassReport& pass : measurement.report.passes) {
      append(pass.kind + " " + formatNameList(pass.nodes), pass.milliseconds, convertPassToJson(pass));
    }
  }
  return {{"traceEvents", events}};
}

}  // namespace texelrt::cli
