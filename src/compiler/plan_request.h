// What a plan is compiled for.
#pragma once

#include <map>

#include "compiler/texture_spec.h"
#include "ir/dim.h"
#include "ir/range.h"

namespace texelrt::compiler {

enum class MemoryLocation : uint8_t {
  Host,
  Device,   ///< In a row-major layout. An output that the host computes stays on the host.
  Texture,  ///< The caller's.
};

/// An axis whose size is a variable of the plan.
struct DynamicAxis {
  int64_t sizeHint = 0;
  std::string name{};  ///< The model's. Axes of one name share a variable, in runs where their sizes are equal.
};

struct InputSpec {
  std::string name;
  DataType type = DataType::Float32;
  Shape shape;      ///< In the run that is being compiled.
  ir::Range range;  ///< Of an Int64 input's elements in that run.
  MemoryLocation location = MemoryLocation::Host;
  TextureSpec texture{};  ///< The conversion from texels, if the location is a texture.
  std::map<size_t, DynamicAxis> dynamicAxes{};
};

struct OutputSpec {
  std::string name;
  MemoryLocation location = MemoryLocation::Host;
  TextureSpec texture{};
};

struct PlanRequest {
  std::vector<InputSpec> inputs;
  std::vector<OutputSpec> outputs;

  // The chroma planes of NV12 frames are further inputs of a plan, whose positions follow those of `inputs`.
  int getChromaPosition(int inputIndex) const { return inputIndex + static_cast<int>(inputs.size()); }
  size_t getInputIndex(int position) const { return position % inputs.size(); }
};

/// The result of a segment that has run.
struct ResolvedValue {
  Tensor value;  ///< Its first output, which lowering asked for.
  Hash queryFingerprint = 0;
  std::vector<int> carriedIds{};  ///< The `valueId` of each of its outputs.
};

}  // namespace texelrt::compiler
