// Runs one model on several devices and finds the first node at which their results diverge.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "texelrt/difference.h"
#include "texelrt/export.h"
#include "texelrt/session.h"

namespace texelrt {
#pragma GCC visibility push(default)

/// One configuration to compare: a device and its session options.
struct Side {
  Device device;
  SessionOptions options{};
  std::string label{};  ///< By default the backend's name.
  /// An export of the model, edited or not, which runs in its place.
  std::optional<Model> exported{};
};

struct CompareOptions {
  /// Applies to the model's outputs; for an intermediate tensor, atol is multiplied by 10 times the tensor's RMS. If no
  /// bound is set and a side uses fp16, the bound is a relative L2 error of 1e-2.
  Tolerance tolerance{};
  bool outputsOnly = false;  ///< Compare the model's outputs only, and skip the search for a node.
  std::function<void(const std::string&)> onProgress{};
};

/// A tensor on one side against the same tensor on the reference side.
struct TensorComparison {
  std::string name;
  std::string node;  ///< The producer. Empty for an input or an initializer that is also an output.
  std::string opType;
  int64_t depth = 0;  ///< The producer's index in topological order.
  size_t side = 0;
  DataType type = DataType::Float32;
  Shape shape;
  double rms = 0;  ///< Root mean square of the reference's finite elements.

  Difference difference;
  double maxRelative = 0;  ///< Error divided by the larger of the two magnitudes.
  uint64_t maxUlp = 0;     ///< Among elements that are NaN on neither side.

  /// The element that is furthest outside the tolerance, or else has the largest error. Absent if all are equal.
  struct Element {
    Shape index;
    double value = 0;
    double reference = 0;
  };
  std::optional<Element> worst;

  struct NonFiniteCounts {
    int64_t nanCount = 0;
    int64_t infinityCount = 0;
  };
  NonFiniteCounts nonFinite;
  NonFiniteCounts referenceNonFinite;
};

enum class Cause {
  Rounding,  ///< On identical inputs the node differs, but within the default tolerance.
  Drift,     ///< Each side is correct for its own inputs; the node amplifies a small difference between those.
  Fault,     ///< On identical inputs the node differs by more than rounding explains.
  Fusion,    ///< The node is correct alone, and incorrect when fused with its producers.
  Context,   ///< The node is correct when extracted from the model, and incorrect inside it.
  Unstable,  ///< One side's results vary from run to run.
};
std::string_view toString(Cause cause);  ///< Its name in lower case.

/// The shaders that one side runs for some nodes. The cpu backend has none.
struct SideShaders {
  size_t side = 0;
  std::vector<PassReport> passes;
  std::string variant{};  ///< For an edited export: "as exported" or "edited".
};

/// A mismatching node, and the diagnosis from running it in isolation.
struct Finding {
  Cause cause = Cause::Rounding;
  TensorComparison tensor;          ///< The mismatch as first observed, with the node's name.
  std::vector<std::string> nodes;   ///< The nodes fused with the mismatching node, then that node.
  std::vector<std::string> blamed;  ///< The labels of the sides that disagree with the majority.
  std::string explanation;          ///< One sentence.

  // A reproducer that consists of `nodes` only.
  Model model;
  Inputs inputs;
  Tensor expected;  ///< The majority's result.
  std::vector<SideShaders> shaders{};
  /// The edited file of an export, if that is the cause. `nodes` are then those of its pass, and `model` is the export.
  std::string shaderPath{};
};

/// A tensor's errors on a coarse grid: rows follow its first axis longer than 1, columns the axes after that.
struct HeatMap {
  TensorComparison tensor;
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<float> cells;  ///< The maximum absolute error of each cell, row-major.
};

struct Comparison {
  bool match = true;    ///< Decided by the model's outputs.
  std::string summary;  ///< One line.

  std::vector<std::string> sourcePaths;  ///< The model's files, which extractCase() must not replace.
  std::vector<std::string> labels;
  std::vector<DeviceInfo> devices;
  std::vector<ExportOptions>
      exportOptions;     ///< For each side: those that reproduce its shaders. They keep its device open.
  size_t reference = 0;  ///< The first cpu side, or else the first side.

  std::vector<TensorComparison> outputs;
  /// Every node's outputs in topological order, from runs that materialize all of them and so fuse no nodes.
  std::vector<TensorComparison> intermediates;
  /// The first mismatching node and, if its cause is rounding or drift, the first one with another cause.
  std::vector<Finding> findings;
  std::string searchError;  ///< The error that ended the search early, or empty.

  /// For the last finding; without one, for the tensor with the largest error relative to its RMS.
  std::optional<HeatMap> heatMap;
  std::vector<SideShaders> shaders;
};

/// `inputs` must be host tensors, and `sides` must have two or more entries.
Comparison compare(const Model& model, const Inputs& inputs, std::vector<Side> sides,
                   const CompareOptions& options = {});

/// Writes the last finding as a case in ONNX's test layout, with an export for each side. `directory` must be new,
/// empty or an earlier extract, whose unedited files are replaced. Throws if no finding is about a node.
void extractCase(const Comparison& comparison, const std::string& directory);

/// Throws if extractCase() would refuse `directory` for any comparison of `model`. Writes nothing.
void checkExtractDirectory(const Model& model, const std::string& directory);

/// A self-contained HTML page without scripts.
std::string formatHtmlReport(const Comparison& comparison, const std::string& title);

#pragma GCC visibility pop
}  // namespace texelrt
