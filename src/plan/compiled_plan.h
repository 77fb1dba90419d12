// What the compiler hands to the runtime. It is plain data: no pointer, no closure, no device object.
//
// `programs` and the constant `hostTensors` do not depend on dynamic dimensions, which reach shaders as uniforms. Every
// number that does is an ir::Extent, a result of `shapeProgram`. Entities refer to each other by index.
#pragma once

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "ir/node_record.h"
#include "plan/launch_grid.h"
#include "plan/lifetime.h"
#include "plan/loop.h"
#include "plan/loop_work.h"
#include "plan/program.h"
#include "plan/schedule_candidates.h"
#include "texture/layout.h"

namespace texelrt::plan {

/// What identical passes share.
struct Kernel {
  int program = 0;
  LaunchGrid grid{};
  ir::Extents parameters{};  ///< The shader's uniforms.
  std::vector<LoopParameter> loopParameters{};

  // For reports; see PassReport.
  std::string kind;
  ir::ExtentText schedule;
  bool hasArithmetic = false;
  ir::Extent operationCount{};
  ir::Extent accessedBytes{};
  LoopWork loopWork{};

  ScheduleCandidates candidates{};
};

/// A value that each run supplies.
struct Input {
  enum class Kind : uint8_t {
    ModelInput,  ///< `index` counts the inputs that the plan was compiled for.
    RunSeed,     ///< A UInt32 scalar that differs in every run.
    Carried,     ///< The output of an earlier segment whose `valueId` is `index`.
  };
  Kind kind = Kind::ModelInput;
  int index = 0;
};

struct HostTensor {
  enum class Source : uint8_t {
    Step,      ///< A HostStep computes it from `definition`, a DownloadStep reads it back, or a loop sets it.
    Input,     ///< `input`.
    Constant,  ///< Computed from `definition` once, when first needed.
  };
  Source source = Source::Step;
  ir::NodeRecord definition;  ///< Its inputs are earlier host tensors.
  Input input{};
};

/// The texture, or one of the buffers, that a tensor needs. See texture::StorageSpec.
struct StorageExtents {
  ir::Extent width;
  ir::Extent height;
  ir::Extent layers;
};

struct DeviceTensor {
  enum class Role : uint8_t {
    Working,  ///< May share storage with those of a disjoint `lifetime`.
    Weight,   ///< The host tensor `constant`, packed once.
    Input,    ///< `input`, which is already on the device.
    Output,   ///< Goes to the caller, in storage of its own.
  };
  Role role = Role::Working;
  texture::LayoutDescription layout;
  std::vector<StorageExtents> parts{};
  ir::Extent elementBytes{};  ///< Without padding.
  Lifetime lifetime{};
  int constant = 0;
  Input input{};
};

struct HostStep {
  int output = 0;  ///< A host tensor.
  int node = 0;
};

struct UploadStep {
  int hostTensor = 0;
  int deviceTensor = 0;
};

struct DownloadStep {
  int deviceTensor = 0;
  int hostTensor = 0;
};

/// The draws or dispatches of one kernel.
struct PassStep {
  int kernel = 0;
  std::vector<int> inputs;  ///< Device tensors.
  int output = 0;
  std::vector<int> nodes;
  bool mayOverlapNext = false;  ///< The next step is a pass, and the two have no memory hazard.
};

/// Fails the run unless a Bool scalar on the host is true.
struct AssertionStep {
  int condition = 0;
  int node = 0;
  ir::ExtentText message;
};

using Step = std::variant<HostStep, UploadStep, DownloadStep, PassStep, AssertionStep, LoopStep, LoopEndStep>;

struct Output {
  bool isOnHost = true;
  int tensor = 0;  ///< A host or a device tensor.
  DataType type = DataType::Float32;
  ir::Extents shape;
  ir::Extent minElement;
  ir::Extent maxElement;
  int valueId = 0;  ///< How later segments refer to it.
};

/// One segment of a run. Most runs have only one.
struct CompiledPlan {
  /// The plan serves the runs that satisfy its guards. plan/variables.h lists its variables.
  ir::ShapeProgram shapeProgram;
  std::vector<Program> programs;
  std::vector<Kernel> kernels;
  std::vector<HostTensor> hostTensors;
  std::vector<DeviceTensor> deviceTensors;
  std::vector<Step> steps;
  std::vector<Loop> loops;

  bool usesAtlas = false;             ///< Programs take the offset of each tensor in its texture as a uniform.
  int screenTileSide = 1;             ///< See target::TextureRules.
  int64_t maxOperationsPerFlush = 1;  ///< Keeps a batch of passes shorter than the GPU's watchdog.

  /// In the last segment, the requested outputs. Otherwise the first is the value that selects the next segment, such
  /// as a computed shape or a branch's condition, and the others are carried into later ones.
  std::vector<Output> outputs;
  bool isLastSegment = true;
  Hash queryFingerprint = 0;  ///< Lets the compiler recognize the first output when it lowers the model again.

  std::vector<std::string> nodeNames;  ///< The ONNX nodes that steps refer to.
  std::vector<int> hostNodes;          ///< Those that the device cannot compute.
  bool programsNameNodes = false;      ///< Each source has a header comment, so passes share no program.

  int64_t countPasses() const {
    return std::ranges::count_if(steps, [](const Step& step) { return std::holds_alternative<PassStep>(step); });
  }
  void appendHostNodeNames(std::vector<std::string>& names) const {
    for (const int node : hostNodes) {
      if (names.empty() || names.back() != nodeNames[node]) names.push_back(nodeNames[node]);
    }
  }
};

}  // namespace texelrt::plan
