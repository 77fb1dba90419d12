#pragma once

#include <memory>
#include <string>
#include <vector>

#include "texelrt/bindings.h"
#include "texelrt/device.h"
#include "texelrt/host_value.h"
#include "texelrt/model.h"
#include "texelrt/preparation.h"
#include "texelrt/tuning.h"

namespace texelrt {
namespace session {
struct SessionState;
}
#pragma GCC visibility push(default)

/// The texel layout around MatMul.
enum class Packing { Auto, Block2x2, Row1x4 };

/// The sizes that an axis takes, inclusive.
struct SizeRange {
  SizeRange(int64_t size) : min(size), max(size) {}  // NOLINT: implicit, so that {1, 3, {64, 1080}} is a shape
  SizeRange(int64_t min, int64_t max) : min(min), max(max) {}
  bool contains(int64_t size) const { return min <= size && size <= max; }

  int64_t min;
  int64_t max;
};
/// By input name, a range for each axis.
using ShapeRanges = std::map<std::string, std::vector<SizeRange>>;

struct SessionOptions {
  Packing packing = Packing::Auto;
  bool fp16 = false;          ///< Store floats in half precision; sums stay float32.
  bool fuse = true;           ///< Off gives every primitive a pass of its own, to tell a fusion fault from a kernel's.
  bool poisonMemory = false;  ///< Fill working memory with NaN before each run, to expose reads of unwritten texels.
  /// Overrides of the schedule rules for experiments, such as "uniformWeights=0,targets=4".
  std::string tuning{};
  /// Allows what changes more than rounding: Winograd convolution, and reordering of the model's sums.
  bool fastMath = false;
  /// Schedules for the GPU of this profile instead of the device's own: one of getProfileNames().
  std::string like{};
  /// The sizes that inputs will have. Shaders are specialized for a fixed size, and scheduled for the middle of a
  /// range. Other sizes still run.
  ShapeRanges shapes{};
};

std::vector<std::string> getProfileNames();

/// One shader pass.
struct PassReport {
  std::vector<std::string> nodes;  ///< The ONNX nodes that it computes.
  std::string kind;                ///< "map", "reduce", "matmul", "conv", "rows", "transpose" or "repack".
  std::string schedule;            ///< Its output shape, tile and weight source, in words.
  std::string source;              ///< GLSL or WGSL.
  bool arithmetic = false;         ///< Does more than repack.
  int64_t operations = 0;          ///< Floating-point operations; a multiply-add is two.
  int64_t bytes = 0;               ///< Of the tensors that it reads and writes.
  double milliseconds = 0;         ///< Device time.

  // Of the loops of a MatMul or Conv, by its schedule and with padding. Their ratio is its register reuse.
  int64_t multiplyAdds = 0;
  int64_t texelLoads = 0;  ///< Of four elements each, from a texture, a uniform block or a buffer.
  bool isDense = false;    ///< It is no depthwise or grouped convolution.
};

/// What a run did.
struct RunReport {
  std::vector<Tensor> outputs;  ///< A sequence or optional takes two entries: its elements, and their shapes.
  std::vector<PassReport> passes;
  std::vector<std::string> hostNodes;  ///< Nodes computed on the host in each run.
  int64_t weightBytes = 0;             ///< On the device.
  int64_t activationBytes = 0;         ///< On the device, as allocated.
  int64_t liveActivationBytes = 0;     ///< The largest set of tensors alive at once: the floor for the figure above.
  bool tuned = false;                  ///< The schedules came from a record of Session::tune.
};

/// What a run would do.
struct PlanSummary {
  int64_t passCount = 0;  ///< The passes of a loop's body count once.
  std::vector<std::string> hostNodes{};
  int64_t weightBytes = 0;
  int64_t activationBytes = 0;
  /// A shape or a branch depends on a value that only a run computes, which was assumed to be 1 or false.
  bool isEstimate = false;
  std::string incompleteReason{};  ///< If not empty, planning stopped with this error after that assumption.
};

struct RunOptions {
  /// Polled often on the calling thread. Once it returns true, the run throws an Error of kind Cancelled. A pass that
  /// has started, and the driver's compilation of one shader, are completed first.
  std::function<bool()> shouldCancel{};
};

/// A model ready to run on a device. The first run plans and compiles, also for other sizes of dynamic dimensions.
/// Any thread may call it; calls take turns.
class Session {
 public:
  /// Throws if the model has nodes that cannot run, naming all of them.
  Session(Model model, Device device, const SessionOptions& options = {});
  explicit Session(const std::string& path, Backend backend = Backend::Gl)
      : Session(Model::load(path), Device(backend)) {}
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  const Model& model() const;
  const Device& device() const;

  std::vector<Tensor> run(const Inputs& inputs);  ///< Every output, in the model's order.
  Outputs run(const Inputs& inputs, const OutputRequest& request, const RunOptions& options = {});
  /// The outputs called `names`, by default all. Unlike `run`, it also returns sequences and optionals.
  std::vector<HostValue> runValues(const Inputs& inputs, const std::vector<std::string>& names = {},
                                   const RunOptions& options = {});

  /// Compiles and allocates before the first run, by running on random inputs: of the smallest and the largest sizes in
  /// `shapes`, or else in SessionOptions::shapes.
  void prepare(const ShapeRanges& shapes = {}, const PrepareOptions& options = {});
  /// The same with example inputs: for textures, whose contents an output overwrites, for DeviceTensors, and for inputs
  /// whose values determine shapes. An empty `request` stands for every output on the host.
  void prepare(const Inputs& inputs, const OutputRequest& request, const PrepareOptions& options = {});
  /// As `prepare`, on a background thread. Any later call of this session completes the preparation first.
  Preparation prepareAsync(const ShapeRanges& shapes = {});
  Preparation prepareAsync(const Inputs& inputs, const OutputRequest& request);

  /// Plans a run, but compiles no shader and allocates nothing on the device.
  PlanSummary inspect(const Inputs& inputs);

  /// Runs once, timing each pass.
  RunReport profile(const Inputs& inputs);

  /// Times candidate schedules with `inputs`, and records the fastest in the device's cache directory. This session
  /// and later ones use them for inputs of the same shapes. Throws if the device has no writable cache directory.
  TuneResult tune(const Inputs& inputs, const TuneOptions& options = {});

 private:
  Model model_;
  std::unique_ptr<session::SessionState> state_;
};

/// A node that cannot run, and why.
struct UnsupportedNode {
  std::string node;
  std::string reason;
};
std::vector<UnsupportedNode> findUnsupportedNodes(const Model& model);

#pragma GCC visibility pop
}  // namespace texelrt
