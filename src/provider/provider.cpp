#include "provider/provider.h"

#include <fmt/format.h>

#include <cstdio>

#include "provider/model_conversion.h"
#include "provider/partitioning.h"

namespace texelrt::ort {
namespace {

/// Runs one partition. Inputs are read in place, and outputs are downloaded into ONNX Runtime's buffers.
class PartitionKernel : public OrtNodeComputeInfo {
 public:
  explicit PartitionKernel(Session session) : OrtNodeComputeInfo{}, session_(std::move(session)) {
    ort_version_supported = kApiVersion;
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = nullptr;
      return nullptr;
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      return convertExceptions([&] { static_cast<PartitionKernel*>(self)->run(Ort::KernelContext(context)); });
    };
  }

 private:
  void run(Ort::KernelContext context) {
    const Model& model = session_.model();
    Inputs inputs;
    for (size_t index = 0; const ValueInfo& input : model.inputs()) {
      const Ort::ConstValue value = context.GetInput(index++);
      inputs.emplace(input.name, Tensor::view(input.type.value(), value.GetTensorTypeAndShapeInfo().GetShape(),
                                              value.GetTensorRawData()));
    }
    OutputRequest request;
    for (const ValueInfo& output : model.outputs()) request.toHost.push_back(output.name);
    request.allocateHostOutput = [&](size_t index, DataType type, const Shape& shape) {
      const ValueInfo& output = model.outputs()[index];
      if (type != output.type) {
        throw Error(ErrorKind::Unsupported, fmt::format("'{}' is {}, but ONNX Runtime inferred {}", output.name,
                                                        toString(type), toString(output.type.value())));
      }
      return context.GetOutput(index, shape).GetTensorMutableRawData();
    };
    session_.run(inputs, request);
  }

  Session session_;
};

std::array<int, 3> parseVersion(const char* text) {
  std::array<int, 3> version{};
  std::sscanf(text, "%d.%d.%d", &version[0], &version[1], &version[2]);
  return version;
}

bool capturesValues(Ort::ConstGraph graph) {
  const auto isCaptured = [](Ort::ConstValueInfo value) { return value != nullptr && value.IsFromOuterScope(); };
  return std::ranges::any_of(graph.GetNodes(),
                             [&](Ort::ConstNode node) { return std::ranges::any_of(node.GetInputs(), isCaptured); });
}

}  // namespace

Provider::Provider(const ProviderOptions& options, const OrtLogger& logger, const char* runtimeVersion)
    : OrtEp{},
      device_(options.device),
      sessionOptions_(options.session),
      logger_(&logger),
      isIdle_(options.device.backend == Backend::Auto && device_.info().backend == Backend::Cpu),
      takesOneGraphOnly_(parseVersion(runtimeVersion) < std::array{1, 24, 4}) {
  ort_version_supported = kApiVersion;
  GetName = [](const OrtEp*) noexcept { return kProviderName; };
  GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* supportInfo) noexcept {
    return convertExceptions([&] { static_cast<Provider*>(self)->claimNodes(Ort::ConstGraph(graph), *supportInfo); });
  };
  Compile = [](OrtEp* self, const OrtGraph** graphs, const OrtNode** fusedNodes, size_t count,
               OrtNodeComputeInfo** kernels, OrtNode** /*contextNodes*/) noexcept {
    return convertExceptions(
        [&] { static_cast<Provider*>(self)->compilePartitions(graphs, fusedNodes, {kernels, count}); });
  };
  ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, size_t count) noexcept {
    for (OrtNodeComputeInfo* kernel : std::span(kernels, count)) delete static_cast<PartitionKernel*>(kernel);
  };

  const DeviceInfo& info = device_.info();
  if (isIdle_) {
    logMessage(ORT_LOGGING_LEVEL_WARNING, "texelrt takes no nodes, since no OpenGL or Vulkan driver opens");
  } else {
    logMessage(info.software ? ORT_LOGGING_LEVEL_WARNING : ORT_LOGGING_LEVEL_INFO,
               fmt::format("texelrt runs on {}: {} ({})", toString(info.backend), info.renderer,
                           info.software ? "software" : "hardware"));
  }
}

void Provider::claimNodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo& supportInfo) const {
  // Subgraphs come first, and must leave that one turn to the main graph.
  if (isIdle_ || (takesOneGraphOnly_ && (hasCompiled_ || capturesValues(graph)))) return;
  const auto isSupported = [&](Ort::ConstNode node) {
    if (!node.GetEpName().empty()) return false;
    const std::optional<std::string> reason = findRefusalReason(graph, node);
    if (reason) {
      logMessage(ORT_LOGGING_LEVEL_INFO,
                 fmt::format("texelrt refuses node '{}' ({}): {}", node.GetName(), node.GetOperatorType(), *reason));
    }
    return !reason;
  };
  // Sessions keep their own copy of the weights, so ONNX Runtime may free its.
  const OrtNodeFusionOptions options{.ort_version_supported = kApiVersion, .drop_constant_initializers = true};
  for (const Partition& nodes : partitionGraph(graph, isSupported))
    Ort::ThrowOnError(
        Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(&supportInfo, nodes.data(), nodes.size(), &options));
}

void Provider::compilePartitions(const OrtGraph** graphs, const OrtNode** fusedNodes,
                                 std::span<OrtNodeComputeInfo*> kernels) {
  hasCompiled_ = true;
  // ONNX Runtime releases each kernel that is not null, also after a failure.
  for (size_t i = 0; i < kernels.size(); ++i) {
    Model model = convertPartition(Ort::ConstGraph(graphs[i]), Ort::ConstNode(fusedNodes[i]));
    SessionOptions options = sessionOptions_;
    options.shapes = getInferredShapes(Ort::ConstNode(fusedNodes[i]));
    kernels[i] = new PartitionKernel(Session(std::move(model), device_, options));
  }
}

void Provider::logMessage(OrtLoggingLevel level, const std::string& message) const {
  ORT_CXX_LOG_NOEXCEPT(logger_, level, message.c_str());
}

}  // namespace texelrt::ort
