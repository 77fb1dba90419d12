#include "model/graph_reader.h"

#include <onnx/onnx_pb.h>

#include <set>
#include <tuple>
#include <unordered_map>

#include "base/error_context.h"
#include "base/fail.h"
#include "model/link.h"
#include "model/newer_fields.h"
#include "model/tensor_reader.h"

namespace texelrt::model {
namespace {

using Attributes = decltype(Node::attributes);
using Opsets = std::map<std::string, int64_t>;
using GraphPointer = std::shared_ptr<const Graph>;

std::string canonicalizeDomain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

/// `opsets`, overridden by the opset imports of a model or function.
template <class Proto>
Opsets mergeImports(Opsets opsets, const Proto& proto) {
  for (const auto& opset : proto.opset_import()) opsets[canonicalizeDomain(opset.domain())] = opset.version();
  return opsets;
}

/// The name bindings of the model's graph, or of one inlined function call.
struct Scope {
  Opsets opsets;
  std::string nodePrefix;
  std::string localSuffix;                      ///< Makes the local value names of each call unique.
  std::map<std::string, std::string> bindings;  ///< From the function's inputs and outputs to the caller's names.
  Attributes arguments;

  std::string resolve(const std::string& name) const {
    if (name.empty()) return name;
    const auto bound = bindings.find(name);
    return bound != bindings.end() ? bound->second : name + localSuffix;
  }
};

/// The type inside an optional, and then inside a sequence.
const onnx::TypeProto& getElementType(const onnx::TypeProto& type) {
  const onnx::TypeProto& value = type.has_optional_type() ? type.optional_type().elem_type() : type;
  return value.has_sequence_type() ? value.sequence_type().elem_type() : value;
}

ValueInfo readValueInfo(const onnx::ValueInfoProto& proto, const Scope& scope) {
  if (proto.name().empty()) failInvalid("a graph input or output has no name");
  const onnx::TypeProto::Tensor& tensor = getElementType(proto.type()).tensor_type();
  ValueInfo info{scope.resolve(proto.name()), findDataType(tensor.elem_type())};
  info.isOptional = proto.type().has_optional_type();
  info.isSequence = proto.type().has_sequence_type() || proto.type().optional_type().elem_type().has_sequence_type();
  if (!tensor.has_shape()) return info;
  std::vector<Dimension>& shape = info.shape.emplace();
  for (const auto& dim : tensor.shape().dim()) {
    const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;  // Some exporters write -1 for a dynamic dimension.
    shape.push_back({fixed ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
  }
  return info;
}

void requireTensorType(const onnx::ValueInfoProto& input) {
  withErrorContext("input '" + input.name() + "'", [&] {
    const onnx::TypeProto& type = getElementType(input.type());
    if (type.value_case() != onnx::TypeProto::VALUE_NOT_SET && !type.has_tensor_type())
      failUnsupported("maps, sparse tensors and sequences of anything but tensors are not supported");
    dataTypeFromOnnx(type.tensor_type().elem_type());
  });
}

ModelMetadata readMetadata(const onnx::ModelProto& model) {
  ModelMetadata metadata{model.producer_name(),      model.domain(),       model.doc_string(), model.graph().name(),
                         model.graph().doc_string(), model.model_version()};
  for (const auto& property : model.metadata_props()) metadata.properties[property.key()] = property.value();
  return metadata;
}

class GraphReader {
 public:
  GraphReader(onnx::ModelProto& model, const std::optional<std::string>& path, const ExternalData& externalData)
      : tensors_(path, externalData),
        metadata_(readMetadata(model)),
        hasOverridableInitializers_(model.ir_version() > 3) {
    for (onnx::FunctionProto& function : *model.mutable_functions()) {
      const FunctionKey key{canonicalizeDomain(function.domain()), function.name(), getOverload(function)};
      if (!functions_.emplace(key, Function{&function, getDefaultAttributes(function)}).second) {
        failInvalid("function '{}' is defined twice", function.name());
      }
    }
  }

  GraphPointer readGraph(onnx::GraphProto& proto, const Scope& scope, int depth) {
    const int64_t nodesBefore = nodeCount_;
    const int outerMaxDepth = std::exchange(maxDepth_, 0);
    checkDepth(depth);
    auto graph = std::make_shared<Graph>();
    for (auto& tensor : *proto.mutable_initializer()) addInitializer(*graph, scope.resolve(tensor.name()), tensor);
    for (auto& sparse : *proto.mutable_sparse_initializer()) {
      addInitializer(*graph, scope.resolve(sparse.values().name()), sparse);
    }
    for (const onnx::ValueInfoProto& input : proto.input()) {
      ValueInfo info = readValueInfo(input, scope);
      const auto initializer = graph->initializers.find(info.name);
      const bool optional = initializer != graph->initializers.end();
      if (optional && !hasOverridableInitializers_) continue;
      if (optional) info.type = initializer->second.type();
      if (!optional && depth == 0) requireTensorType(input);
      (optional ? graph->optionalInputs : graph->inputs).push_back(std::move(info));
    }
    for (const onnx::ValueInfoProto& output : proto.output()) graph->outputs.push_back(readValueInfo(output, scope));
    for (onnx::NodeProto& node : *proto.mutable_node()) readNode(node, scope, depth, *graph);

    std::vector<FreeName> freeNames = linkGraph(*graph);
    if (depth == 0 && !freeNames.empty()) {
      failInvalid("{} reads '{}', which nothing defines", freeNames[0].consumer, freeNames[0].name);
    }
    if (depth == 0) graph->sourcePaths = tensors_.getSourcePaths();
    if (depth == 0) graph->metadata = std::move(metadata_);
    subgraphs_[graph.get()] = {std::move(freeNames), nodeCount_ - nodesBefore + 1, maxDepth_ - depth + 1};
    maxDepth_ = std::max(maxDepth_, outerMaxDepth);
    return graph;
  }

 private:
  using FunctionKey = std::tuple<std::string, std::string, std::string>;  ///< Domain, name and overload.
  struct Function {
    onnx::FunctionProto* proto;
    std::vector<onnx::AttributeProto> defaults;
  };
  struct Subgraph {
    std::vector<FreeName> freeNames;
    int64_t nodeCount;
    int nestingDepth;
  };

  void checkDepth(int depth) {
    if (depth > kMaxNesting) failUnsupported("subgraphs and function calls nest past the limit of {}", kMaxNesting);
    maxDepth_ = std::max(maxDepth_, depth);
  }

  void addToNodeCount(int64_t count) {
    nodeCount_ += count;
    if (nodeCount_ > kMaxNodes) failUnsupported("the model is past the limit of {} nodes", kMaxNodes);
  }

  std::string makeUniqueNodeName(const std::string& baseName) {
    std::string name = baseName;
    while (!nodeNameCounts_.emplace(name, 1).second) name = fmt::format("{}_{}", baseName, ++nodeNameCounts_[baseName]);
    return name;
  }

  template <class Proto>
  void addInitializer(Graph& graph, const std::string& name, Proto& proto) {
    if (name.empty()) failInvalid("an initializer has no name");
    Tensor tensor = withErrorContext("initializer '" + name + "'", [&] { return tensors_.read(proto); });
    if (!graph.initializers.emplace(name, std::move(tensor)).second) {
      failInvalid("initializer '{}' is defined twice", name);
    }
  }

  template <class Proto>
  Attribute readTensorAttribute(Proto& proto, const std::string& subject) {
    try {
      return tensors_.read(proto);
    } catch (const Error& error) {
      // Deferred, so that one error lists every unsupported node.
      if (error.kind() == ErrorKind::Unsupported) return UnsupportedAttribute{error.what()};
      throw Error(error.kind(), subject + ": " + error.what());
    }
  }

  Attribute readAttribute(onnx::AttributeProto& proto, const Node& node, const Scope& scope, int depth) {
    const auto subject = [&] { return fmt::format("attribute '{}' of node '{}'", proto.name(), node.name); };
    using Proto = onnx::AttributeProto;
    switch (proto.type()) {
      case Proto::INT: return proto.i();
      case Proto::FLOAT: return proto.f();
      case Proto::STRING: return proto.s();
      case Proto::INTS: return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
      case Proto::FLOATS: return std::vector<float>(proto.floats().begin(), proto.floats().end());
      case Proto::STRINGS: return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
      case Proto::TENSOR: return readTensorAttribute(*proto.mutable_t(), subject());
      case Proto::SPARSE_TENSOR: return readTensorAttribute(*proto.mutable_sparse_tensor(), subject());
      case Proto::GRAPH: return readGraph(*proto.mutable_g(), scope, depth + 1);
      case Proto::UNDEFINED: failInvalid("{} has no type", subject());
      default:
        return UnsupportedAttribute{"attribute type " + Proto::AttributeType_Name(proto.type()) + " is not supported"};
    }
  }

  void readAttributes(onnx::NodeProto& proto, const Scope& scope, int depth, Node& node) {
    for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
      if (node.attributes.contains(attribute.name())) {
        failInvalid("node '{}' has attribute '{}' twice", node.name, attribute.name());
      }
      if (attribute.ref_attr_name().empty()) {
        node.attributes.emplace(attribute.name(), readAttribute(attribute, node, scope, depth));
      } else if (const auto argument = scope.arguments.find(attribute.ref_attr_name());
                 argument != scope.arguments.end()) {
        node.attributes.emplace(attribute.name(), argument->second);
        if (const auto* graph = std::get_if<GraphPointer>(&argument->second)) {
          addToNodeCount(subgraphs_.at(graph->get()).nodeCount);
          checkDepth(depth + subgraphs_.at(graph->get()).nestingDepth);
        }
      }
    }
  }

  std::vector<std::string> findCaptures(const Node& node) const {
    std::set<std::string> names;
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* graph = std::get_if<GraphPointer>(&attribute)) {
        for (const FreeName& free : subgraphs_.at(graph->get()).freeNames) names.insert(free.name);
      }
    }
    return {names.begin(), names.end()};
  }

