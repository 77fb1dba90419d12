// Mutates a model structurally. Most byte-level mutations only corrupt the protobuf and never reach a lowering.
#include <cmath>
#include <cstring>
#include <random>

#include "base/data_type.h"
#include "model/writer.h"
#include "texelrt/error.h"
#include "texelrt/io.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t maxSize);

namespace texelrt {
namespace {

constexpr int64_t kIntegers[] = {0,
                                 0,
                                 1,
                                 1,
                                 2,
                                 3,
                                 4,
                                 5,
                                 7,
                                 100,
                                 -1,
                                 -1,
                                 -2,
                                 -3,
                                 -5,
                                 -100,
                                 1 << 16,
                                 1 << 30,
                                 INT32_MAX,
                                 INT32_MIN,
                                 int64_t{1} << 32,
                                 int64_t{1} << 62,
                                 INT64_MAX,
                                 INT64_MIN};
constexpr float kFloats[] = {0, 1, -1, 0.5F, 2.5F, 1e-30F, 1e10F, -1e30F, INFINITY, NAN};

class Mutator {
 public:
  explicit Mutator(unsigned seed) : engine_(seed) {}

  size_t drawBelow(size_t count) { return engine_() % count; }

  void mutate(model::Graph& graph) {
    const size_t kind = drawBelow(4);
    if (kind == 0 && !graph.inputs.empty()) {
      mutate(pick(graph.inputs));
    } else if (kind == 1 && !graph.initializers.empty()) {
      mutate(pick(graph.initializers).second);
    } else if (!graph.nodes.empty()) {
      mutate(pick(graph.nodes));
    }
  }

 private:
  template <class Range>
  auto pick(Range& range) -> decltype(*std::begin(range)) {
    return *std::next(std::begin(range), static_cast<ptrdiff_t>(drawBelow(std::size(range))));
  }

  void mutate(int64_t& value) { value = pick(kIntegers); }
  void mutate(float& value) { value = pick(kFloats); }
  void mutate(Dimension& axis) { axis.size = drawBelow(6); }
  void mutate(std::string& /*text*/) {}  // Byte-level mutations cover strings.
  void mutate(model::UnsupportedAttribute& /*attribute*/) {}

  template <class Item>
  void mutate(std::vector<Item>& items) {
    if (drawBelow(4) == 0) items.resize(drawBelow(items.size() + 3));
    if (!items.empty()) mutate(pick(items));
  }

  void mutate(std::shared_ptr<const model::Graph>& subgraph) {
    auto copy = std::make_shared<model::Graph>(*subgraph);
    mutate(*copy);
    subgraph = copy;
  }

  void mutate(ValueInfo& input) {
    if (drawBelow(6) == 0) input.type = pick(kDataTypes);
    if (input.shape) mutate(*input.shape);
  }

  void mutate(Tensor& tensor) {
    Shape shape = tensor.shape();
    if (drawBelow(3) == 0) {
      shape.resize(drawBelow(shape.size() + 2), 1);
      if (!shape.empty()) pick(shape) = static_cast<int64_t>(drawBelow(6));
    }
    if (elementCount(shape) > 1024) return;
    if (drawBelow(8) == 0) tensor = tensor.cast(pick(kDataTypes));
    tensor = shape == tensor.shape() ? tensor.clone() : randomTensor(tensor.type(), shape, engine_());
    if (tensor.size() == 0) return;
    const Tensor value = (isFloat(tensor.type()) ? Tensor(Shape{}, std::vector{pick(kFloats)})
                                                 : Tensor(Shape{}, std::vector{pick(kIntegers)}))
                             .cast(tensor.type());
    std::ranges::copy(value.bytes(), &tensor.mutableBytes()[drawBelow(tensor.size()) * byteSize(tensor.type())]);
  }

  void mutate(model::Node& node) {
    const size_t kind = drawBelow(12);
    if (kind == 0) {
      node.opset = static_cast<int64_t>(7 + drawBelow(23));
    } else if (kind == 1 && !node.inputs.empty()) {
      node.inputs.push_back(drawBelow(2) == 0 ? "" : pick(node.inputs));
      std::swap(node.inputs.back(), pick(node.inputs));
      node.inputs.resize(node.inputs.size() - std::min(node.inputs.size(), drawBelow(3)));
    } else if (kind == 2 && !node.attributes.empty()) {
      node.attributes.erase(std::string(pick(node.attributes).first));
    } else if (!node.attributes.empty()) {
      std::visit([&](auto& value) { mutate(value); }, pick(node.attributes).second);
    }
  }

  std::minstd_rand engine_;
};

}  // namespace
}  // namespace texelrt

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t maxSize, unsigned seed) {
  using namespace texelrt;
  Mutator mutator(seed);
  if (mutator.drawBelow(8) == 0) return LLVMFuzzerMutate(data, size, maxSize);
  std::string bytes;
  try {
    model::Graph graph = Model::fromBytes(std::as_bytes(std::span(data, size))).graph();
    mutator.mutate(graph);
    bytes = model::serializeModel(graph);
  } catch (const Error&) {
    return LLVMFuzzerMutate(data, size, maxSize);
  }
  if (bytes.size() > maxSize) return size;
  std::memcpy(data, bytes.data(), bytes.size());
  return bytes.size();
}
