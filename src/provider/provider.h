#pragma once

#include "provider/provider_options.h"

namespace texelrt::ort {

/// The execution provider of one ONNX Runtime session. Each partition of the graph becomes a Session on its device.
class Provider : public OrtEp {
 public:
  Provider(const ProviderOptions& options, const OrtLogger& logger, const char* runtimeVersion);

 private:
  void claimNodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo& supportInfo) const;
  void compilePartitions(const OrtGraph** graphs, const OrtNode** fusedNodes, std::span<OrtNodeComputeInfo*> kernels);
  void logMessage(OrtLoggingLevel level, const std::string& message) const;

  Device device_;
  SessionOptions sessionOptions_;
  Ort::Logger logger_;
  /// Without a graphics driver, ONNX Runtime's CPU provider is far faster than the cpu backend.
  bool isIdle_;
  /// Before 1.24.4, ONNX Runtime gives the partitions of different graphs the same names, and then refuses the model.
  bool takesOneGraphOnly_;
  bool hasCompiled_ = false;
};

}  // namespace texelrt::ort
