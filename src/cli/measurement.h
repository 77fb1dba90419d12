// The measurements of `bench` for one model, and their text, JSON and trace formats.
#pragma once

#include "cli/json.h"
#include "texelrt/session.h"

namespace texelrt::cli {

struct Measurement {
  std::string name;
  DeviceInfo device;
  double openMs = 0;           ///< Opening the device.
  double loadMs = 0;           ///< Loading the model and creating the session.
  double firstRunMs = 0;       ///< Planning, compiling, uploading weights and one run.
  double firstCpuMs = 0;       ///< CPU time of all threads, from loading the model to the first result.
  std::vector<double> warmMs;  ///< Sorted.
  int64_t programsCompiled = 0;
  int64_t peakDeviceBytes = 0;
  std::optional<double> relativeL2;  ///< Maximum over the outputs, if expected outputs are available.
  RunReport report;
};

void printMeasurement(const Measurement& measurement, bool includePasses);
JsonObject convertMeasurementToJson(const Measurement& measurement, bool includePasses);

/// Chrome's trace event format, which Perfetto opens. Each model is a track of consecutive passes.
JsonObject buildTrace(const std::vector<Measurement>& measurements);

}  // namespace texelrt::cli
