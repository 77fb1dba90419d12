#include "session/tuning/digest.h"

#include <bit>

#include "base/file.h"

namespace texelrt::session {
namespace {

class GraphDigester {
 public:
  Hash getDigest() const { return digest_; }

  void add(const model::Graph& graph) {
    add(graph.inputs);
    add(graph.optionalInputs);
    add(graph.outputs);
    add(graph.initializers);
    add(graph.nodes);
  }

 private:
  void add(int64_t value) { digest_ = combineHash(digest_, value); }
  void add(float value) { add(int64_t{std::bit_cast<uint32_t>(value)}); }
  void add(const std::string& text) { digest_ = combineHash(digest_, digestText(text)); }
  void add(const ValueInfo& value) { add(value.name); }
  void add(const model::UnsupportedAttribute& attribute) { add(attribute.description); }
  void add(const std::shared_ptr<const model::Graph>& subgraph) { add(*subgraph); }

  void add(const model::Attribute& attribute) {
    std::visit([&](const auto& value) { add(value); }, attribute);
  }

  void add(const Tensor& tensor) {
    constexpr int64_t kMaxParameterElements = 8;  // A tensor this small may be a shape, pads or scales.
    add(static_cast<int64_t>(tensor.type()));
    add(tensor.shape());
    if (tensor.size() <= kMaxParameterElements) add(std::string(asText(tensor.bytes())));
  }

  void add(const model::Node& node) {
    add(node.opType);
    add(node.domain);
    add(node.opset);
    add(node.inputs);
    add(node.outputs);
    add(node.attributes);
  }

  template <class Item>
  void add(const std::vector<Item>& items) {
    add(int64_t{std::ssize(items)});
    for (const Item& item : items) add(item);
  }

  template <class Value>
  void add(const std::map<std::string, Value, std::less<>>& entries) {
    add(int64_t{std::ssize(entries)});
    for (const auto& [name, value] : entries) {
      add(name);
      add(value);
    }
  }

  Hash digest_ = 0;
};

}  // namespace

Hash digestText(std::string_view text) {
  Hash digest = text.size();
  for (const unsigned char byte : text) digest = combineHash(digest, byte);
  return digest;
}

Hash digestGraph(const model::Graph& graph) {
  GraphDigester digester;
  digester.add(graph);
  return digester.getDigest();
}

}  // namespace texelrt::session
