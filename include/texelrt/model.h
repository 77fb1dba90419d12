#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "texelrt/tensor.h"

namespace texelrt {
namespace model {
struct Graph;
}
#pragma GCC visibility push(default)

/// One axis of a declared shape. A dynamic dimension has no size, and may have a name.
struct Dimension {
  std::optional<int64_t> size;
  std::string name;
};

/// What a model declares about an input or output.
struct ValueInfo {
  std::string name;
  std::optional<DataType> type;                 ///< Always present for a model's inputs.
  std::optional<std::vector<Dimension>> shape;  ///< Absent if the rank is unknown.
  bool isSequence = false;                      ///< If so, `type` and `shape` describe each of its tensors.
  bool isOptional = false;                      ///< Of ONNX's optional type: the value may be absent.
};

/// The descriptive fields of a model's file.
struct ModelMetadata {
  std::string producerName;
  std::string domain;
  std::string description;
  std::string graphName;
  std::string graphDescription;
  int64_t version = 0;
  std::map<std::string, std::string> properties;
};

/// The contents of a model's external data files, by the `location` that the model gives each.
using ExternalData = std::map<std::string, std::span<const std::byte>>;

/// A loaded, immutable ONNX model. Copies share the graph, and may be used from any thread.
class Model {
 public:
  static Model load(const std::string& path);
  /// Copies what it needs of both arguments. Throws if the model refers to a file that `externalData` lacks.
  static Model fromBytes(std::span<const std::byte> bytes, const ExternalData& externalData = {});

  const std::vector<ValueInfo>& inputs() const;          ///< The required inputs.
  const std::vector<ValueInfo>& optionalInputs() const;  ///< The inputs that have an initializer as default.
  const std::vector<ValueInfo>& outputs() const;
  const ModelMetadata& metadata() const;

  /// The absolute paths of the model's file and its external data files. Empty for a model loaded from bytes.
  const std::vector<std::string>& sourcePaths() const;

  explicit Model(std::shared_ptr<const model::Graph> graph) : graph_(std::move(graph)) {}
  const model::Graph& graph() const { return *graph_; }  ///< For internal use.

 private:
  std::shared_ptr<const model::Graph> graph_;
};

#pragma GCC visibility pop
}  // namespace texelrt
