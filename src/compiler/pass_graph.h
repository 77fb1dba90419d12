// What the stages of the compiler share after fusion: scheduled kernels, and the tensors and steps that connect them.
// Unlike a CompiledPlan, it still refers to the IR.
#pragma once

#include "base/error_context.h"
#include "compiler/schedule/schedule.h"
#include "plan/compiled_plan.h"

namespace texelrt::compiler {

/// Where a kernel writes if its output is one slice of a loop's history.
struct HistorySlice {
  texture::Layout history;
  ir::Expr index;
};

/// A kernel with all decisions made. If the schedule has partial results, `output` has their axis.
struct ScheduledKernel {
  Kernel kernel;
  Schedule schedule;
  std::vector<texture::Layout> operands;
  texture::Layout output;
  plan::Kernel description;  ///< Without its program and its extents.
  ir::DimText scheduleText;
  ir::Dim operationCount;
  std::optional<HistorySlice> historySlice{};
};

struct HostTensor {
  plan::HostTensor::Source source;
  ir::Value value;
  std::optional<std::vector<int>> inputs{};  ///< Host tensors, if a HostStep computes it.
};

struct DeviceTensor {
  using Role = plan::DeviceTensor::Role;
  Role role = Role::Working;
  texture::Layout layout;
  ir::Value value{};  ///< Of a Weight or an Input.
};

struct PassGraph {
  std::vector<ScheduledKernel> kernels;
  std::vector<HostTensor> hostTensors;
  std::vector<DeviceTensor> deviceTensors;
  /// Here the nodes of a step are origins in the ir::Graph.
  std::vector<plan::Step> steps;
  std::vector<plan::Loop> loops;  ///< Without their trip counts.
  ir::Dims tripCounts;
  std::vector<plan::Output> outputs;  ///< One for each output of the segment, without its extents.
  std::vector<int> hostOrigins;       ///< The nodes that the device cannot compute.
};

/// Returns `work()`, and names the ONNX node `origin` in any error from it.
template <class Work>
auto withNodeContext(const ir::Graph& graph, int origin, const Work& work) {
  return origin == 0 ? work() : withErrorContext("node '" + graph.getOriginName(origin) + "'", work);
}

}  // namespace texelrt::compiler