  void readNode(onnx::NodeProto& proto, const Scope& scope, int depth, Graph& graph) {
    const std::string name = proto.name().empty() ? fmt::format("{}_{}", proto.op_type(), nodeCount_) : proto.name();
    addToNodeCount(1);
    Node node{makeUniqueNodeName(scope.nodePrefix + name), proto.op_type(), canonicalizeDomain(proto.domain())};
    for (const std::string& input : proto.input()) node.inputs.push_back(scope.resolve(input));
    for (const std::string& output : proto.output()) node.outputs.push_back(scope.resolve(output));
    readAttributes(proto, scope, depth, node);
    if (const auto found = functions_.find({node.domain, node.opType, getOverload(proto)}); found != functions_.end()) {
      inlineCall(node, found->second, scope, depth + 1, graph);
      return;
    }
    if (const auto opset = scope.opsets.find(node.domain); opset != scope.opsets.end()) {
      node.opset = opset->second;
    } else if (node.domain.empty()) {
      failInvalid("node '{}' needs an opset, and the model imports none; the file may be truncated", node.name);
    } else {
      node.opset = 1;  // ONNX Runtime accepts its own domain without an import.
    }
    node.captures = findCaptures(node);
    graph.nodes.push_back(std::move(node));
  }

  void inlineCall(const Node& call, Function& function, const Scope& caller, int depth, Graph& graph) {
    checkDepth(depth);
    onnx::FunctionProto& proto = *function.proto;
    if (call.inputs.size() > proto.input_size() || call.outputs.size() > proto.output_size()) {
      failInvalid("node '{}' has more inputs or outputs than function '{}'", call.name, proto.name());
    }
    Scope scope{
        mergeImports(caller.opsets, proto), call.name + "/", fmt::format("#{}", nodeCount_), {}, call.attributes};
    for (int index = 0; index < proto.input_size(); ++index) {
      scope.bindings[proto.input(index)] = index < call.inputs.size() ? call.inputs[index] : "";
    }
    for (int index = 0; index < call.outputs.size(); ++index) {
      const std::string& output = call.outputs[index];
      if (output.empty() || scope.bindings.emplace(proto.output(index), output).second) continue;
      // The function returns one of its inputs, or one value twice.
      const int64_t opset = scope.opsets.contains("") ? scope.opsets.at("") : 16;
      graph.nodes.push_back({makeUniqueNodeName(scope.nodePrefix + "Identity"),
                             "Identity",
                             "",
                             opset,
                             {scope.resolve(proto.output(index))},
                             {output}});
    }
    for (onnx::AttributeProto& defaultAttribute : function.defaults) {
      if (scope.arguments.contains(defaultAttribute.name())) continue;
      scope.arguments.emplace(defaultAttribute.name(), readAttribute(defaultAttribute, call, scope, depth));
    }
    for (onnx::NodeProto& node : *proto.mutable_node()) readNode(node, scope, depth, graph);
  }

  TensorReader tensors_;
  ModelMetadata metadata_;
  bool hasOverridableInitializers_;  ///< Up to IR version 3, every initializer had to be listed as an input.
  std::map<FunctionKey, Function> functions_;
  std::unordered_map<const Graph*, Subgraph> subgraphs_;
  std::unordered_map<std::string, int> nodeNameCounts_;  ///< The last suffix used for each base name.
  int64_t nodeCount_ = 0;
  int maxDepth_ = 0;
};

}  // namespace

std::shared_ptr<const Graph> readGraph(onnx::ModelProto& proto, const std::optional<std::string>& path,
                                       const ExternalData& externalData) {
  return GraphReader(proto, path, externalData).readGraph(*proto.mutable_graph(), Scope{mergeImports({}, proto)}, 0);
}

}  // namespace texelrt::model
