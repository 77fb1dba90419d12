// A run's inputs: checked against the model, and reduced to what a plan depends on.
#pragma once

#include "backends/device.h"
#include "compiler/plan_request.h"
#include "model/graph.h"
#include "session/texture_checks.h"

namespace texelrt::session {

struct Feed {
  const ValueInfo* declared = nullptr;
  Input input;
  DataType type = DataType::Float32;
  Shape shape{};  ///< As the model sees it.
  compiler::MemoryLocation location = compiler::MemoryLocation::Host;
  ir::Range range{};
  compiler::TextureSpec texture{};
};

/// Throws for a missing or unknown input, or one of the wrong type or shape.
std::vector<Feed> checkFeeds(const model::Graph& model, const Inputs& inputs, device::Device& device);

/// Appends everything that a plan depends on, apart from sizes.
void appendToKey(CacheKey& key, const Feed& feed);

}  // namespace texelrt::session
