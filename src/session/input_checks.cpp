#include "session/input_checks.h"

#include <fmt/format.h>

#include "base/error_context.h"
#include "base/fail.h"
#include "base/suggest.h"
#include "compiler/input_variables.h"
#include "runtime/device_data.h"

namespace texelrt::session {

using compiler::MemoryLocation;

namespace {

Feed describeFeed(const ValueInfo& declared, const Input& input, device::Device& device) {
  if (const auto* tensor = std::get_if<Tensor>(&input)) {
    const ir::Range range = tensor->type() == DataType::Int64 ? ir::getRange(*tensor) : ir::getRange(tensor->type());
    return {&declared, input, tensor->type(), tensor->shape(), MemoryLocation::Host, range};
  }
  if (const auto* texture = std::get_if<Texture>(&input)) {
    const compiler::TextureSpec spec = describeInputTexture(*texture, declared, device);
    return {
        &declared, input, declared.type.value_or(DataType::Float32), spec.layout.getShape(), MemoryLocation::Texture,
        {},        spec};
  }
  if (std::holds_alternative<Sequence>(input)) failInvalid("the model takes a tensor, not a sequence");
  const runtime::DeviceData& data = std::get<DeviceTensor>(input).data();
  if (data.onHost) return describeFeed(declared, *data.onHost, device);
  if (data.device.get() != &device) failInvalid("the DeviceTensor is on another device; download it first");
  return {&declared,
          input,
          data.type,
          data.shape,
          MemoryLocation::Device,
          data.type == DataType::Int64 ? data.range : ir::getRange(data.type)};
}

void checkAgainstModel(const Feed& feed) {
  const ValueInfo& declared = *feed.declared;
  if (declared.type && *declared.type != feed.type)
    failInvalid("the model takes {}, not {}", toString(*declared.type), toString(feed.type));
  const auto allowsSize = [](const Dimension& dimension, int64_t size) {
    return dimension.size.value_or(size) == size;
  };
  if (!declared.shape || std::ranges::equal(*declared.shape, feed.shape, allowsSize)) return;
  std::vector<std::string> expected;
  for (const Dimension& dimension : *declared.shape) {
    expected.push_back(dimension.size           ? std::to_string(*dimension.size)
                       : dimension.name.empty() ? "?"
                                                : dimension.name);
  }
  failInvalid("the model takes shape [{}], not {}", fmt::join(expected, ", "), toString(feed.shape));
}

}  // namespace

std::vector<Feed> checkFeeds(const model::Graph& model, const Inputs& inputs, device::Device& device) {
  std::vector<Feed> feeds;
  for (const auto* list : {&model.inputs, &model.optionalInputs}) {
    for (const ValueInfo& declared : *list) {
      if (feeds.size() == inputs.size()) break;
      const auto found = inputs.find(declared.name);
      if (found == inputs.end()) continue;
      withErrorContext("input '" + declared.name + "'",
                       [&] { checkAgainstModel(feeds.emplace_back(describeFeed(declared, found->second, device))); });
    }
  }
  if (feeds.size() < inputs.size()) {
    std::vector<std::string> names;
    for (const ValueInfo& declared : model.inputs) names.push_back(declared.name);
    for (const auto& [name, input] : inputs) {
      if (std::ranges::contains(feeds, name, [](const Feed& feed) { return feed.declared->name; })) continue;
      failInvalid("the model has no input '{}'; {}", name, suggestName(name, names));
    }
  }
  for (const ValueInfo& declared : model.inputs) {
    if (!inputs.contains(declared.name)) failInvalid("input '{}' is missing", declared.name);
  }
  return feeds;
}

void appendToKey(CacheKey& key, const Feed& feed) {
  key.append(feed.declared, feed.type, feed.location, feed.shape.size(),
             compiler::getMagnitude(feed.type, feed.range) > 0);
  if (feed.location == MemoryLocation::Texture) appendToKey(key, feed.texture);
}

}  // namespace texelrt::session
