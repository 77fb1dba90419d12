// An ONNX model as plain structs. The loader inlines functions, sorts nodes and checks that every name resolves.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "texelrt/model.h"

namespace texelrt::manifest {
struct Export;
}

namespace texelrt::model {

struct Graph;

/// An attribute of an unsupported type, such as a string tensor. An operator that reads it throws.
struct UnsupportedAttribute {
  std::string description;
};

using Attribute = std::variant<int64_t, float, std::string, Tensor, std::shared_ptr<const Graph>, std::vector<int64_t>,
                               std::vector<float>, std::vector<std::string>, UnsupportedAttribute>;

struct Node {
  std::string name;  ///< Unique and never empty: the loader derives a missing name from the operator and node index.
  std::string opType;
  std::string domain;                 ///< Empty for the default domain.
  int64_t opset = 0;                  ///< The version of `domain` that applies to this node.
  std::vector<std::string> inputs;    ///< An empty name is an omitted input.
  std::vector<std::string> outputs;   ///< An empty name is an omitted output.
  std::vector<std::string> captures;  ///< Names from enclosing scopes that the node's subgraphs read.
  std::map<std::string, Attribute, std::less<>> attributes;
};

struct Graph {
  std::vector<ValueInfo> inputs;          ///< Without an initializer.
  std::vector<ValueInfo> optionalInputs;  ///< With an initializer as default.
  std::vector<ValueInfo> outputs;
  std::map<std::string, Tensor, std::less<>> initializers;
  std::vector<Node> nodes;               ///< In topological order.
  std::vector<std::string> sourcePaths;  ///< See Model::sourcePaths(). Empty for a subgraph.
  ModelMetadata metadata{};
  std::shared_ptr<const manifest::Export> exported{};  ///< For an export, its plans take the place of `nodes`.
};

/// The element type for a value of ONNX's TensorProto.DataType. Throws, naming the type, if it is unsupported.
DataType dataTypeFromOnnx(int64_t code);

}  // namespace texelrt::model
