// Small models made in memory.
//
//   ModelBuilder b;
//   b.output(b.node("Relu", {b.node("MatMul", {b.input("x", {2, 3}), b.constant(randomTensor({3, 4}))})}));
//   Session session(b.build(), Device(Backend::Cpu));
#pragma once

#include <random>

#include "model/link.h"

namespace texelrt::test {

/// Float32, uniform in [low, high).
inline Tensor randomTensor(const Shape& shape, uint32_t seed = 1, float low = -1, float high = 1) {
  Tensor tensor(DataType::Float32, shape);
  std::minstd_rand engine(seed);
  std::uniform_real_distribution<float> distribution(low, high);
  for (float& value : tensor.mutableData<float>()) value = distribution(engine);
  return tensor;
}

using Ints = std::vector<int64_t>;
using Floats = std::vector<float>;
using Attributes = decltype(model::Node::attributes);

/// Each call returns the name of the value that it defines.
class ModelBuilder {
 public:
  /// A subgraph's builder needs a `prefix`, so that the names it generates differ from its parent's.
  explicit ModelBuilder(int64_t opset = 21, std::string prefix = "") : opset_(opset), prefix_(std::move(prefix)) {}

  /// A negative extent is a dynamic dimension.
  std::string input(const std::string& name, const Shape& shape, DataType type = DataType::Float32) {
    std::vector<Dimension> dimensions;
    for (const int64_t extent : shape) dimensions.push_back({extent < 0 ? std::nullopt : std::optional(extent)});
    graph_.inputs.push_back({name, type, dimensions});
    return name;
  }

  std::string constant(const Tensor& tensor) {
    std::string name = prefix_ + "constant_" + std::to_string(graph_.initializers.size());
    graph_.initializers.emplace(name, tensor);
    return name;
  }
  std::string ints(const Ints& values) { return constant(Tensor({std::ssize(values)}, values)); }
  template <class T>
  std::string scalar(T value) {
    return constant(Tensor(Shape{}, std::vector<T>{value}));
  }

  /// The node is named as its first output is, such as "Relu_0".
  std::vector<std::string> nodeWithOutputs(int count, const std::string& opType, const std::vector<std::string>& inputs,
                                           const Attributes& attributes = {}) {
    const std::string name = prefix_ + opType + "_" + std::to_string(graph_.nodes.size());
    model::Node node{name, opType, "", opset_, inputs, {name}, {}, attributes};
    for (int index = 1; index < count; ++index) node.outputs.push_back(name + ":" + std::to_string(index));
    for (const auto& [key, attribute] : attributes) {
      if (const auto* subgraph = std::get_if<std::shared_ptr<const model::Graph>>(&attribute)) {
        model::Graph copy = **subgraph;
        for (const model::FreeName& free : model::linkGraph(copy)) node.captures.push_back(free.name);
      }
    }
    return graph_.nodes.emplace_back(std::move(node)).outputs;
  }
  std::string node(const std::string& opType, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {}) {
    return nodeWithOutputs(1, opType, inputs, attributes)[0];
  }

  std::string output(const std::string& name) { return graph_.outputs.emplace_back(ValueInfo{name}).name; }

  std::shared_ptr<const model::Graph> graph() const { return std::make_shared<model::Graph>(graph_); }
  Model build() const { return Model(graph()); }

 private:
  int64_t opset_;
  std::string prefix_;
  model::Graph graph_;
};

}  // namespace texelrt::test
